"""YuNet (Wu, Peng and Yu 2023): every cell of three ever coarser grids proposes one face."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.networks.sessions import session
from facefactor.networks.weights import Weights

if TYPE_CHECKING:
    from onnx import ModelProto

STRIDES = 8, 16, 32
VERSION = 1
"""Raise this whenever `yunet_graph.rebuild` gives another graph."""


@dataclass(frozen=True, eq=False)
class Cells:
    """One entry for each cell that sees a face. Points and sizes are complex numbers x + iy."""

    image: Array
    """Which image of the batch the cell is in."""
    confidence: Array
    centre: Array
    size: Array
    landmarks: Array
    """(n, 5)."""


def propose(weights: Weights, images: Sequence[Array], least: float) -> Cells:
    """The cells of confidence ``least`` or more, in grey or RGB uint8 images of one shape."""
    height, width = images[0].shape[:2]
    rows, cols = (-(-side // STRIDES[-1]) * STRIDES[-1] for side in (height, width))
    planes = np.zeros((len(images), 3, rows, cols), np.float32)
    for bgr, pixels in zip(planes, images, strict=True):
        bgr[:, :height, :width] = pixels if pixels.ndim == 2 else pixels.transpose(2, 0, 1)[::-1]
    [heads] = session(weights.detector, _prepare, VERSION).run(None, {"input": planes})
    # The confidence is the geometric mean of the two logits' sigmoids.
    inverses = 1 + np.exp(-heads[:, :2].clip(-30, 30))
    confidence = (inverses[:, 0] * inverses[:, 1]) ** -0.5
    image, cell = np.nonzero(confidence >= least)
    corner, stride = (values[cell, None] for values in _grid(rows, cols))
    pairs = heads[image, 2::2, cell] + 1j * heads[image, 3::2, cell]
    points = corner + stride * pairs
    size = stride[:, 0] * (np.exp(pairs[:, 1].real) + 1j * np.exp(pairs[:, 1].imag))
    return Cells(image, confidence[image, cell], points[:, 0], size, points[:, 2:])


@lru_cache(16)
def _grid(rows: int, cols: int) -> tuple[Array, Array]:
    """Each cell's top left corner, and its side."""
    corners = [np.add.outer(1j * np.arange(0, rows, s), np.arange(0, cols, s)) for s in STRIDES]
    strides = np.repeat(STRIDES, [level.size for level in corners])
    return np.concatenate(corners, axis=None), strides


def _prepare(model: "ModelProto") -> "ModelProto":
    from facefactor.networks.yunet_graph import rebuild  # Importing onnx is slow.

    return rebuild(model, STRIDES)
