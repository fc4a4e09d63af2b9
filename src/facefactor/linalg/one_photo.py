"""Images derived from a single photo. Each function takes and returns a stack (n, rows, cols).

The papers take pixels from 0 to 1. Here each image's brightest pixel counts as 1, so that the
results do not depend on the units.
"""

from collections.abc import Callable

import numpy as np

from facefactor.linalg.arrays import Array, reciprocal


def combine_projections(stack: Array, alpha: float, beta: float) -> Array:
    """(I + α·map(I) + β·map(I²)) / (1 + α + β) (Wu and Zhou 2002; Chen, Zhang and Zhou 2004)."""
    combined = _projection_map(stack, alpha)
    combined += stack
    if beta:
        combined += _projection_map(stack * (stack * reciprocal(_peaks(stack))), beta)
    combined *= 1 / (1 + alpha + beta)
    return combined


def perturb_singular_values(stack: Array, alpha: float, power: float) -> Array:
    """(I + α·UΣⁿVᵀ) / (1 + α), where I = UΣVᵀ (Zhang, Chen and Zhou 2005)."""

    def gains(values: Array) -> Array:
        relative = values * reciprocal(_peaks(stack))
        return np.asarray((1 + alpha * relative**power * reciprocal(relative)) / (1 + alpha))

    return _reweighted(stack, gains)


def general_appearance(stack: Array, terms: int = 3) -> Array:
    """The first terms of each image's SVD, never all of them (Gao, Zhang and Zhang 2008)."""
    side = min(stack.shape[1:])
    return _reweighted(stack, lambda _: np.arange(side) >= max(1, side - terms))


def _projection_map(stack: Array, weight: float) -> Array:
    """Row mean times column mean, over the image's mean: the picture that its profiles imply."""
    down, across = (np.full(side, 1 / side, stack.dtype) for side in stack.shape[1:])
    rows, cols = stack @ across, down @ stack
    cols *= weight * reciprocal(rows @ down)[:, None]
    return np.asarray(np.einsum("nr,nc->nrc", rows, cols))


def _reweighted(stack: Array, gains: Callable[[Array], Array]) -> Array:
    """Multiply each image's singular values, smallest first, by their ``gains``.

    That needs only the vectors of the shorter side, which cost half as much as an SVD.
    """
    if stack.shape[1] < stack.shape[2]:
        return _reweighted(stack.mT, gains).mT
    images = stack.astype(np.float64, copy=False)
    squares, axes = np.linalg.eigh(images.mT @ images)
    values = np.sqrt(np.where(squares > 1e-14 * squares[:, -1:], squares, 0))[:, None]
    return np.asarray(images @ (axes * gains(values) @ axes.mT), stack.dtype)


def _peaks(stack: Array) -> Array:
    peaks: Array = np.abs(stack).max(axis=(1, 2), keepdims=True)
    return peaks
