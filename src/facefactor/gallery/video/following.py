"""Follow each face through a video, without asking whose it is.

Faces are detected a few times a second, and whenever something changes suddenly. In between, each
is followed by correlation. A detection continues a tracklet if it is where the tracklet moved to
and not unlike it, or anywhere and very like it. So a cut or a crossing can split a tracklet, but
does not hand it to someone else.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, count, product
from typing import Self

import numpy as np

from facefactor.errors import ImageError
from facefactor.gallery.recogniser import Recogniser
from facefactor.gallery.video.tracklet import Glimpse, Tracklet
from facefactor.images.detection import Detector, find_faces
from facefactor.images.motion import CutDetector
from facefactor.images.video import Frame
from facefactor.linalg.arrays import Array
from facefactor.linalg.parallel import parallel_map
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.tracklets import ByRule, ByTexture, Describer

INTERVAL = 0.3
"""Seconds between detections, so that no face can show for half a second unseen."""
COAST = 0.65
"""Seconds for which a face that the detector misses is still followed."""
PATIENCE = 0.7
"""Seconds for which a face may be out of sight and then continue its tracklet."""
AHEAD_FRAMES = 48
"""So many frames are decoded in advance, so that several can be searched at once."""
AHEAD_PIXELS = 60_000_000
"""Fewer are if they would hold more pixels than this."""


@dataclass(frozen=True)
class Observer:
    """Finds and describes the faces in a frame."""

    detector: Detector
    describer: Describer
    method: str | None = None
    """The key of the method whose templates the glimpses have, if they are any method's."""

    @classmethod
    def of(cls, recogniser: Recogniser, min_face: int | None = None) -> Self:
        """With the network's embeddings if the gallery has it, and otherwise with thumbnails."""
        searcher = recogniser.searcher(min_face, video=True)
        if network := recogniser.network:
            return cls(searcher, ByRule(network.embed, network.rule()), network.key)
        return cls(searcher, ByTexture())

    @one_blas_thread()
    def glimpses(self, pixels: Array, time: float) -> list[Glimpse]:
        if not (found := find_faces(pixels, self.detector)):
            return []
        templates = self.describer.embed([one.face for one in found])
        return [Glimpse(time, *one) for one in zip(found, templates, strict=True)]


class Follower:
    """Takes frames one at a time, and keeps a tracklet for each face.

    Live, it never merges two tracklets afterwards, since the caller has seen both their numbers.
    """

    def __init__(self, describer: Describer, is_live: bool = False) -> None:
        self._is_live = is_live
        self._describer, self._cuts, self._numbers = describer, CutDetector(), count(1)
        self.tracklets: list[Tracklet] = []

    @property
    def visible(self) -> list[Tracklet]:
        return [tracklet for tracklet in self.tracklets if tracklet.motion]

    @one_blas_thread()
    def update(
        self, grey: Array, time: float, detect: Callable[[], list[Glimpse]], due: bool
    ) -> list[Tracklet]:
        """Take the next frame, and return the appearances that have ended.

        ``detect`` gives the frame's glimpses. It is called if it is ``due``, at a cut, and when
        a face is lost from sight.
        """
        before = self.visible
        for tracklet in before:
            if not (tracklet.motion and tracklet.motion.advance(grey)):
                tracklet.motion = None
        self._drop_crossing()
        if self._cuts.is_cut(grey) or due or self.visible != before:
            self._assign(detect(), grey)
            self._drop_crossing(unless_seen_at=time)
            if not self._is_live:
                self._rejoin()
        for tracklet in self.visible:
            unseen = time - tracklet.last.time
            has_left_the_frame = min(tracklet.box(grey.shape)[2:]) <= 0
            if unseen > COAST or has_left_the_frame:
                tracklet.motion = None
            elif unseen < INTERVAL:
                tracklet.end = time
        return self._end([t for t in self.tracklets if not t.motion and time - t.end > PATIENCE])

    def finish(self) -> list[Tracklet]:
        """End the appearances that are still going on, and return them."""
        return self._end(self.tracklets)

    def _end(self, ended: list[Tracklet]) -> list[Tracklet]:
        self.tracklets = [one for one in self.tracklets if one not in ended]
        return [one for one in ended if not one.is_slight]

    def _assign(self, glimpses: list[Glimpse], grey: Array) -> None:
        """Give each glimpse to a tracklet, the surest pairs first."""
        pairs = [(t.affinity(v, self._describer), t, v) for t in self.tracklets for v in glimpses]
        tracklets, left = set(self.tracklets), list(glimpses)
        for affinity, tracklet, glimpse in sorted(pairs, key=lambda pair: -pair[0]):
            if affinity > 0 and tracklet in tracklets and glimpse in left:
                tracklets.remove(tracklet)
                left.remove(glimpse)
                tracklet.add(glimpse, grey)
        self.tracklets += [Tracklet(next(self._numbers), glimpse, grey) for glimpse in left]

    def _rejoin(self) -> None:
        """Merge a lost tracklet into a later one whose glimpses now show it to be the same face."""
        for later, earlier in product(self.visible, self.tracklets):
            is_lost = earlier in self.tracklets and not earlier.motion and earlier.end < later.start
            if is_lost and self._describer.continuity(later.templates, earlier.templates).is_same:
                later.absorb(earlier)
                self.tracklets.remove(earlier)

    def _drop_crossing(self, unless_seen_at: float | None = None) -> None:
        """Where two faces meet, their places no longer say which is which."""
        poses = {one: one.motion.pose for one in self.tracklets if one.motion}
        for pair in combinations(poses, 2):
            if poses[pair[0]].overlaps(poses[pair[1]]):
                for tracklet in pair:
                    if tracklet.last.time != unless_seen_at:
                        tracklet.motion = None


class Clock:
    """Spaces the regular detections `INTERVAL` apart."""

    def __init__(self) -> None:
        self._last = -np.inf

    def tick(self, time: float) -> bool:
        """Take the next frame's time, and say whether that frame is due."""
        if due := time - self._last >= 0.98 * INTERVAL:  # Timestamps are rounded.
            self._last = time
        return due


def follow(frames: Iterable[Frame], observer: Observer) -> Iterator[Tracklet]:
    """Each face's tracklet, as it ends. A damaged video raises after its last tracklet."""
    follower = Follower(observer.describer)
    try:
        for number, (frame, glimpses) in enumerate(_with_glimpses(frames, observer)):
            detect = partial(_glimpses_in, observer, frame) if glimpses is None else glimpses.copy
            yield from follower.update(frame.grey(), frame.time, detect, due=glimpses is not None)
            for tracklet in follower.visible:
                tracklet.trail.extend((number, *tracklet.box(frame.shape)))
                if tracklet.end == frame.time:
                    tracklet.end += frame.held
    except ImageError:
        yield from follower.finish()
        raise
    yield from follower.finish()


def _with_glimpses(
    frames: Iterable[Frame], observer: Observer
) -> Iterator[tuple[Frame, list[Glimpse] | None]]:
    """Each frame, with its glimpses if it is due. Those are found on all cores."""
    clock = Clock()
    for batch in _batches(frames):
        due = [frame for frame in batch if clock.tick(frame.time)]
        glimpses = dict(zip(due, parallel_map(_glimpses_in, due, shared=observer), strict=True))
        yield from ((frame, glimpses.get(frame)) for frame in batch)


def _batches(frames: Iterable[Frame]) -> Iterator[Sequence[Frame]]:
    """Of a damaged video, the last frames are handed on before its error."""
    batch: list[Frame] = []
    try:
        for frame in frames:
            batch.append(frame)
            if len(batch) >= min(AHEAD_FRAMES, AHEAD_PIXELS / (frame.shape[0] * frame.shape[1])):
                yield batch
                batch = []
    except ImageError:
        yield batch
        raise
    yield batch


def _glimpses_in(observer: Observer, frame: Frame) -> list[Glimpse]:
    return observer.glimpses(frame.pixels(), frame.time)
