"""The gallery's methods, evaluated through the `Gallery` that users get."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.evaluation.scoring import Count, Method, Scorer
from facefactor.gallery.gallery import Gallery
from facefactor.gallery.recogniser import Recogniser, choose
from facefactor.images.detection import Box, Found, Photo, Whole, cut_out, detect, find_faces
from facefactor.images.detection.base import centre_of
from facefactor.images.reading import Source, read_reduced
from facefactor.linalg.arrays import Array
from facefactor.linalg.parallel import parallel_map
from facefactor.matching.deep import Deep

CROPS_AT_ONCE = 256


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


@dataclass(frozen=True)
class GalleryMethod(Method):
    """A `Gallery` in memory, given the original photos, with any training set as its background.

    Unless photos are ``cropped``, the face nearest the centre of each is the one that counts. By
    default they are taken as cropped in identification, and searched in pairs. A probe with no
    face is a miss, and so are the probes of someone who could not be enrolled.
    """

    method: str = "multiview"
    cropped: bool | None = None
    models: str | os.PathLike[str] | None = None

    @property
    def relative(self) -> bool:
        return self.method != "2dfa"

    def prepare(
        self, data: Dataset, training: Dataset | None, counts: Sequence[Count]
    ) -> Callable[[Count], Scorer]:
        return lambda _: _InGallery(self, data, training.originals if training else ())


@dataclass(eq=False)
class _InGallery(Scorer):
    choice: GalleryMethod
    data: Dataset
    background: Sequence[Source]

    def identify(self, gallery: Array, probes: Array) -> Iterator[Array]:
        recogniser = choose(
            self.choice.method, self.choice.cropped is not False, self.choice.models
        )
        classes, codes = np.unique_inverse(self.data.labels[gallery])
        with self._enrolled(recogniser, codes, self._faces(recogniser, gallery)) as people:
            for part in np.split(probes, range(CROPS_AT_ONCE, len(probes), CROPS_AT_ONCE)):
                scores = np.full((len(part), len(classes)), -np.inf)
                faces = [face or [] for face in self._faces(recogniser, part)]
                answers = people.identify_many(faces, top=len(classes))
                for row, [answer] in zip(scores, answers, strict=True):
                    for candidate in answer.candidates:
                        row[int(candidate.name)] = candidate.score
                yield scores

    def verify(self, pairs: Array) -> Array:
        recogniser = choose(self.choice.method, bool(self.choice.cropped), self.choice.models)
        if isinstance(recogniser.method, Deep):
            embed = partial(_embedding, recogniser.method)
            found = parallel_map(embed, self.data.originals, shared=recogniser)
            vectors, searched = map(np.array, zip(*found, strict=True))
            self._note_faceless(searched)
            self.template_bytes = vectors[0].nbytes
            return np.asarray(np.vecdot(*vectors[pairs.T]))
        faces, searched = zip(
            *parallel_map(_face_or_whole, self.data.originals, shared=recogniser), strict=True
        )
        self._note_faceless(np.array(searched))
        firsts = np.unique(pairs[:, 0])
        with self._enrolled(recogniser, firsts, [faces[i] for i in firsts]) as people:
            names = {person.name for person in people.list()}

            def score(_: None, pair: Array) -> float:
                if str(pair[0]) not in names:
                    return -np.inf
                return people.verify(str(pair[0]), faces[pair[1]]).candidates[0].score

            return np.array(list(parallel_map(score, pairs, shared=None)))

    def _faces(self, recogniser: Recogniser, images: Array) -> list[Found | None]:
        return _faces(recogniser, [self.data.originals[i] for i in images])

    @contextmanager
    def _enrolled(
        self, recogniser: Recogniser, names: Array, faces: Sequence[Found | None]
    ) -> Iterator[Gallery]:
        cropped, models = recogniser.cropped, self.choice.models
        with Gallery(cropped=cropped, method=recogniser.name, models=models) as people:
            if self.background:
                people.add_background(filter(None, _faces(recogniser, self.background)))
            usable = [(str(name), face) for name, face in zip(names, faces, strict=True) if face]
            outcomes = people.enroll_many(usable)
            if not people.list():
                cause = outcomes[0].message if outcomes else "no face found"
                raise ValueError(f"nobody could be enrolled ({cause})")
            self.template_bytes = people.template_bytes
            yield people

    def _note_faceless(self, searched: Array) -> None:
        if faceless := np.count_nonzero(~searched):
            self.notes = [f"no face was found in {faceless} photos, so they were taken whole."]


def _faces(recogniser: Recogniser, photos: Sequence[Source]) -> list[Found | None]:
    return list(parallel_map(_face, photos, shared=recogniser))


def _face(recogniser: Recogniser, source: Source) -> Found | None:
    photo = Photo(source)
    detections = detect(photo, recogniser.detector())
    return cut_out(photo, [central_face(detections, photo)])[0] if detections else None


def _face_or_whole(recogniser: Recogniser, source: Source) -> tuple[Found, bool]:
    """Each photo of a pair is known to show a face. The flag says whether it was found."""
    face = _face(recogniser, source)
    return face or find_faces(source, Whole())[0], face is not None


def _embedding(deep: Deep, recogniser: Recogniser, source: Source) -> tuple[Array, bool]:
    found, searched = _face_or_whole(recogniser, source)
    return deep.embed_thoroughly([found.face])[0][0], searched
