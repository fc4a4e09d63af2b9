"""Directions that separate classes or predict a view, found in each view's `Span`.

In its own principal axes a view's scatter is diagonal, with or without a ridge. So each
generalised eigenproblem here becomes an ordinary one by a division.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from facefactor.linalg.arrays import Array, runs
from facefactor.linalg.eigen import signed_together, singular
from facefactor.linalg.parallel import parallel_map
from facefactor.linalg.span import Span


def discriminants(
    spans: Sequence[Span], means: Array, sizes: Array, ridge: float, count: int
) -> tuple[Array, list[Array]]:
    """Fisher's directions: the largest ratios of between-class to within-class scatter + ridge.

    ``means`` holds each class's mean scores, and ``sizes`` its number of samples. With several
    views, side by side in ``means``, their projections are pooled in one space (Kan et al. 2012).
    Returns the ratios (count,) and each view's directions (count, p), of unit variance in a class.
    """
    total = _scatter(spans, ridge)
    if not len(total):
        raise ValueError("Expected samples that differ, but all are the same.")
    _, roots, vectors = singular(means * np.sqrt(sizes[:, None] / len(spans) / total), count)
    found = int(np.count_nonzero(roots > 1e-7 * roots[0]))
    shares = np.pad(roots[:found] ** 2, (0, count - found))
    within = np.maximum(1 - shares, 1e-12)
    freedom = max(1, sizes.sum() * len(spans) - len(sizes))
    directions = np.pad(vectors[:, :found], ((0, 0), (0, count - found))) / np.sqrt(total)[:, None]
    return shares / within, signed_together(_shares(spans, directions * np.sqrt(freedom / within)))


def regression(spans: Sequence[Span], targets: Array, ridge: float) -> list[Array]:
    """Each view's ridge-regression weights (k, p) for centred ``targets`` (n, k)."""
    scale = _scatter(spans, ridge) ** -0.5
    scores = np.hstack([span.scores for span in spans]) * scale
    normal = scores.T @ scores
    np.fill_diagonal(normal, 1)
    products = scores.T @ targets
    if ridge:
        weights = np.linalg.solve(normal, products)
    else:  # The views may repeat each other.
        weights = np.linalg.lstsq(normal, products, rcond=1e-12)[0]
    return _shares(spans, weights * scale[:, None])


def proximal_planes(
    spans: Sequence[Span], codes: Array, ridge: float, agreement: float
) -> tuple[list[Array], Array]:
    """For each class, the planes fᵥ(x) = wᵥ·(x - meanᵥ) + bᵥ, one in each view, that minimise

        (own-class mean of Σ fᵥ² + agreement · mean of Σ (fᵥ - f̄)² + ridge · Σ‖wᵥ‖²)
        / (other classes' mean of Σ fᵥ²),

    scaled so that the divisor is 1. Returns each view's w (classes, p), and b (views, classes).
    """
    n, views = len(codes), len(spans)
    scale = np.sqrt(n / _scatter(spans, ridge))
    design = np.hstack([np.hstack([span.scores for span in spans]) * scale, np.ones((n, views))])
    owner = np.r_[np.repeat(range(views), [len(span.variances) for span in spans]), :views]
    same_view = owner[:, None] == owner
    products = design.T @ design
    penalty = agreement * (products * same_view - products / views) / n
    # The intercepts get just enough of a ridge to keep the problem definite.
    ridges = np.array([ridge * span.ridge for span in spans])[owner[:-views]] * scale**2
    penalty += np.diag(np.r_[ridges, np.zeros(views)] + 1e-10)

    def plane(design: Array, code: int) -> Array:
        members = design[codes == code]
        own, size = members.T @ members * same_view, len(members)
        rest = (products * same_view - own) / (n - size)
        (ratio,), best = eigh(rest, own / size + penalty, subset_by_index=[len(owner) - 1] * 2)
        return np.asarray(best[:, 0] / np.sqrt(ratio))

    planes = list(parallel_map(plane, range(codes.max() + 1), shared=design))
    normals, intercepts = np.split(np.transpose(planes), [-views])
    return _shares(spans, normals * scale[:, None]), intercepts


def _scatter(spans: Sequence[Span], ridge: float) -> Array:
    """The diagonal of every view's regularised scatter, end to end."""
    return np.concatenate([(s.variances + ridge * s.ridge) * (len(s.table) - 1) for s in spans])


def _shares(spans: Sequence[Span], directions: Array) -> list[Array]:
    """Each view's share of the directions, as rows in its own features."""
    parts = runs([len(span.variances) for span in spans])
    return [span.lift(directions[part]) for span, part in zip(spans, parts, strict=True)]
