"""Steady names for frames that come one at a time, as from a camera."""

from collections import deque
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite

from facefactor.gallery.identification import Identifier, Question, one_face_each
from facefactor.gallery.index import FaceIndex
from facefactor.gallery.results import Identification
from facefactor.gallery.video.following import Clock, Follower, Observer
from facefactor.gallery.video.naming import decide
from facefactor.gallery.video.tracklet import Tracklet
from facefactor.images.face import to_grey
from facefactor.images.reading import read_image
from facefactor.images.sources import Source

DEFAULT_FRAME_RATE = 30
"""Frames a second, for frames that come without a time."""
IMPROVEMENT = 1.05
"""A face is decided again when its best glimpses' total quality has grown by this factor. That
total is bounded, and so is the number of tries that a stranger gets."""
MAX_FINISHED = 10_000
"""The most finished appearances that are held."""


@dataclass(frozen=True)
class _Shown:
    """A tracklet's live answer, and what it was decided from."""

    answer: Identification
    quality: float
    identifier: Identifier


class Tracker:
    """Follows the faces in one stream of frames. `Gallery.tracker` makes one."""

    def __init__(self, index: FaceIndex, question: Question) -> None:
        self._index, self._question = index, question
        # Deciding again and again nearly doubles a stranger's chance of being named at some time.
        self._stricter = replace(question, false_accept_rate=question.false_accept_rate / 2)
        self._observer = Observer.of(index.identifier().recogniser, question.min_face)
        self._follower, self._clock = Follower(self._observer.describer, is_live=True), Clock()
        self._time: float | None = None
        self._shown: dict[Tracklet, _Shown] = {}
        self._finished: deque[Identification] = deque(maxlen=MAX_FINISHED)

    def update(self, frame: Source, time: float | None = None) -> list[Identification]:
        """Take the next frame, and answer for each face in it, largest first.

        ``frame`` is an RGB array or any other photo. ``time`` is in seconds, and by default a
        thirtieth after the last. Each answer's ``box`` is where the face is now.
        """
        pixels = read_image(frame)
        self._time = time = self._checked_time(time)
        detect = partial(self._observer.glimpses, pixels, time)
        self._end(self._follower.update(to_grey(pixels), time, detect, self._clock.tick(time)))
        visible = sorted(self._follower.visible, key=lambda one: -one.last.square.width)
        names = self._index.ask(lambda identifier: [self._name(t, identifier) for t in visible])
        return one_face_each(
            [
                replace(answer, box=tracklet.box(pixels.shape[:2]), end=time, time=time)
                for answer, tracklet in zip(names, visible, strict=True)
            ]
        )

    def finished(self) -> list[Identification]:
        """Hand over the appearances that have ended since the last call, each decided once."""
        answers = list(self._finished)
        self._finished.clear()
        return answers

    def finish(self) -> list[Identification]:
        """End the appearances that are still going on, and hand over all that are left."""
        self._end(self._follower.finish())
        return self.finished()

    def _checked_time(self, time: float | None) -> float:
        if time is None:
            return 0.0 if self._time is None else self._time + 1 / DEFAULT_FRAME_RATE
        runs_back = self._time is not None and time < self._time
        if runs_back or not isfinite(time):
            raise ValueError(f"Expected a time in seconds that does not run back, got {time!r}.")
        return float(time)

    def _end(self, tracklets: list[Tracklet]) -> None:
        for tracklet in tracklets:
            deciding = partial(decide, tracklet, self._observer, self._question)
            self._finished.append(self._index.ask(deciding))
        self._shown = {t: self._shown[t] for t in self._follower.tracklets if t in self._shown}

    def _name(self, tracklet: Tracklet, identifier: Identifier) -> Identification:
        quality = float(tracklet.templates[:, -1].sum())
        shown = self._shown.get(tracklet)
        if shown and shown.identifier is identifier and quality <= IMPROVEMENT * shown.quality:
            return shown.answer
        answer = decide(tracklet, self._observer, self._stricter, identifier)
        self._shown[tracklet] = _Shown(answer, quality, identifier)
        return answer
