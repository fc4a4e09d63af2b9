"""The gallery's methods, evaluated through the `Gallery` that users get."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.evaluation.methods.base import Contender, Count, Scorer
from facefactor.gallery.gallery import Gallery
from facefactor.gallery.recogniser import Recogniser, choose
from facefactor.images.detection import (
    Box,
    Detector,
    Found,
    Photo,
    Whole,
    cut_out,
    detect,
    find_faces,
)
from facefactor.images.detection.base import centre_of
from facefactor.images.reading import read_reduced
from facefactor.images.sources import Source
from facefactor.linalg.arrays import Array, blocks, unit_length
from facefactor.linalg.parallel import parallel_map
from facefactor.matching.deep import Deep

T = TypeVar("T")

CROPS_AT_ONCE = 256
MEAN_PRIOR = 10
"""The mean of few people is shrunk towards zero. SFace's true mean has a length near 0.3, so its
unit vectors vary by 1 - 0.3², which is ten times that length squared.
"""
LEAST_EXPECTED = 0.25
"""No pair is expected to score less, which is three deviations of strangers' cosines."""


@dataclass(frozen=True)
class GalleryMethod(Contender):
    """A `Gallery` in memory, given the original photos, with any training set as its background.

    Unless photos are ``cropped``, the face nearest the centre of each is the one that counts. By
    default they are taken as cropped in identification, and searched in pairs. A probe with no
    face is a miss, and so are the probes of someone who could not be enrolled.
    """

    method: str = "multiview"
    cropped: bool | None = None
    models: str | os.PathLike[str] | None = None

    reads_originals = True

    @property
    def relative(self) -> bool:
        return self.method != "2dfa"

    def prepare(
        self, data: Dataset, training: Dataset | None, counts: Sequence[Count]
    ) -> Callable[[Count], Scorer]:
        return lambda _: GalleryScorer(self, data, training.originals if training else ())


@dataclass(eq=False)
class GalleryScorer(Scorer):
    """Enrols a fresh gallery for each fold, with class numbers as the names."""

    method: GalleryMethod
    data: Dataset
    background: Sequence[Source]

    def identify(self, gallery: Array, probes: Array) -> Iterator[Array]:
        recogniser = self._recogniser(cropped_by_default=True)
        photos = self.data.originals
        classes, codes = np.unique_inverse(self.data.labels[gallery])
        known = _labelled_faces(recogniser, [photos[i] for i in gallery])
        with self._enrolled(recogniser, codes, known) as people:
            for part in blocks(len(probes), 1, CROPS_AT_ONCE):
                faces = _labelled_faces(recogniser, [photos[i] for i in probes[part]])
                answers = people.identify_many([face or [] for face in faces], top=len(classes))
                scores = np.full((len(faces), len(classes)), -np.inf)
                for row, [answer] in zip(scores, answers, strict=True):
                    for candidate in answer.candidates:
                        row[int(candidate.name)] = candidate.score
                yield scores

    def verify(self, pairs: Array) -> Array:
        """Enrol the first photo of every pair under a name of its own, and verify the second."""
        recogniser = self._recogniser(cropped_by_default=False)
        firsts = np.unique(pairs[:, 0])
        faces = self._from_each_face(recogniser, lambda face: face)
        with self._enrolled(recogniser, firsts, [faces[i] for i in firsts]) as people:

            def score(enrolled: set[str], pair: Array) -> float:
                if str(pair[0]) not in enrolled:
                    return -np.inf
                return people.verify(str(pair[0]), faces[pair[1]]).candidates[0].score

            names = {person.name for person in people.list()}
            return np.array(list(parallel_map(score, pairs, shared=names)))

    def verify_folds(self, pairs: Array, folds: Sequence[Array]) -> Iterable[Array]:
        """For deep, a centred cosine, over what one person's photos of that quality would score."""
        recogniser = self._recogniser(cropped_by_default=False)
        if not isinstance(deep := recogniser.method, Deep):
            return super().verify_folds(pairs, folds)

        def with_mirror_image(one: Found) -> Array:
            """The field's usual way to score LFW's pairs."""
            vectors, qualities = deep.embed([one.face, one.face.mirrored()])
            return np.append(unit_length(vectors.sum(axis=0)), qualities.mean())

        templates, scores = np.array(self._from_each_face(recogniser, with_mirror_image)), []
        self.template_bytes = templates[0].nbytes
        vectors, quality = templates[:, :-1], templates[pairs, -1].prod(axis=1)
        same = np.equal(*self.data.labels[pairs.T])
        for fold in folds:
            others = np.unique(pairs[~fold])
            people = len(set(self.data.labels[others]))
            mean = vectors[others].mean(axis=0) * (people / (people + MEAN_PRIOR))
            cosines = np.vecdot(*unit_length(vectors - mean)[pairs.T])
            scores.append(cosines / expected_cosines(cosines, quality, same & ~fold))
        return scores

    def _recogniser(self, cropped_by_default: bool) -> Recogniser:
        cropped = cropped_by_default if self.method.cropped is None else self.method.cropped
        return choose(self.method.method, cropped, self.method.models)

    def _from_each_face(self, recogniser: Recogniser, make: Callable[[Found], T]) -> list[T]:
        """Each photo of a pair is known to show a face, so one without any is taken whole."""

        def one(detector: Detector, photo: Source) -> tuple[T, bool]:
            face = labelled_face(detector, photo)
            return make(face or find_faces(photo, Whole())[0]), face is None

        done = list(parallel_map(one, self.data.originals, shared=recogniser.detector()))
        if faceless := sum(whole for _, whole in done):
            self.notes = [f"no face was found in {faceless} photos, so they were taken whole."]
        return [made for made, _ in done]

    @contextmanager
    def _enrolled(
        self, recogniser: Recogniser, names: Array, faces: Sequence[Found | None]
    ) -> Iterator[Gallery]:
        with Gallery(
            cropped=recogniser.cropped, method=recogniser.name, models=self.method.models
        ) as people:
            if self.background:
                people.add_background(self.background)
            usable = [(str(name), face) for name, face in zip(names, faces, strict=True) if face]
            outcomes = people.enroll_many(usable)
            if not people.list():
                cause = outcomes[0].message if outcomes else "no face found"
                raise ValueError(f"nobody could be enrolled ({cause})")
            self.template_bytes = people.template_bytes
            yield people


def expected_cosines(cosines: Array, quality: Array, genuine: Array) -> Array:
    """What each pair would score if it showed one person: a line through the ``genuine`` pairs.

    Poor photos weaken a true match, but hardly move strangers' scores. A ridge of 1 keeps the line
    nearly flat until there are some dozens of pairs.
    """
    if not genuine.any():
        return np.ones_like(cosines)
    offsets = quality - quality[genuine].mean()
    slope = offsets[genuine] @ cosines[genuine] / (offsets[genuine] @ offsets[genuine] + 1)
    line: Array = cosines[genuine].mean() + max(slope, 0) * offsets
    return line.clip(min=LEAST_EXPECTED)


def _labelled_faces(recogniser: Recogniser, photos: Sequence[Source]) -> list[Found | None]:
    return list(parallel_map(labelled_face, photos, shared=recogniser.detector()))


class Boxed(Protocol):
    @property
    def box(self) -> Box | None: ...


Located = TypeVar("Located", bound=Boxed)


def central_face(faces: Sequence[Located], photo: Source | Photo) -> Located:
    """Of a photo's detections or answers, the one nearest its centre, which is whom LFW labels."""
    if len(faces) == 1:
        return faces[0]
    rows, cols = photo.shape if isinstance(photo, Photo) else read_reduced(photo, 1)[1]
    centre = complex(cols, rows) / 2
    return min(faces, key=lambda face: abs(centre_of(face.box or (0, 0, 0, 0)) - centre))


def labelled_face(detector: Detector, source: Source) -> Found | None:
    """The central face cut out, or None if the photo has no face."""
    photo = Photo(source)
    detections = detect(photo, detector)
    return cut_out(photo, [central_face(detections, photo)])[0] if detections else None
