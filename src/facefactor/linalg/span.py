"""The principal axes of a table: the one eigenproblem behind PCA, LDA and the multi-view methods.

n samples span at most n - 1 directions, however many pixels they have. Each method here moves
into that span, solves a small problem there, and lifts the answer back to pixels.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from facefactor.linalg.arrays import Array, blocks, float_type
from facefactor.linalg.gram import as_bytes, centred_gram, leading_eigenpairs, noise_level
from facefactor.linalg.moments import Moments


@dataclass(frozen=True, eq=False)
class Span:
    """The r principal axes of a table (n, p) along which it varies by more than rounding."""

    table: Array
    mean: Array
    """(p,)"""
    variances: Array
    """(r,), largest first, with n - 1 as the divisor."""
    total_variance: float
    vectors: Array
    """Eigenvectors of the smaller scatter matrix: (n, r) for a wide table, otherwise (p, r)."""

    @classmethod
    def of(cls, table: Array, count: int | None = None) -> Self:
        """Find all the axes, or only the first ``count``."""
        n, width = table.shape
        if n < width:
            table = as_bytes(table)
            mean = table.sum(axis=0, dtype=np.uint32 if table.dtype == np.uint8 else float) / n
            scatter = centred_gram(table)
            precision = noise_level(n, table.dtype)
        else:
            # Always in float64, because the columns of a table may differ hugely in their units.
            parts = (np.asarray(table[rows, None], float) for rows in blocks(n, width, 1 << 21))
            moments = reduce(Moments.__add__, map(Moments.of, parts))
            mean, scatter = moments.mean[0], moments.scatter
            precision = noise_level(width, scatter.dtype)
        values, vectors = leading_eigenpairs(scatter, count or len(scatter), precision)
        # Far from the origin, the rounding of the data and their mean can pass for variation.
        offset = np.mean(mean**2) if n < width else mean**2 @ vectors**2
        grain = 4 * float(np.finfo(float_type(table)).eps) + n * float(np.finfo(float).eps)
        real = values > n * offset * grain**2
        total = float(np.trace(scatter)) / (n - 1)
        return cls(table, mean, values[real] / (n - 1), total, vectors[:, real])

    @property
    def wide(self) -> bool:
        return bool(len(self.table) < self.table.shape[1])

    @cached_property
    def scores(self) -> Array:
        """(n, r): the centred samples in these axes."""
        if self.wide:
            return self.vectors * self._lengths
        scores: Array = (self.table - self.mean) @ self.vectors
        return scores

    def mix(self, weights: Array | csr_array) -> Array:
        """``weights @ scores`` for weights (k, n), without the cost of all the scores."""
        if self.wide:
            return np.asarray(weights @ self.scores)
        mixed = weights @ self.table - np.outer(weights.sum(axis=1), self.mean)
        return np.asarray(mixed @ self.vectors)

    @property
    def ridge(self) -> float:
        """The unit of regularisation: a typical axis's variance, times axes per sample.

        It matters when the samples barely outnumber the axes, and fades as samples are added.
        The median keeps one feature in large units from drowning the others.
        """
        rank = len(self.variances)
        return float(self.variances[rank // 2]) * rank / len(self.table) if rank else 0.0

    def lift(self, directions: Array) -> Array:
        """Turn directions (r, k) in these axes into rows (k, p) in the table's own features."""
        dtype = float_type(self.table)
        if not self.wide:
            return np.asarray((self.vectors @ directions).T, dtype, order="C")
        mixtures = (self.vectors / self._lengths) @ directions
        mixtures = (mixtures - mixtures.mean(axis=0)).T.astype(dtype)
        rows = np.empty((len(mixtures), self.table.shape[1]), dtype)
        for columns in blocks(self.table.shape[1], 1, 256):
            part = self.table[:, columns].astype(dtype)
            if self.table.dtype != np.uint8:  # Mixtures sum to 0, so centring only saves digits.
                part -= self.mean[columns].astype(dtype)
            np.matmul(mixtures, part, out=rows[:, columns])
        return rows

    @property
    def _lengths(self) -> Array:
        lengths: Array = np.sqrt(self.variances * (len(self.table) - 1))
        return lengths


def project(table: Array, mean: Array, components: Array) -> Array:
    """``(table - mean) @ components.T`` in the table's precision, without a centred copy of it."""
    dtype = float_type(table)
    mean, axes = mean.astype(dtype), components.T.astype(dtype, copy=False)
    parts = blocks(len(table), table.shape[1], 1 << 22)
    return np.concatenate([(table[rows] - mean) @ axes for rows in parts])


def standard_scale(table: Array) -> Array:
    """Each column's standard deviation, with n - 1 as the divisor; 1 for a constant column."""
    deviation = table.std(axis=0, ddof=1, dtype=np.float64)
    return np.where(np.ptp(table, axis=0) > 0, deviation, 1).astype(float_type(table))
