"""One face's way through a video, and the best views of it."""

from array import array
from dataclasses import dataclass
from typing import Self

import numpy as np

from facefactor.images.detection import Box, Found
from facefactor.images.detection.base import box_around, square_of
from facefactor.images.motion import CorrelationTracker
from facefactor.images.pose import Pose
from facefactor.linalg.arrays import Array
from facefactor.matching.tracklets import Describer

KEPT_GLIMPSES = 12
"""A tracklet keeps so many of its best glimpses."""
POOR_QUALITY = 0.2
"""A face that is detected only once, in lower quality than this, may be no face at all."""
SURE_CONFIDENCE = 0.8
"""It is reported only if the detector had this confidence."""
BRIEF_SECONDS = 0.1
"""It must also have stayed in sight for this long."""


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A face as one frame shows it."""

    time: float
    found: Found
    template: Array

    @property
    def quality(self) -> float:
        return float(self.template[-1])

    @property
    def square(self) -> Pose:
        return square_of(self.found.box)


class Tracklet:
    """One face, from when it appears until it is gone."""

    def __init__(self, number: int, glimpse: Glimpse, grey: Array) -> None:
        self.number = number
        self.start = self.end = glimpse.time
        self.glimpses = [glimpse]
        """The best few, best first."""
        self.last = glimpse
        self.motion: CorrelationTracker | None = CorrelationTracker(grey, glimpse.square)
        """None while the face is out of sight."""
        self.trail = array("i")
        """A frame's number, x, y, width and height for each frame of a file that shows it."""

    @property
    def is_slight(self) -> bool:
        """Whether it is too slight to be reported as an appearance."""
        is_doubtful = self.last.found.confidence < SURE_CONFIDENCE
        is_brief = self.end - self.start < BRIEF_SECONDS
        is_one_poor_glimpse = len(self.glimpses) == 1 and self.last.quality < POOR_QUALITY
        return is_one_poor_glimpse and (is_doubtful or is_brief)

    @property
    def templates(self) -> Array:
        return np.array([glimpse.template for glimpse in self.glimpses])

    def box(self, shape: tuple[int, int]) -> Box:
        """Where the face is now. It must be in sight."""
        assert self.motion
        return box_around(self.motion.pose.centre, *self.last.found.box[2:], shape)

    def add(self, glimpse: Glimpse, grey: Array) -> None:
        self.last, self.end = glimpse, glimpse.time
        self._keep_best([glimpse])
        if self.motion:
            self.motion.move_to(grey, glimpse.square)
        else:
            self.motion = CorrelationTracker(grey, glimpse.square)

    def absorb(self, earlier: Self) -> None:
        self.start, self.trail = earlier.start, earlier.trail + self.trail
        self._keep_best(earlier.glimpses)

    def affinity(self, glimpse: Glimpse, describer: Describer) -> float:
        """How well a glimpse continues this tracklet, or 0 if it may not.

        One where the face has moved to only must not be unlike it. Elsewhere it must be very like
        it, and ranks lower.
        """
        # The last glimpse cannot judge this: in a dissolve, each step is like the one before.
        score, is_same, is_other = describer.continuity(self.templates, glimpse.template[None])
        if self.motion and self.motion.pose.overlaps(glimpse.square):
            return 0 if is_other else 2 + score
        return 1 + score / 2 if is_same else 0

    def _keep_best(self, glimpses: list[Glimpse]) -> None:
        self.glimpses = sorted(self.glimpses + glimpses, key=lambda x: -x.quality)[:KEPT_GLIMPSES]
