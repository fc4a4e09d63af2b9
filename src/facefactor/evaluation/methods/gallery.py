"""The gallery's methods, evaluated through the `Gallery` that users get."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.evaluation.faces import cut_face, labelled_face
from facefactor.evaluation.methods.base import Contender, Count, Scorer, Use
from facefactor.gallery.gallery import Gallery
from facefactor.gallery.recogniser import Recogniser, choose
from facefactor.images.detection import Detector, Found, Whole, find_faces
from facefactor.images.sources import Source
from facefactor.linalg.arrays import Array, blocks, unit_length
from facefactor.linalg.parallel import parallel_map
from facefactor.matching.deep import Deep
from facefactor.matching.method import Sample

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
    face is a miss, and so are the probes of someone who could not be enrolled. Where `detect_faces`
    has searched the photos already, its faces are used.
    """

    method: str = "multiview"
    cropped: bool | None = None
    models: str | os.PathLike[str] | None = None

    reads_originals = True

    @property
    def relative(self) -> bool:
        return self.method != "2dfa"

    @property
    def training_use(self) -> Use:
        return "unused" if self.method == "2dfa" else "background"

    def caveat(self, generic: bool) -> str | None:
        if generic and self.training_use == "unused":
            return "a gallery fits its factors on the enrolled photos; 2dfa uses the training set."
        return None

    def prepare(
        self, data: Dataset, training: Dataset | None, counts: Sequence[Count]
    ) -> Callable[[Count], Scorer]:
        background = training if self.training_use == "background" else None
        return lambda _: GalleryScorer(self, data, background)


@dataclass(eq=False)
class GalleryScorer(Scorer):
    """Enrols a fresh gallery for each fold, with class numbers as the names."""

    method: GalleryMethod
    data: Dataset
    background: Dataset | None

    def identify(self, gallery: Array, probes: Array) -> Iterator[Array]:
        recogniser = self._recogniser(cropped_by_default=True)
        classes, codes = np.unique_inverse(self.data.labels[gallery])
        known = self._faces(recogniser, gallery)
        with self._enrolled(recogniser, codes, known) as people:
            for part in blocks(len(probes), 1, CROPS_AT_ONCE):
                faces = self._faces(recogniser, probes[part])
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
        return choose(self.method.method, cropped and not self.data.faces, self.method.models)

    def _faces(self, recogniser: Recogniser, photos: Array) -> list[Found | None]:
        return list(parallel_map(self._face, photos, shared=recogniser.detector()))

    def _face(self, detector: Detector, i: int) -> Found | None:
        """Photo i's labelled face: the one that `detect_faces` found, if it searched the data."""
        if self.data.faces:
            detection = self.data.faces[i]
            return cut_face(self.data.originals[i], detection) if detection else None
        found = labelled_face(detector, self.data.originals[i])
        if found and not found.face.is_whole:
            self.found_faces = True
        return found

    def _from_each_face(self, recogniser: Recogniser, make: Callable[[Found], T]) -> list[T]:
        """Each photo of a pair is known to show a face, so one without any is taken whole."""

        def one(detector: Detector, i: int) -> tuple[T, bool]:
            face = self._face(detector, i)
            return make(face or find_faces(self.data.originals[i], Whole())[0]), face is None

        photos = range(len(self.data.images))
        done = list(parallel_map(one, photos, shared=recogniser.detector()))
        if (faceless := sum(whole for _, whole in done)) and not self.data.faces:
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
                people.add_background(_photos_or_faces(self.background))
            usable = [(str(name), face) for name, face in zip(names, faces, strict=True) if face]
            outcomes = people.enroll_many(usable)
            if not people.list():
                cause = outcomes[0].message if outcomes else "no face found"
                raise ValueError(f"nobody could be enrolled ({cause})")
            self.template_bytes = _template_bytes(recogniser, usable[0][1])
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


def _photos_or_faces(data: Dataset) -> Sequence[Source]:
    if not data.faces:
        return data.originals
    both = zip(data.originals, data.faces, strict=True)
    # A gallery takes a face that was found wherever it takes a photo.
    return cast(list[Source], [cut_face(photo, face) for photo, face in both if face])


def _template_bytes(recogniser: Recogniser, found: Found) -> int:
    """All that is stored to match one photo, of which a gallery holds only a part in memory."""
    method, faces = recogniser.method, [found.face]
    made = method.encode(method.fit(Sample(faces, np.zeros(1, int), [])), faces)
    return made.vectors.nbytes + (0 if made.details is None else made.details.nbytes)
