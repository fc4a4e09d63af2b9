"""Find the faces in a photo, and cut each one out upright."""

from dataclasses import dataclass
from math import ceil, exp

import cv2

from facefactor.errors import NoFaceError
from facefactor.images.cascades import align_eyes, locate
from facefactor.images.face import MAX_SIDE, Face, resize, to_grey
from facefactor.images.pose import Pose
from facefactor.images.reading import Source, describe, read_reduced
from facefactor.linalg.arrays import Array

SMALLEST_PIXELS = 40
SMALLEST_SHARE = 1 / 36
"""A face is sought if it is this many pixels wide, and this share of the photo's longer side."""
SEARCH_SIDE = 1000
"""The longer side at which the smallest face still fills a cascade's window."""
DETAIL = 96
"""A JPEG is decoded finely enough to give every face this width, if it has it."""
DOMINANCE = 1.75
"""How many times the main face must outweigh all the others together."""


@dataclass(frozen=True)
class Found:
    box: tuple[int, int, int, int]
    """x, y, width and height in the upright, full-size photo."""
    face: Face


def find_faces(source: Source, *, cropped: bool = False) -> list[Found]:
    """Every face in a photo, largest first. With ``cropped``, the whole picture is the face.

    A face that was found is levelled by its eyes, and framed by a square half as wide as its crop.
    """
    return _search(source, cropped)[0]


def main_face(source: Source, *, cropped: bool = False) -> Found:
    """The face that clearly dominates a photo by size and place. Raises `NoFaceError` otherwise."""
    found, shape = _search(source, cropped)
    if not found:
        raise NoFaceError(
            f"{describe(source)}: no face found; "
            "if the picture is already cropped to the face, use --cropped"
        )
    *others, best = sorted(found, key=lambda one: _weight(one, shape))
    if _weight(best, shape) < DOMINANCE * sum(_weight(one, shape) for one in others):
        raise NoFaceError(
            f"{describe(source)}: {len(found)} faces, and none is clearly the largest and most "
            "central; cut the photo down to one person"
        )
    return best


def _weight(found: Found, shape: tuple[int, int]) -> float:
    """The face's area, discounted by its distance from the middle."""
    x, y, width, height = found.box
    dx, dy = (x + width / 2) / shape[1] - 0.5, (y + height / 2) / shape[0] - 0.5
    return width * height * exp(-(dx**2 + dy**2) / (2 * 0.25**2))


def _search(source: Source, cropped: bool) -> tuple[list[Found], tuple[int, int]]:
    pixels, shape = read_reduced(source, 2 * MAX_SIDE if cropped else SEARCH_SIDE)
    if cropped:
        return [Found((0, 0, shape[1], shape[0]), Face.whole(pixels))], shape
    side = max(shape)
    grey = to_grey(pixels)
    while max(grey.shape) >= 2 * SEARCH_SIDE:
        grey = resize(grey, (ceil(grey.shape[0] / 2), ceil(grey.shape[1] / 2)))
    scale = max(grey.shape) / side
    smallest = max(SMALLEST_PIXELS, SMALLEST_SHARE * side)
    poses = [pose.scaled(1 / scale) for pose in locate(grey, smallest * scale)]
    if poses:
        wanted = min(side, ceil(side * DETAIL / min(pose.width for pose in poses)))
        if wanted > max(pixels.shape[:2]):
            pixels = read_reduced(source, wanted)[0]
    scale = max(pixels.shape[:2]) / side
    # The eyes once more, now from a better start and in full detail.
    poses = [align_eyes(pixels, pose.scaled(scale))[0] for pose in poses]
    poses.sort(key=lambda pose: -pose.width)
    return [
        Found(_box(pose.scaled(1 / scale), shape), _crop(pixels, pose)) for pose in poses
    ], shape


def _box(pose: Pose, shape: tuple[int, int]) -> tuple[int, int, int, int]:
    """The face's square, untilted and kept within the photo."""
    x, y, half = pose.centre.real, pose.centre.imag, pose.width / 2
    left, top = max(0, round(x - half)), max(0, round(y - half))
    return left, top, min(shape[1], round(x + half)) - left, min(shape[0], round(y + half)) - top


def _crop(pixels: Array, pose: Pose) -> Face:
    margin = min(MAX_SIDE // 4, ceil(pose.width / 2))
    crop = pose.cut(pixels, 2 * margin, (4 * margin, 4 * margin), cv2.INTER_CUBIC)
    return Face(crop, (margin, margin, 2 * margin, 2 * margin))
