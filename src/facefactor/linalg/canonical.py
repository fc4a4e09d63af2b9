"""Canonical correlation: whiten each view, then find the directions on which they agree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.linalg import lapack

from facefactor.linalg.arrays import Array, float_type, reciprocal, runs
from facefactor.linalg.eigen import eigenpairs, noise_level, signed_together, singular
from facefactor.linalg.parallel import one_blas_thread
from facefactor.linalg.scatter import table_moments
from facefactor.linalg.span import Span, offset_noise, ridge_unit

Crossed = dict[tuple[int, int], Array]
"""For views i < j, the products of their whitened scores."""


@dataclass(frozen=True, eq=False)
class Whitened:
    """A view, in r axes that make its regularised scatter the identity."""

    mean: Array
    rank: int
    lift: Callable[[Array], Array]
    """From directions (r, k) in those axes to rows (k, p) in the view's own features."""


def whiten(table: Array, sizes: Sequence[int], ridge: float) -> tuple[list[Whitened], Crossed]:
    """Whiten the views that lie side by side in a table, to unit variance."""
    parts, pairs = runs(sizes), combinations(range(len(sizes)), 2)
    if len(table) < table.shape[1]:
        views, scores = zip(
            *(_by_span(Span.of(table[:, part]), ridge) for part in parts), strict=True
        )
        return list(views), {(i, j): scores[i].T @ scores[j] / (len(table) - 1) for i, j in pairs}
    whole = table_moments(table)  # One product holds all that is needed.
    mean, covariance = whole.mean[0], whole.scatter / (len(table) - 1)
    with one_blas_thread():
        found = [_by_cholesky(table, mean[part], covariance[part, part], ridge) for part in parts]
    views, axes = zip(*found, strict=True)
    return list(views), {
        (i, j): axes[i].T @ covariance[parts[i], parts[j]] @ axes[j] for i, j in pairs
    }


def canonical(views: Sequence[Whitened], crossed: Crossed, count: int) -> tuple[Array, list[Array]]:
    """The directions whose summed covariance between views is largest (Kettenring 1971).

    Returns the regularised correlations (count,), averaged over pairs of views and largest first,
    and each view's directions (count, p).
    """
    if len(views) == 2:  # The same answer, from the one block that matters.
        first, correlations, second = singular(crossed[0, 1], count)
        shares = [first, second]
    else:
        parts = runs([len(crossed[0, 1]), *(crossed[0, j].shape[1] for j in range(1, len(views)))])
        joint = np.eye(parts[-1].stop)
        for (i, j), block in crossed.items():
            joint[parts[i], parts[j]], joint[parts[j], parts[i]] = block, block.T
        values, vectors = eigenpairs(joint, 0, count)
        correlations = (values - 1) / (len(views) - 1)
        shares = [vectors[part] * np.sqrt(len(views)) for part in parts]
    return correlations, signed_together([v.lift(s) for v, s in zip(views, shares, strict=True)])


def _by_span(span: Span, ridge: float) -> tuple[Whitened, Array]:
    """With the whitened scores (n, r)."""
    scale = (span.variances + ridge * span.ridge) ** -0.5
    view = Whitened(span.mean, len(scale), lambda shares: span.lift(shares * scale[:, None]))
    return view, span.scores * scale


def _by_cholesky(
    table: Array, mean: Array, covariance: Array, ridge: float
) -> tuple[Whitened, Array]:
    """With the axes (p, r), which cost a fraction of the eigenvectors."""
    precision = noise_level(len(mean), covariance.dtype)
    noise = precision * covariance.diagonal() + offset_noise(table) * mean**2
    scale = reciprocal(np.sqrt(noise)) * (covariance.diagonal() > noise)
    if not scale.any():
        return Whitened(mean, 0, np.transpose), np.empty((len(mean), 0))
    variances = None
    if ridge:
        variances = np.linalg.eigvalsh(covariance)[::-1]
        variances = variances[variances > precision * variances[0]]
        covariance = covariance + np.eye(len(mean)) * (ridge * ridge_unit(variances, len(table)))
    # Pivoting leaves out each feature that adds no more than its own rounding to the others.
    root, order, kept, _ = lapack.dpstrf(covariance * np.outer(scale, scale), tol=1)
    axes = np.zeros((len(mean), kept))
    axes[order[:kept] - 1] = np.triu(lapack.dtrtri(root[:kept, :kept])[0])
    axes *= scale[:, None]
    rank = kept if variances is None else min(kept, len(variances))
    return Whitened(mean, rank, lambda shares: (shares.T @ axes.T).astype(float_type(table))), axes
