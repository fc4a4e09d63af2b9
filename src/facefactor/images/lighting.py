"""Take the lighting out of a grey image, and keep the texture and the edges."""

import cv2
import numpy as np

from facefactor.linalg.arrays import Array

BLACK = 4.0
"""Grey levels added before the logarithm, so that a sensor's noise in deep shadow stays small."""


def normalise_lighting(image: Array, fine: float = 0.6, coarse: float = 1.4) -> Array:
    """The detail between two scales, in pixels, at even contrast: float32, about 1 in size.

    Light multiplies what the skin reflects, and varies slowly. So after a logarithm, a difference
    of Gaussians removes it (Tan and Triggs 2010). Dividing by the local contrast then lets a cheek
    in shadow count as much as one in the sun. ``image`` runs from 0 to 255.
    """
    logarithm = np.log(image.astype(np.float32) + np.float32(BLACK))
    detail = blur(logarithm, fine) - blur(logarithm, coarse)
    contrast = np.sqrt(blur(detail * detail, 1.5 * coarse))
    even: Array = detail / (contrast + 0.1 * contrast.mean() + 1e-3)
    return even


def edges(image: Array, directions: int, *, signed: bool = True) -> Array:
    """How the image brightens in each direction, at even contrast: (directions, rows, cols).

    Directions go clockwise from the right. Without ``signed`` they cover half a turn, and an edge
    is the same whichever side is lit.
    """
    root = np.sqrt(image.astype(np.float32) + 1)
    dx, dy = (cv2.Sobel(root, -1, x, 1 - x, ksize=1) for x in (1, 0))
    size = np.sqrt(dx * dx + dy * dy)
    scale = 1 / (blur(size, 3) + 0.5 * size.mean() + 1e-2)
    angles = np.arange(directions, dtype=np.float32) * ((1 + signed) * np.pi / directions)
    axes = np.array([np.cos(angles), np.sin(angles)]).T
    along = axes @ np.array([dx * scale, dy * scale]).reshape(2, -1)
    if not signed:
        along = np.abs(along)
    # Each edge counts only for the two directions that it lies between.
    along -= (size * scale).ravel() * axes[1, 0]
    along *= 1 / (1 - axes[1, 0])
    strengths: Array = np.maximum(along, 0, out=along).reshape(directions, *image.shape)
    return strengths


def blur(image: Array, sigma: float) -> Array:
    """A Gaussian blur; none for a ``sigma`` of zero."""
    side = 2 * int(2.5 * sigma + 0.5) + 1
    return cv2.GaussianBlur(image, (side, side), sigma) if sigma else image
