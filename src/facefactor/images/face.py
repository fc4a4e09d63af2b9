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
        scale = MAX_SIDE / max(image.shape[:2])
        if scale < 1:
            rows, cols = (max(1, round(side * scale)) for side in image.shape[:2])
            image = resize(image, (rows, cols))
        return cls(image, (0, 0, image.shape[1], image.shape[0]))

    def grey(self, shape: tuple[int, int], zoom: float = 1.0) -> Array:
        """The frame as a grey uint8 image of ``shape``.

        A ``zoom`` under 1 takes in the margin, as far as there is one.
        """
        x, y, width, height = self.frame
        dx, dy = (round(side * (1 / zoom - 1) / 2) for side in (width, height))
        part = self.pixels[max(0, y - dy) : y + height + dy, max(0, x - dx) : x + width + dx]
        return resize(to_grey(part), shape)


def to_grey(image: Array) -> Array:
    """The luma of an RGB image; a grey image as it is."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def resize(image: Array, shape: tuple[int, int]) -> Array:
    """Resample to (rows, cols), averaging where it shrinks so that fine detail does not alias."""
    if image.shape[:2] == shape:
        return image
    shrinks = shape[0] * shape[1] < image.shape[0] * image.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(image, shape[::-1], interpolation=method)
