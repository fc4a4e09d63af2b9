"""What can be asked of photos without a gallery."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from facefactor.errors import FaceNotFoundError
from facefactor.gallery.defaults import FALSE_ACCEPT_RATE
from facefactor.gallery.identification import Question
from facefactor.gallery.recogniser import (
    Location,
    Recogniser,
    advising_cropped,
    choose,
    default_method,
)
from facefactor.gallery.results import Comparison
from facefactor.gallery.templates import as_stored
from facefactor.images.detection import Box, Found
from facefactor.images.face import Face
from facefactor.images.sources import Source, file_digest, in_memory, is_file, path_of
from facefactor.linalg.arrays import Array
from facefactor.linalg.parallel import parallel_map
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.method import Ranking, Roster, Sample
from facefactor.storage.crops import digest


@dataclass(frozen=True, eq=False)
class DetectedFace(Found):
    """A face in a photo, with its ``box``, ``landmarks``, ``confidence`` and crop, ``face``.

    Only ``deep`` gives landmarks, quality and an embedding; with other methods they are None.
    """

    path: str | None = None
    quality: float | None = None
    """From 0 to 1. Blur, a mask or a small size lowers it."""
    embedding: Array | None = None
    """A unit vector. The dot product of two is their cosine."""
    content: bytes | None = field(default=None, repr=False)
    """The SHA-256 of its file, by which a gallery knows the face when it scans that file."""

    def to_dict(self) -> dict[str, Any]:
        """All but the crop, ready for JSON."""
        return {
            "path": self.path,
            "box": list(self.box),
            "landmarks": None if self.landmarks is None else self.landmarks.tolist(),
            "confidence": float(self.confidence),
            "quality": self.quality,
            "embedding": None if self.embedding is None else self.embedding.tolist(),
        }


def faces_in(
    photo: Source,
    *,
    min_face: int | None = None,
    boxes: Sequence[Box] | None = None,
    cropped: bool = False,
    method: str | None = None,
    models: Location | None = None,
) -> list[DetectedFace]:
    """A photo's faces, largest first, which `Gallery.identify` and `Gallery.enroll` accept.

    The options are those of `Gallery` and `Gallery.identify`.
    """
    recogniser = choose(method or default_method(models), cropped, models)
    photo = in_memory(photo)
    content = file_digest(photo) if is_file(photo) else None
    with one_blas_thread():
        found = recogniser.faces(photo, min_face, boxes)
        described: list[tuple[Any, Any]] = [(None, None)] * len(found)
        if recogniser.network:
            templates = recogniser.network.embed([one.face for one in found])
            described = [(float(template[-1]), template[:-1]) for template in templates]
    return [
        DetectedFace(
            one.box, one.face, one.landmarks, one.confidence, path_of(photo), *more, content
        )
        for one, more in zip(found, described, strict=True)
    ]


def compare(
    first: Source | Found,
    second: Source | Found,
    *,
    false_accept_rate: float = FALSE_ACCEPT_RATE,
    cropped: bool = False,
    method: str | None = None,
    models: Location | None = None,
) -> Comparison:
    """Whether two photos' main faces are one person's, in whichever order they are given.

    The options are those of `Gallery` and `Gallery.verify`. If no method is named and the weights
    cannot be had, it can confirm a pair but not rule one out: ``same`` is then true or None.
    """
    Question(1, false_accept_rate)  # A bad rate should show before the work.
    name = method or default_method(models)
    recogniser = choose(name, cropped, models)
    try:
        with one_blas_thread():
            faces = [recogniser.main_face(photo) for photo in (first, second)]
    except FaceNotFoundError as error:
        raise advising_cropped(error) from None
    [ranking] = rank_pairs(recogniser, [one.face for one in faces], np.array([[0, 1]]))
    is_same = ranking.stranger_chance <= false_accept_rate
    # The fallback misses nearly every everyday pair of one person, so a miss shows nothing.
    cannot_tell = not is_same and method is None and name != "deep"
    same = None if cannot_tell else bool(is_same)
    return Comparison(same, float(ranking.scores[0]), float(ranking.stranger_chance))


def rank_pairs(recogniser: Recogniser, faces: Sequence[Face], pairs: Array) -> Iterator[Ranking]:
    """For each of (pairs, 2) of these faces, how one does in a gallery of only the other.

    This is the scorer of both `compare` and `evaluate_pairs`. A network takes all its looks at
    both faces.
    """
    method, network, alone = recogniser.method, recogniser.network, np.zeros(1, np.intp)
    if network:
        model = network.fit(Sample([], alone[:0], []))
        templates = list(parallel_map(lambda _, x: network.encode(model, [x]), faces, shared=None))

    def rank(_: None, pair: Array) -> Ranking:
        # The wider face is the one to enrol. The digest settles a tie, whatever the order was.
        second, first = sorted(pair, key=lambda k: (faces[k].frame[2], digest(faces[k])))
        with one_blas_thread():
            if network:
                known = network.matcher(Roster(model, alone, templates[first].vectors, {})).known
                return known.rank(known.compare(known.rule.faces(templates[second].vectors)), 1, 0)
            own = method.fit(Sample([faces[first]], alone, []))
            made = method.encode(own, [faces[first]])
            roster = Roster(own, alone, made.vectors, {0: as_stored(made)[0].details})
            return method.matcher(roster).rank([faces[second]], 1, 0)[0]

    return parallel_map(rank, pairs, shared=None)
