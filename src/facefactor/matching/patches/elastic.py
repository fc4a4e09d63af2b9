"""Elastic matching: each patch of a template finds its best place in the probe.

Patches are compared by their cosine in a whitened subspace. One subspace serves every place in the
face, so a probe is projected once, and all the rest is matrix products.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facefactor.linalg.arrays import Array, unit_length
from facefactor.matching.patches.views import PatchView


def template_patches(view: PatchView, features: Array) -> Array:
    """The patches on the view's grid, as unit vectors: (rows, cols, components)."""
    return _project(view, _windows(view, features)[view.grid])


def probe_patches(view: PatchView, features: Array) -> Array:
    """The patches wherever a template's can go.

    If the view bears turning, that is every place in the map. If not, it is a few round each place
    on the grid: (rows, cols, places, components).
    """
    windows = _windows(view, features)
    if view.bears_turning:
        return _project(view, windows)
    rows, cols = (
        (np.arange(side)[starts, None] + np.arange(-view.reach, view.reach + 1)).clip(0, side - 1)
        for side, starts in zip(windows.shape, view.grid, strict=False)
    )
    near = windows[rows[:, None, :, None], cols[:, None, :]]
    return _project(view, near).reshape(len(rows), len(cols), -1, view.subspace.components)


def similarities(view: PatchView, probe: Array, templates: Array) -> Array:
    """The best cosine that each patch of each template finds: (templates, rows, cols)."""
    if not view.bears_turning:
        cosines = probe @ templates.transpose(1, 2, 3, 0)
        return np.ascontiguousarray(cosines.max(axis=2).transpose(2, 0, 1))
    count, rows, cols, components = templates.shape
    even = view.subspace.basis.even
    best = np.empty((count, rows, cols), np.float32)
    for row, top in enumerate(range(len(probe))[view.grid[0]]):
        places = probe[max(0, top - view.reach) : top + view.reach + 1].reshape(-1, components)
        patches = templates[:, row].reshape(-1, components).T
        # Mirroring negates the odd part of a cosine, so the better side has its absolute value.
        cosines = np.abs(places[:, even:] @ patches[even:])
        cosines += places[:, :even] @ patches[:even]
        best[:, row] = cosines.max(axis=0).reshape(count, cols)
    return best


def _windows(view: PatchView, features: Array) -> Array:
    """(rows, cols, patch, patch, channels)."""
    side = view.subspace.patch
    return sliding_window_view(features, (side, side, features.shape[2]))[:, :, 0]


def _project(view: PatchView, windows: Array) -> Array:
    axes = view.subspace.basis.axes
    return unit_length(windows.reshape(-1, len(axes)) @ axes).reshape(*windows.shape[:-3], -1)
