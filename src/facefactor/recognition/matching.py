"""Elastic matching: each patch of an enrolled face finds its best place in the probe.

Patches are compared by their cosine in a whitened principal subspace. One subspace serves every
place in the face, so a probe is projected once, and all the rest is matrix products.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facefactor.linalg.arrays import Array
from facefactor.linalg.cosine import unit_length
from facefactor.linalg.eigen import eigenpairs
from facefactor.recognition.views import View, mirrored

RIDGE = 0.003
"""Added to every variance before whitening, as a share of the largest."""
PATCHES = 8000
"""About so many patches are enough to fit a subspace."""


def fit_subspace(view: View, maps: Sequence[Array]) -> Array:
    """Whitening axes for the patches of these maps, with the mean's offset as a last row."""
    windows = [_windows(view, side) for one in maps for side in _sides(view, one)]
    stride = max(1, round(np.sqrt(len(windows) * np.prod(windows[0].shape[:2]) / PATCHES)))
    patches = np.concatenate([_flat(w[::stride, ::stride]) for w in windows])
    mean = patches.mean(axis=0)
    patches -= mean
    values, vectors = eigenpairs((patches.T @ patches).astype(np.float64) / len(patches))
    kept = slice(view.components)
    axes = vectors[:, kept] / np.sqrt(values[kept] + RIDGE * values[0] + 1e-6)
    return np.vstack([axes, mean @ axes]).astype(np.float32)


def describe(view: View, subspace: Array, features: Array) -> Array:
    """An enrolled face's patches, as unit vectors on a grid: (rows, cols, components)."""
    windows = _windows(view, features)
    down, across = (_grid(view, length) for length in windows.shape[:2])
    return _project(subspace, windows[down, across])


def similarities(view: View, subspace: Array, features: Array, enrolled: Array) -> Array:
    """The best cosine that each patch of ``enrolled`` finds in a probe's map: (faces, patches).

    ``enrolled`` is a stack of what `describe` gives.
    """
    dense = np.stack([_project(subspace, _windows(view, s)) for s in _sides(view, features)], 2)
    rows, cols = (np.arange(length)[_grid(view, length)] for length in dense.shape[:2])
    down, across = view.reach
    near = np.clip(rows[:, None] + np.arange(-down, down + 1), 0, len(dense) - 1)
    # One band per row of patches, laid out so that all of a patch's places are one slice of it.
    bands = dense[near[:, None, :], np.arange(dense.shape[1])[:, None]]
    best = np.empty((len(cols), len(rows), len(enrolled)), np.float32)
    for number, col in enumerate(cols):
        places = bands[:, max(0, col - across) : col + across + 1]
        places = places.reshape(len(rows), -1, view.components)
        # With the places outermost, the maximum runs over long rows, which is five times faster.
        cosines = np.empty((places.shape[1], *best.shape[1:]), np.float32)
        np.matmul(places, enrolled[:, :, number].transpose(1, 2, 0), out=cosines.swapaxes(0, 1))
        cosines.max(axis=0, out=best[number])
    return best.transpose(2, 1, 0).reshape(len(enrolled), -1)


def _sides(view: View, features: Array) -> list[Array]:
    """A map and its mirror image: a head turned left shows what one turned right hides."""
    if view.mirror is None:
        return [features]
    return [features, mirrored(view, features)]


def _windows(view: View, features: Array) -> Array:
    """Every patch, flattened: (rows, cols, size). Within a strip, each is one run of memory."""
    rows, _, channels = features.shape
    width = view.patch * channels
    strips = sliding_window_view(features.reshape(rows, -1), width, axis=1)[:, ::channels]
    strips = strips.transpose(1, 0, 2).reshape(-1, rows * width)
    return sliding_window_view(strips, view.patch * width, axis=1)[:, ::width].transpose(1, 0, 2)


def _grid(view: View, length: int) -> slice:
    return slice((length - 1) % view.step // 2, None, view.step)


def _flat(windows: Array) -> Array:
    return windows.reshape(windows.shape[0] * windows.shape[1], -1)


def _project(subspace: Array, windows: Array) -> Array:
    scores = _flat(windows) @ subspace[:-1]
    scores -= subspace[-1]
    return unit_length(scores).reshape(*windows.shape[:2], -1)
