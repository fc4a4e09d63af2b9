"""Images derived from a single photo. Each function takes and returns a stack (n, rows, cols).

The papers take pixels from 0 to 1. Here each image's brightest pixel counts as 1, so that the
results do not depend on the units.
"""

import numpy as np

from facefactor.linalg.arrays import Array, reciprocal


def projection_map(stack: Array) -> Array:
    """Row mean times column mean, over the image's mean: the picture that its profiles imply."""
    rows, cols = stack.mean(axis=2, keepdims=True), stack.mean(axis=1, keepdims=True)
    outer: Array = rows * (cols * reciprocal(rows.mean(axis=1, keepdims=True)))
    return outer


def combine_projections(stack: Array, alpha: float, beta: float) -> Array:
    """(I + α·map(I) + β·map(I²)) / (1 + α + β) (Wu and Zhou 2002; Chen, Zhang and Zhou 2004)."""
    combined = stack + alpha * projection_map(stack)
    if beta:
        combined += beta * projection_map(stack * (stack * reciprocal(_peaks(stack))))
    combined /= 1 + alpha + beta
    return combined


def perturb_singular_values(stack: Array, alpha: float, power: float) -> Array:
    """(I + α·UΣⁿVᵀ) / (1 + α), where I = UΣVᵀ (Zhang, Chen and Zhou 2005)."""
    left, values, right = np.linalg.svd(stack, full_matrices=False)
    values, peaks = values[:, None], _peaks(stack)
    values = (values + alpha * peaks * (values * reciprocal(peaks)) ** power) / (1 + alpha)
    perturbed: Array = left * values @ right
    return perturbed


def general_appearance(stack: Array, terms: int = 3) -> Array:
    """The first terms of each image's SVD, never all of them (Gao, Zhang and Zhang 2008)."""
    left, values, right = np.linalg.svd(stack, full_matrices=False)
    terms = min(terms, values.shape[1] - 1)
    smooth: Array = left[..., :terms] * values[:, None, :terms] @ right[:, :terms]
    return smooth


def _peaks(stack: Array) -> Array:
    peaks: Array = np.abs(stack).max(axis=(1, 2), keepdims=True)
    return peaks
