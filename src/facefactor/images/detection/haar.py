"""The detector that needs no weights: OpenCV's Haar cascades."""

from dataclasses import dataclass
from math import ceil

from facefactor.images.detection.base import Box, Detection, Photo, box_around, centre_of
from facefactor.images.detection.cascades import align_eyes, locate
from facefactor.images.face import resize, to_grey
from facefactor.images.pose import Pose

SMALLEST_PIXELS = 40
SMALLEST_SHARE = 1 / 36
"""A face is sought if it is this many pixels wide, and this share of the photo's longer side."""
SEARCH_SIDE = 1000
"""The longer side at which the smallest face still fills a cascade's window."""


@dataclass(frozen=True)
class Haar:
    """Finds frontal faces, tilted by up to 20°, and levels them by their eyes."""

    min_face: int | None = None

    def detect(self, photo: Photo) -> list[Detection]:
        grey = to_grey(photo.read(SEARCH_SIDE)[0])
        side = max(photo.shape)
        while max(grey.shape) >= 2 * SEARCH_SIDE:
            grey = resize(grey, (ceil(grey.shape[0] / 2), ceil(grey.shape[1] / 2)))
        scale = max(grey.shape) / side
        smallest = self.min_face or max(SMALLEST_PIXELS, SMALLEST_SHARE * side)
        return _settle(photo, [pose.scaled(1 / scale) for pose in locate(grey, smallest * scale)])

    def detect_near(self, photo: Photo, box: Box) -> Detection | None:
        photo.read(SEARCH_SIDE)
        return _settle(photo, [Pose(centre_of(box), box[2])])[0]


def _settle(photo: Photo, poses: list[Pose]) -> list[Detection]:
    """Find the eyes once more, now from a better start and in full detail."""
    if not poses:
        return []
    pixels, scale = photo.read_for(poses)
    poses = [align_eyes(pixels, pose.scaled(scale))[0].scaled(1 / scale) for pose in poses]
    return [Detection(box_around(p.centre, p.width, p.width, photo.shape), p) for p in poses]
