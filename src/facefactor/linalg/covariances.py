"""The covariances between views, in each view's principal axes."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from facefactor.linalg.arrays import Array, reciprocal, runs
from facefactor.linalg.eigen import eigenpairs, noise_level
from facefactor.linalg.scatter import Spectrum, table_moments
from facefactor.linalg.span import Span, offset_noise

Crossed = dict[tuple[int, int], Array]
"""For views i < j, the covariances (rᵢ, rⱼ) between their scores."""


def cross_covariances(spans: Sequence[Span]) -> Crossed:
    pairs = combinations(range(len(spans)), 2)
    return {
        (i, j): spans[i].scores.T @ spans[j].scores / (len(spans[i].table) - 1) for i, j in pairs
    }


def measure_views(
    table: Array, sizes: Sequence[int], *, unitless: bool
) -> tuple[list[Span], Crossed]:
    """The spans and `cross_covariances` of views that lie side by side in a table.

    With more samples than features, one scatter matrix holds them all, at half the cost of the
    scores. ``unitless`` then takes the axes of standardised features, so that a feature in small
    units does not pass for rounding; that suits only methods that no change of units affects.
    """
    parts = runs(sizes)
    if len(table) < table.shape[1]:
        spans = [Span.of(table[:, part]) for part in parts]
        return spans, cross_covariances(spans)
    whole = table_moments(table)
    mean, scatter = whole.mean[0], whole.scatter
    scale = np.ones(len(mean))
    if unitless:
        varies = scatter.diagonal() > len(table) * mean**2 * offset_noise(table)
        scale = reciprocal(np.sqrt(scatter.diagonal())) * varies

    def span(part: slice) -> Span:
        own = scatter[part, part] * np.outer(scale[part], scale[part])
        values, vectors = eigenpairs(own, noise_level(len(own), own.dtype))
        found = Spectrum(mean[part], own.trace(), values, vectors * scale[part, None])
        return Span.within(table[:, part], found)

    spans = [span(part) for part in parts]
    return spans, {
        (i, j): spans[i].vectors.T
        @ scatter[parts[i], parts[j]]
        @ spans[j].vectors
        / (len(table) - 1)
        for i, j in combinations(range(len(spans)), 2)
    }
