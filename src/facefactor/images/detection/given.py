"""Detectors for when the caller knows where the face is."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from math import sqrt

from facefactor.errors import ImageError
from facefactor.images.detection.base import (
    Box,
    Detection,
    Photo,
    Searcher,
    centre_of,
    square_of,
)
from facefactor.images.face import MAX_SIDE
from facefactor.images.reading import describe

FILLING = 0.55
"""A face fills its picture if it is this share of the picture's size or more."""
THUMBNAIL = 180
"""A square or upright picture no wider than this has little room for scenery beside a face."""


@dataclass(frozen=True)
class Whole:
    """Takes the whole picture for the face.

    If a ``detector`` sees that the faces are only a small part of the picture, they are taken
    instead, since the rest would be matched as if it were a face.
    """

    detector: Searcher | None = None

    def detect(self, photo: Photo) -> list[Detection]:
        photo.read(2 * MAX_SIDE)
        rows, cols = photo.shape
        if self.detector and (cols > min(rows, THUMBNAIL) or rows > 2 * cols):
            widest = FILLING * sqrt(rows * cols)
            # The search may decode the photo more finely, which must not change a whole crop.
            faces = self.detector.detect_small(copy(photo), widest)
            if faces and all(square_of(one.box).width <= widest for one in faces):
                return faces
        return [Detection((0, 0, cols, rows), None)]

    def is_sure(self, photo: Photo, detection: Detection) -> bool:
        return True


@dataclass(frozen=True)
class Boxes:
    """Takes each x, y, width and height for a face. A ``detector`` finds its eyes or landmarks."""

    boxes: Sequence[Box]
    detector: Searcher | None = None

    def detect(self, photo: Photo) -> list[Detection]:
        return [self._at(photo, box) for box in self.boxes]

    def is_sure(self, photo: Photo, detection: Detection) -> bool:
        return True

    def _at(self, photo: Photo, box: Box) -> Detection:
        rows, cols = photo.shape
        centre = centre_of(box)
        within = 0 < centre.real < cols and 0 < centre.imag < rows
        if not (within and 0 < min(box[2:]) <= max(box[2:]) <= 2 * max(rows, cols)):
            raise ImageError(
                f"{describe(photo.source)}: expected a box X,Y,W,H within the photo's "
                f"{cols} × {rows} pixels, got {','.join(map(str, box))}"
            )
        if self.detector and (found := self.detector.detect_near(photo, box)):
            return replace(found, box=box)
        return Detection(box, square_of(box))
