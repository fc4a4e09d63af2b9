"""The gallery's methods, evaluated through the `Gallery` that users get."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.evaluation.faces import cut_face, labelled_face
from facefactor.evaluation.methods.base import Contender, Count, Scorer, Use
from facefactor.gallery.gallery import Gallery
from facefactor.gallery.recogniser import Recogniser, choose
from facefactor.gallery.standalone import rank_pairs
from facefactor.images.detection import Detector, Found, Whole, find_faces
from facefactor.images.face import Face
from facefactor.images.sources import Source
from facefactor.linalg.arrays import Array, blocks
from facefactor.linalg.parallel import parallel_map
from facefactor.matching.method import Sample

CROPS_AT_ONCE = 256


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
        """By the very scorer that `compare` uses."""
        recogniser = self._recogniser(cropped_by_default=False)
        faces = self._every_face(recogniser)
        self.template_bytes = _template_bytes(recogniser, faces[0])
        return np.array([ranking.scores[0] for ranking in rank_pairs(recogniser, faces, pairs)])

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

    def _every_face(self, recogniser: Recogniser) -> list[Face]:
        """Each photo of a pair is known to show a face, so one without any is taken whole."""

        def one(detector: Detector, i: int) -> tuple[Face, bool]:
            face = self._face(detector, i)
            return (face or find_faces(self.data.originals[i], Whole())[0]).face, face is None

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
            outcomes = people.enroll_many(usable, same_person=True)
            if not people.list():
                cause = outcomes[0].message if outcomes else "no face found"
                raise ValueError(f"nobody could be enrolled ({cause})")
            self.template_bytes = _template_bytes(recogniser, usable[0][1].face)
            yield people


def _photos_or_faces(data: Dataset) -> Sequence[Source | Found]:
    if not data.faces:
        return data.originals
    both = zip(data.originals, data.faces, strict=True)
    return [cut_face(photo, face) for photo, face in both if face]


def _template_bytes(recogniser: Recogniser, face: Face) -> int:
    """All that is stored to match one photo, of which a gallery holds only a part in memory."""
    method, faces = recogniser.method, [face]
    made = method.encode(method.fit(Sample(faces, np.zeros(1, int), [])), faces)
    return made.vectors.nbytes + (0 if made.details is None else made.details.nbytes)
