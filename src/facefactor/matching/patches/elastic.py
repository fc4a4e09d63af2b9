"""Elastic matching: each patch of a template finds its best place in the probe.

Patches are compared by their cosine in a whitened subspace. One subspace serves every place in the
face, so a probe is projected once, and all the rest is matrix products.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facefactor.linalg.arrays import Array, unit_length
from facefactor.matching.patches.views import View


def grid_patches(view: View, features: Array) -> Array:
    """A template's patches, as unit vectors on a grid: (rows, cols, components)."""
    return _project(view, features, *grid(view))


def dense_patches(view: View, features: Array) -> Array:
    """A probe's patches, wherever a template's can reach.

    Each row of the grid has a band of its own, so that all of one patch's places are one slice of
    it: (bands, cols, rows of the band, sides, components).
    """
    reach = _reach(view)
    dense = _project(view, features, reach.rows, reach.cols)[:, :, None]
    if view.either_side:
        dense = np.concatenate([dense, dense[:, ::-1] * view.subspace.parity], axis=2)
    banded: Array = dense[reach.bands[:, None], np.arange(len(reach.cols))[:, None]]
    return banded


def in_place(view: View, dense: Array) -> Array:
    """Those of `dense_patches` that lie on the grid."""
    return dense[:, _reach(view).cols.searchsorted(grid(view)[1]), view.reach[0], 0]


def similarities(view: View, dense: Array, templates: Array) -> Array:
    """The best cosine that each patch finds in a probe: (templates, patches).

    ``templates`` is a stack of what `grid_patches` gives.
    """
    count, rows, cols, size = templates.shape
    best = np.empty((cols, rows, count), np.float32)
    for col, span in enumerate(_reach(view).spans):
        places = dense[:, span].reshape(rows, -1, size)
        # With the places outermost, the maximum runs over long rows, which is five times faster.
        cosines = np.empty((places.shape[1], rows, count), np.float32)
        np.matmul(places, templates[:, :, col].transpose(1, 2, 0), out=cosines.swapaxes(0, 1))
        cosines.max(axis=0, out=best[col])
    return best.T.reshape(count, -1)


@cache
def grid(view: View) -> tuple[Array, Array]:
    """The rows and the columns at which a template's patches start."""
    lasts = (side - view.subspace.patch for side in view.size)
    rows, cols = (np.arange(last % view.step // 2, last + 1, view.step) for last in lasts)
    return rows, cols


@dataclass(frozen=True, eq=False)
class _Reach:
    rows: Array
    cols: Array
    """Where any patch may go."""
    bands: Array
    """Which of those rows each row of the grid may go to."""
    spans: list[slice]
    """Which of those columns each column of the grid may go to."""


@cache
def _reach(view: View) -> _Reach:
    down, across = (
        (starts[:, None] + np.arange(-reach, reach + 1)).clip(0, side - view.subspace.patch)
        for side, starts, reach in zip(view.size, grid(view), view.reach, strict=True)
    )
    rows, cols = (np.array(sorted(set(places.flat))) for places in (down, across))
    spans = [slice(span[0], span[-1] + 1) for span in cols.searchsorted(across)]
    return _Reach(rows, cols, rows.searchsorted(down), spans)


def _project(view: View, features: Array, rows: Array, cols: Array) -> Array:
    """The unit vectors of the patches that start at these rows and columns."""
    patch, (_, width, channels) = view.subspace.patch, features.shape
    lines = sliding_window_view(features.ravel(), patch * channels)
    starts = (rows[:, None, None] + np.arange(patch)) * width + cols[:, None]
    patches = lines[starts * channels].reshape(len(rows) * len(cols), -1)
    return unit_length(patches @ view.subspace.axes).reshape(len(rows), len(cols), -1)
