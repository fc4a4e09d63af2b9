"""Shift, scale and turn faces onto their common mean.

The mean is found by congealing (Learned-Miller 2006): register every face to it, and average again.
Each face gets there by Gauss-Newton steps on its edges (Baker and Matthews 2004), with the
derivatives taken once, on the mean.

A move is four numbers: right and down in widths of the face, log scale, and radians clockwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from facefactor.images.face import Face, resize, to_grey
from facefactor.images.filters import pool
from facefactor.images.lighting import edges
from facefactor.images.pose import Pose
from facefactor.linalg.arrays import Array, unit_length

SMALL = 48, 40
"""The rows and columns of pixels at which faces are registered."""
WINDOW = 0.9
"""The share of a found face's square whose width is looked at: the rest is mostly background."""
NUDGES = np.diag([0.03, 0.03, 0.06, 0.08])
"""The small moves from which derivatives are taken."""
STARTS = np.array([[0, 0, 0, turn] for turn in (0, -0.2, 0.2, -0.4, 0.4)])
"""The steps only find a tilt that is nearly right, so they start from the best of these."""
LIMITS = np.array([0.2, 0.2, 0.25, 0.55])
"""The furthest that a face may move, either way. Further is more often a mistake than a pose."""
STEPS = 4
"""The number of Gauss-Newton steps for each face."""
ROUNDS = 2
"""How many times all the faces are registered and averaged again."""
STIFFNESS = 0.01
"""The pull towards not moving, as a share of the pull of the edges."""
STILL = np.zeros(4)
"""The move that changes nothing."""


@dataclass(frozen=True, eq=False)
class Canvas:
    """A grey picture, with a face in a window of ``shape`` around ``centre``."""

    image: Array
    centre: complex
    shape: tuple[int, int]

    @classmethod
    def of(cls, face: Face, shape: tuple[int, int]) -> Self:
        """Scale a face to fill ``shape``. One that has no margin is stretched to fit, whole."""
        x, y, width, height = face.frame
        rows, cols = face.pixels.shape[:2]
        down, across = shape[0] / rows, shape[1] / cols
        if (height, width) != (rows, cols):
            down = across = shape[1] / (WINDOW * width)
        size = max(1, round(rows * down)), max(1, round(cols * across))
        centre = complex((x + width / 2) * size[1] / cols, (y + height / 2) * size[0] / rows)
        return cls(resize(to_grey(face.pixels), size), centre, shape)

    def cut(self, move: Array = STILL) -> Array:
        """The window's picture after a move."""
        return self.pose(move).cut(self.image, self.shape[1], self.shape, cv2.INTER_CUBIC)

    def pose(self, move: Array) -> Pose:
        width = self.shape[1]
        return Pose(self.centre + width * complex(*move[:2]), width * np.exp(complex(*move[2:])))


def fit_reference(canvases: Sequence[Canvas]) -> Array:
    """The mean face's edges as each of `STARTS` would put right, then their four derivatives."""
    moves = np.zeros((len(canvases), 4))
    reference = _reference(canvases, moves)
    for _ in range(ROUNDS):
        moves = np.array([register(canvas, reference) for canvas in canvases])
        reference = _reference(canvases, moves - np.median(moves, axis=0))  # or all would drift
    return reference


def register(canvas: Canvas, reference: Array, gain: float = 0) -> Array:
    """The move that lays a face on the reference.

    With a ``gain``, it is none at all unless it raises the correlation with the mean by that much.
    """
    mean, slopes = reference[0], reference[len(STARTS) :]
    curvature = slopes @ slopes.T
    spring = (STIFFNESS * np.trace(curvature) / 4 + 1e-9) * np.eye(4)
    inverse = np.linalg.inv(curvature + spring)
    start = _outline(canvas, STILL)
    move: Array = STARTS[np.argmax(unit_length(reference[: len(STARTS)]) @ start)]
    seen = _outline(canvas, move) if move.any() else start
    for taken in range(1, STEPS + 1):
        step = inverse @ (slopes @ (seen * (seen @ mean) - mean) + spring @ move)
        move = np.clip(move - step, -LIMITS, LIMITS)
        seen = _outline(canvas, move)
        if gain and (seen - start) @ unit_length(mean) < gain * taken / STEPS:
            return STILL  # the first steps gain the most, so the rest would not make up for it
    return move


def _reference(canvases: Sequence[Canvas], moves: Array) -> Array:
    def mean(nudge: Array) -> Array:
        return np.asarray(np.mean(list(map(_outline, canvases, moves + nudge)), axis=0))

    slopes = [(mean(nudge) - mean(-nudge)) / (2 * nudge.sum()) for nudge in NUDGES]
    return np.array([*map(mean, -STARTS), *slopes], np.float32)


def _outline(canvas: Canvas, move: Array) -> Array:
    """Coarse edges of either sign, which the lighting changes little, as a unit vector."""
    small = canvas.pose(move).cut(canvas.image, SMALL[1], SMALL)
    cells = np.sqrt(pool(edges(small, 4, signed=False), 1.8, 3))
    return unit_length(((cells - cells.mean()) * _middle(*cells.shape[1:])).ravel())


@cache
def _middle(rows: int, cols: int) -> Array:
    """Weights that favour eyes, nose and mouth over hair and background."""
    y, x = np.linspace(-0.5, 0.5, rows)[:, None], np.linspace(-0.5, 0.5, cols)
    return np.asarray(np.exp(-(x**2 + y**2) / (2 * 0.3**2)), np.float32)
