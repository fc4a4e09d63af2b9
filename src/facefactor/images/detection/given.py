"""Detectors for when the caller knows where the face is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from facefactor.errors import ImageError
from facefactor.images.detection.base import Box, Detection, Photo, Searcher, centre_of
from facefactor.images.face import MAX_SIDE
from facefactor.images.pose import Pose
from facefactor.images.reading import describe


@dataclass(frozen=True)
class Whole:
    """Takes the whole picture for the face."""

    detector: Searcher | None = None

    def detect(self, photo: Photo) -> list[Detection]:
        photo.read(2 * MAX_SIDE)
        return [Detection((0, 0, photo.shape[1], photo.shape[0]), None)]


@dataclass(frozen=True)
class Boxes:
    """Takes each x, y, width and height for a face. A ``detector`` finds its eyes or landmarks."""

    boxes: Sequence[Box]
    detector: Searcher | None = None

    def detect(self, photo: Photo) -> list[Detection]:
        photo.read(1000)
        return [self._at(photo, box) for box in self.boxes]

    def _at(self, photo: Photo, box: Box) -> Detection:
        rows, cols = photo.shape
        centre = centre_of(box)
        if min(box[2:]) < 1 or not (0 < centre.real < cols and 0 < centre.imag < rows):
            raise ImageError(f"{describe(photo.source)}: the box is not within the photo")
        if self.detector and (found := self.detector.detect_near(photo, box)):
            return replace(found, box=box)
        return Detection(box, Pose(centre, (box[2] * box[3]) ** 0.5))
