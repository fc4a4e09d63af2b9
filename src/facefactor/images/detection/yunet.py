"""The default detector: the YuNet network."""

from dataclasses import dataclass, replace

from facefactor.images.alignment import as_landmarks, as_points, fit_pose
from facefactor.images.detection.base import Box, Detection, Photo, box_around, centre_of
from facefactor.images.face import Face, shrink
from facefactor.images.pose import Pose
from facefactor.linalg.arrays import Array
from facefactor.networks.weights import Weights
from facefactor.networks.yunet import run_yunet


@dataclass(frozen=True)
class YuNet:
    """Finds faces and their five landmarks."""

    weights: Weights
    min_face: int | None = None

    def detect(self, photo: Photo) -> list[Detection]:
        pixels = shrink(photo.read(1280)[0], 1280)
        scale = max(photo.shape) / max(pixels.shape[:2])
        found = []
        for row in run_yunet(self.weights, pixels, 0.75):
            x, y, width, height = row[:4] * scale
            if width >= (self.min_face or 24):
                box = box_around(complex(x + width / 2, y + height / 2), width, height, photo.shape)
                marks = row[4:14].reshape(5, 2) * scale
                found.append(Detection(box, fit_pose(marks), marks, float(row[14])))
        return found

    def detect_near(self, photo: Photo, box: Box) -> Detection | None:
        pixels, scale = photo.read(1280)
        marks = self._look(pixels, Pose(centre_of(box), box[2]).scaled(scale))
        return None if marks is None else Detection(box, fit_pose(marks / scale), marks / scale)

    def relocate(self, face: Face) -> Face | None:
        """The same crop with its landmarks found again, or None if no face shows in it."""
        marks = self._look(face.pixels, face.pose)
        return None if marks is None else replace(face, landmarks=marks)

    def _look(self, pixels: Array, pose: Pose) -> Array | None:
        for row in run_yunet(self.weights, pose.cut(pixels, 64, (128, 128)), 0.6):
            points = as_points(row[4:14].reshape(5, 2))
            return as_landmarks(pose.centre + pose.span * (points - (64 + 64j)) / 64)
        return None
