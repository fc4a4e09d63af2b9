"""The gallery's methods, evaluated through the `Gallery` that users get."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot

import numpy as np

from facefactor.evaluation.split import Split
from facefactor.images.reading import Source, read_reduced
from facefactor.linalg.arrays import Array
from facefactor.recognition.gallery import Gallery
from facefactor.recognition.results import Identification


@dataclass(frozen=True)
class GalleryMethod:
    """A `Gallery` in memory, given the original photos.

    Unless they are ``cropped``, a probe's face is the one nearest the centre. A probe with no face
    is a miss, and so are the probes of someone who could not be enrolled.
    """

    method: str = "multiview"
    cropped: bool = True
    models: str | os.PathLike[str] | None = None

    def settings(self, components: Sequence[int]) -> Sequence[int | None]:
        return [None]

    def match(self, split: Split, m: int | None, most: int | None) -> tuple[Array, int]:
        count = len(split.labels)
        enrolled, probes = split.originals[:count], split.originals[count:]
        scores = np.full((len(probes), split.n_classes), -np.inf)
        with Gallery(cropped=self.cropped, method=self.method, models=self.models) as gallery:
            outcomes = gallery.enroll_many(zip(map(str, split.labels), enrolled, strict=True))
            if not gallery.list():
                raise ValueError(f"nobody could be enrolled ({outcomes[0].message})")
            answers = gallery.identify_many(probes, top=split.n_classes)
            for row, photo, faces in zip(scores, probes, answers, strict=True):
                for candidate in _central(faces, photo).candidates:
                    row[int(candidate.name)] = candidate.score
            return scores, gallery.template_bytes


def _central(faces: list[Identification], photo: Source) -> Identification:
    if len(faces) == 1:
        return faces[0]
    rows, cols = read_reduced(photo, 1)[1]

    def off_centre(face: Identification) -> float:
        x, y, width, height = face.box or (0, 0, 0, 0)
        return hypot(2 * x + width - cols, 2 * y + height - rows)

    return min(faces, key=off_centre)
