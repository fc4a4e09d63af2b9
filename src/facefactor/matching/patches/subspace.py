"""Whitened subspaces for patches, written down instead of learned.

The principal axes of a stationary signal are close to cosines (Ahmed, Natarajan and Rao 1974):
those of the DCT across a patch, and circular harmonics round a histogram of directions. Variance
falls with frequency in much the same way on any faces. So no photo is needed to find the axes, and
a template depends on its own photo alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facefactor.linalg.arrays import Array, unit_length

RIDGE = 0.03
"""Whitening treats no axis as having a smaller spread than about this."""


@dataclass(frozen=True, eq=False)
class Subspace:
    patch: int
    """The side of a patch, in cells."""
    axes: Array
    """(patch * patch * channels, components), each divided by its standard deviation."""
    parity: Array
    """(components,): the sign that each score takes in a mirror image."""


def of_pixels(patch: int, components: int, decay: float) -> Subspace:
    """For maps of one channel, whose spread falls by ``decay`` with each step in frequency."""
    one = np.ones(1)
    return _strongest(patch, components, _spatial_spreads(patch, decay) * one, one[None], one)


def of_histograms(
    patch: int, components: int, decay: float, spreads: Sequence[Sequence[float]], *, signed: bool
) -> Subspace:
    """For maps that hold a histogram of directions at each of a few scales.

    ``spreads`` has the standard deviations of the `harmonics`, in a row for each cosine across the
    scales. Directions cover a whole turn if they are ``signed``, and otherwise half of one.
    """
    scales, bins = np.shape(spreads)
    channels = np.kron(cosines(scales), harmonics(bins))
    opposite = (signed * bins // 2 - np.arange(bins)) % bins
    parity = np.tile(np.vecdot(harmonics(bins), harmonics(bins)[:, opposite]).round(), scales)
    expected = _spatial_spreads(patch, decay) * np.ravel(spreads)
    expected[0, 0, ::bins] = 0  # A patch's total energy tells of the camera more than of the face.
    return _strongest(patch, components, expected, channels, parity)


def cosines(length: int) -> Array:
    """The orthonormal DCT-II, one frequency to a row."""
    steps = np.arange(length)
    return unit_length(np.cos(np.pi * steps[:, None] * (steps + 0.5) / length))


def harmonics(bins: int) -> Array:
    """Orthonormal rows for an even number of bins: 1, cos θ, sin θ, cos 2θ and so on."""
    angles = 2 * np.pi * np.arange(bins) / bins
    waves = [wave(n * angles) for n in range(1, bins // 2 + 1) for wave in (np.cos, np.sin)]
    return unit_length(np.array([np.ones(bins), *waves[:-1]]))


def _spatial_spreads(patch: int, decay: float) -> Array:
    """(down, across, 1). Faces vary a little more across than down, which also settles ties."""
    down, across = np.indices((patch, patch, 1))[:2]
    spreads: Array = decay ** (1.01 * down + across)
    return spreads


def _strongest(patch: int, count: int, spreads: Array, channels: Array, parity: Array) -> Subspace:
    kept = np.argsort(-spreads.round(9), axis=None, kind="stable")[:count]
    down, across, channel = np.unravel_index(kept, spreads.shape)
    waves = cosines(patch)
    axes = np.einsum("ky,kx,kc->yxck", waves[down], waves[across], channels[channel])
    whitened = axes.reshape(-1, count) / np.hypot(spreads.flat[kept], RIDGE)
    signs = parity[channel] * (-1) ** across
    return Subspace(patch, whitened.astype(np.float32, order="C"), signs.astype(np.float32))
