"""The gallery's methods, evaluated through the `Gallery` that users get."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.evaluation.scoring import Count, Method, Scorer
from facefactor.gallery.gallery import Gallery
from facefactor.images.detection import Box, Photo
from facefactor.images.detection.base import centre_of
from facefactor.images.reading import Source, read_reduced
from facefactor.linalg.arrays import Array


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
    """A `Gallery` in memory, given the original photos."""

    method: str = "multiview"
    cropped: bool | None = None
    models: str | os.PathLike[str] | None = None

    def prepare(
        self, data: Dataset, training: Dataset | None, counts: Sequence[Count]
    ) -> Callable[[Count], Scorer]:
        return lambda _: _InGallery(self, data)


@dataclass(eq=False)
class _InGallery(Scorer):
    choice: GalleryMethod
    data: Dataset

    def identify(self, gallery: Array, probes: Array) -> Iterator[Array]:
        classes, codes = np.unique_inverse(self.data.labels[gallery])
        known, asked = ([self.data.originals[i] for i in side] for side in (gallery, probes))
        method, cropped, models = self.choice.method, self.choice.cropped, self.choice.models
        with Gallery(cropped=cropped is not False, method=method, models=models) as people:
            outcomes = people.enroll_many(zip(map(str, codes), known, strict=True))
            if not people.list():
                raise ValueError(f"nobody could be enrolled ({outcomes[0].message})")
            scores = np.full((len(probes), len(classes)), -np.inf)
            answers = people.identify_many(asked, top=len(classes))
            for row, photo, faces in zip(scores, asked, answers, strict=True):
                for candidate in central_face(faces, photo).candidates:
                    row[int(candidate.name)] = candidate.score
            self.template_bytes = people.template_bytes
        yield scores

    def verify(self, pairs: Array) -> Array:
        raise ValueError("it scores no pairs")
