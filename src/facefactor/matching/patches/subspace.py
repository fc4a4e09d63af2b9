"""Whitened PCA of patches, from a model of their covariance instead of the gallery's photos.

Neighbouring cells, directions and scales of a map are correlated in much the same way on any faces,
and a sum of a few separable kernels describes it. So a template depends on its own photo alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from facefactor.caching import cached_property
from facefactor.linalg.arrays import Array
from facefactor.linalg.eigen import column_signs, eigenpairs

RIDGE = 0.03
"""Whitening treats no axis as having a smaller standard deviation than about this, in a map's
units, so that it does not magnify noise."""
WHITENING = 0.8
"""Each axis is divided by this power of its standard deviation. At 1 all would count alike, but the
faintest change most between photos of one person."""


class Kernel(NamedTuple):
    """One source of variation in a map."""

    down: float
    across: float
    """Its correlation lengths, in cells."""
    concentration: float
    """How closely it keeps to one direction, as in a von Mises distribution."""
    amplitudes: Sequence[float]
    """Its standard deviation at each scale."""


class Basis(NamedTuple):
    axes: Array
    """(patch * patch * channels, components), each scaled as `WHITENING` says."""
    even: int
    """A mirror image keeps its scores on so many axes, which come first, and negates the rest."""
    flipped: Array
    """For each axis, 1 if a patch keeps its score when it is upside down, and -1 if not."""
    ranks: Array
    """Each axis's place in the order of variance."""


@dataclass(frozen=True, eq=False)
class Subspace:
    """For square patches of a map whose cells hold a histogram of directions at each scale."""

    patch: int
    """The side of a patch, in cells."""
    components: int
    kernels: Sequence[Kernel]
    directions: int = 1
    signed: bool = False
    """Whether the directions cover a whole turn, and not half of one."""

    @property
    def covariance(self) -> Array:
        """Of a flattened patch."""
        return np.asarray(sum(map(self._covariance, self.kernels)))

    def without_totals(self, covariance: Array) -> Array:
        """A patch's total at each scale tells of the camera more than of the face."""
        scale = np.indices(self._shape)[2].ravel()
        same_scale = scale[:, None] == scale
        centring = np.eye(len(scale)) - same_scale / same_scale.sum(axis=0)
        return np.asarray(centring @ covariance @ centring)

    @cached_property
    def basis(self) -> Basis:
        covariance = self.without_totals(self.covariance)
        cells, turns = np.arange(len(covariance)).reshape(self._shape), -np.arange(self.directions)
        opposite = (self.signed * self.directions // 2 + turns) % self.directions
        mirror, flip = cells[:, ::-1, :, opposite].ravel(), cells[::-1, :, :, turns].ravel()
        # The small terms part even axes from odd ones of equal variance, which rounding would mix.
        variances, axes = eigenpairs(
            covariance + 1e-3 * covariance[mirror] + 3e-4 * covariance[flip]
        )
        axes = axes * column_signs(axes) / np.sqrt(variances + RIDGE**2) ** WHITENING
        is_odd = np.sum(axes * axes[mirror], axis=0)[: self.components] < 0
        ranks = np.argsort(is_odd, kind="stable")
        axes = axes[:, ranks].astype(np.float32, order="C")
        return Basis(axes, int(np.sum(~is_odd)), np.sign(np.sum(axes * axes[flip], axis=0)), ranks)

    @property
    def _shape(self) -> tuple[int, int, int, int]:
        return self.patch, self.patch, len(self.kernels[0].amplitudes), self.directions

    def _covariance(self, kernel: Kernel) -> Array:
        cells, angles = np.arange(self.patch), np.linspace(0, 2 * np.pi, self.directions, False)
        distances = cells[:, None] - cells
        factors = (
            np.exp(-((distances / kernel.down) ** 2)),
            np.exp(-((distances / kernel.across) ** 2)),
            np.outer(kernel.amplitudes, kernel.amplitudes),
            np.exp(kernel.concentration * (np.cos(angles[:, None] - angles) - 1)),
        )
        return np.asarray(reduce(np.kron, factors))
