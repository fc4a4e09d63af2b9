"""Who appears in a video file, and from when to when."""

from array import array
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain

from facefactor.errors import ImageError
from facefactor.gallery.identification import Question, one_face_each
from facefactor.gallery.index import FaceIndex
from facefactor.gallery.results import Identification
from facefactor.gallery.video.following import PATIENCE, Observer, follow
from facefactor.gallery.video.naming import decide
from facefactor.images.sources import Source, path_of
from facefactor.images.video import frame_count, read_video
from facefactor.progress import Progress


def identify_video(
    index: FaceIndex, progress: Progress, video: Source, question: Question
) -> list[Identification]:
    """One answer for each appearance, by its start, and then an error if the file is damaged."""
    path, answers, errors = path_of(video), [], []
    observer = Observer.of(index.identifier().recogniser, question.min_face)
    frames = progress(read_video(video), "Following faces", frame_count(video))
    try:
        for tracklet in follow(frames, observer):
            answer = index.ask(partial(decide, tracklet, observer, question))
            answers.append(replace(answer, path=path, trail=tracklet.trail))
    except ImageError as error:
        errors.append(Identification(path, "error", message=str(error)))
    joined = [replace(x, appearance=k) for k, x in enumerate(join_appearances(answers), 1)]
    return [*joined, *errors] or [Identification(path, "no_face")]


def join_appearances(answers: Iterable[Identification]) -> list[Identification]:
    """In order, with a person's tracklets as one appearance wherever one follows another.

    Of two faces that are seen together under one name, the better keeps it, as in a photo.
    """
    joined: list[Identification] = []
    last_to_end: dict[object, int] = {}
    for answer in sorted(answers, key=_span):
        start, end = _span(answer)
        if answer.identity in last_to_end:
            index = last_to_end[answer.identity]
            earlier_end = _span(joined[index])[1]
            if abs(start - earlier_end) <= PATIENCE:
                joined[index] = _join(joined[index], answer)
                continue
            # A brief tracklet within a long one may be a few stray frames of the same face.
            if start < earlier_end and end - start > PATIENCE:
                joined[index], answer = one_face_each([joined[index], answer])
            if joined[index] and end < earlier_end:
                joined.append(answer)
                continue
        if answer:
            last_to_end[answer.identity] = len(joined)
        joined.append(answer)
    return joined


def _join(earlier: Identification, later: Identification) -> Identification:
    surer = min(earlier, later, key=lambda answer: answer.stranger_chance or 0)
    end = max(_span(earlier)[1], _span(later)[1])
    return replace(
        surer, start=earlier.start, end=end, trail=array("i", chain(earlier.trail, later.trail))
    )


def _span(answer: Identification) -> tuple[float, float]:
    return answer.start or 0.0, answer.end or 0.0
