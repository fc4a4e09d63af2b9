"""A face cut from a photo: what a gallery keeps, and what every method starts from."""

from dataclasses import dataclass
from typing import Self

import cv2

from facefactor.linalg.arrays import Array

MAX_SIDE = 256
"""A crop keeps at most this many pixels a side, which is more than any method here looks at."""


@dataclass(frozen=True, eq=False)
class Face:
    """An upright crop, and where the face is in it."""

    pixels: Array
    """uint8, (rows, cols) or RGB (rows, cols, 3)."""
    frame: tuple[int, int, int, int]
    """The face's x, y, width and height in ``pixels``. The rest is margin."""

    @classmethod
    def whole(cls, image: Array) -> Self:
        """Take a picture that is already cropped to the face."""
        image = shrink(image, MAX_SIDE)
        return cls(image, (0, 0, image.shape[1], image.shape[0]))

    def grey(self, shape: tuple[int, int]) -> Array:
        """The frame as a grey uint8 image of ``shape``."""
        x, y, width, height = self.frame
        return resize(to_grey(self.pixels[y : y + height, x : x + width]), shape)


def to_grey(image: Array) -> Array:
    """The luma of an RGB image; a grey image as it is."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def shrink(image: Array, longest: int) -> Array:
    """The image with no side over ``longest``."""
    scale = min(1, longest / max(image.shape[:2]))
    rows, cols = (max(1, round(side * scale)) for side in image.shape[:2])
    return resize(image, (rows, cols))


def resize(image: Array, shape: tuple[int, int]) -> Array:
    """Resample to (rows, cols), averaging where it shrinks so that fine detail does not alias."""
    if image.shape[:2] == shape:
        return image
    shrinks = shape[0] * shape[1] < image.shape[0] * image.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(image, shape[::-1], interpolation=method)
