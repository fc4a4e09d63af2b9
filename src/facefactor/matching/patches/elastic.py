"""Elastic matching: each patch of an enrolled face finds its best place in the probe.

Patches are compared by their cosine in a whitened principal subspace. One subspace serves every
place in the face, so a probe is projected once, and all the rest is matrix products.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from facefactor.linalg.arrays import Array, unit_length
from facefactor.linalg.eigen import eigenpairs
from facefactor.matching.patches.views import View, mirrored

RIDGE = 0.003
"""Added to every variance before whitening, as a share of the largest."""
PATCHES = 8000
"""About so many patches are enough to fit a subspace."""


def fit_subspace(view: View, maps: Sequence[Array]) -> Array:
    """Whitening axes for these maps' patches, in columns, and then two more rows.

    They hold each axis's offset, and the sign that mirroring gives it. Patches and their mirror
    images are taken as equally likely, which makes every axis either even or odd.
    """
    windows = [_windows(view, features) for features in maps]
    stride = max(1, round(np.sqrt(len(maps) * np.prod(windows[0].shape[:2]) / PATCHES)))
    size = windows[0].shape[2]
    patches = np.concatenate([w[::stride, ::stride].reshape(-1, size) for w in windows])
    mirror = mirrored(view, np.arange(size).reshape(view.patch, view.patch, -1)).ravel()
    mean = patches.mean(axis=0)
    mean = (mean + mean[mirror]) / 2
    patches -= mean
    scatter = (patches.T @ patches).astype(np.float64)
    values, vectors = eigenpairs((scatter + scatter[mirror][:, mirror]) / (2 * len(patches)))
    values, vectors = values[: view.components], vectors[:, : view.components]
    axes = vectors / np.sqrt(values + RIDGE * values[0] + 1e-6)
    signs = np.sign(np.vecdot(vectors.T, vectors[mirror].T))
    return np.vstack([axes, mean @ axes, signs]).astype(np.float32)


def describe(view: View, subspace: Array, features: Array) -> Array:
    """An enrolled face's patches, as unit vectors on a grid: (rows, cols, components)."""
    windows = _windows(view, features)
    down, across = (_grid(view, length) for length in windows.shape[:2])
    return _project(subspace, windows[down[:, None], across])


def similarities(view: View, subspace: Array, features: Array, enrolled: Array) -> Array:
    """The best cosine that each patch of ``enrolled`` finds in a probe's map: (faces, patches).

    ``enrolled`` is a stack of what `describe` gives.
    """
    windows = _windows(view, features)
    rows, cols, bands, spans = _places(view, *windows.shape[:2])
    dense = _project(subspace, windows[rows[:, None], cols])[:, :, None]
    if view.either_side:
        dense = np.concatenate([dense, dense[:, ::-1] * subspace[-1]], axis=2)
    # One band per row of patches, laid out so that all of a patch's places are one slice of it.
    banded = dense[bands[:, None, :], np.arange(len(cols))[:, None]]
    best = np.empty((len(spans), len(bands), len(enrolled)), np.float32)
    for number, span in enumerate(spans):
        places = banded[:, span].reshape(len(bands), -1, view.components)
        # With the places outermost, the maximum runs over long rows, which is five times faster.
        cosines = np.empty((places.shape[1], *best.shape[1:]), np.float32)
        np.matmul(places, enrolled[:, :, number].transpose(1, 2, 0), out=cosines.swapaxes(0, 1))
        cosines.max(axis=0, out=best[number])
    return best.transpose(2, 1, 0).reshape(len(enrolled), -1)


@cache
def _places(view: View, height: int, width: int) -> tuple[Array, Array, Array, list[slice]]:
    """The rows and columns within any patch's reach, then which of them each patch can reach."""
    down, across = (
        np.clip(_grid(view, length)[:, None] + np.arange(-reach, reach + 1), 0, length - 1)
        for length, reach in zip((height, width), view.reach, strict=True)
    )
    rows, cols = np.array(sorted(set(down.flat))), np.array(sorted(set(across.flat)))
    spans = [slice(span[0], span[-1] + 1) for span in np.searchsorted(cols, across)]
    return rows, cols, np.searchsorted(rows, down), spans


def _grid(view: View, length: int) -> Array:
    return np.arange((length - 1) % view.step // 2, length, view.step)


def _windows(view: View, features: Array) -> Array:
    """Every patch, flattened: (rows, cols, size). Within a strip, each is one run of memory."""
    rows, _, channels = features.shape
    width = view.patch * channels
    strips = _runs(features.reshape(rows, -1), width, channels).swapaxes(0, 1)
    return _runs(strips.reshape(-1, rows * width), view.patch * width, width).swapaxes(0, 1)


def _runs(table: Array, length: int, step: int) -> Array:
    """Each row's overlapping runs, uncopied. NumPy's ``sliding_window_view`` is slow to call."""
    table = np.ascontiguousarray(table)
    shape = len(table), (table.shape[1] - length) // step + 1, length
    strides = table[0].nbytes, step * table.itemsize, table.itemsize
    return np.ndarray(shape, table.dtype, table, 0, strides)


def _project(subspace: Array, windows: Array) -> Array:
    scores = windows.reshape(-1, windows.shape[2]) @ subspace[:-2]
    scores -= subspace[-2]
    return unit_length(scores).reshape(*windows.shape[:2], -1)
