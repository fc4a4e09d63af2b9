"""Directions that separate classes, or on which views agree, found in each view's `Span`.

In its own principal axes a view's scatter is diagonal, with or without a ridge. So each
generalised eigenproblem here becomes an ordinary one by a division.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from facefactor.linalg.arrays import Array, runs
from facefactor.linalg.eigen import column_signs, eigenpairs
from facefactor.linalg.parallel import parallel_map
from facefactor.linalg.span import Crossed, Span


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
    _, roots, vectors = _singular(means * np.sqrt(sizes[:, None] / len(spans) / total), count)
    found = int(np.count_nonzero(roots > 1e-7 * roots[0]))
    shares = np.pad(roots[:found] ** 2, (0, count - found))
    within = np.maximum(1 - shares, 1e-12)
    freedom = max(1, sizes.sum() * len(spans) - len(sizes))
    directions = np.pad(vectors[:, :found], ((0, 0), (0, count - found))) / np.sqrt(total)[:, None]
    return shares / within, _signed_shares(spans, directions * np.sqrt(freedom / within))


def canonical(
    spans: Sequence[Span], crossed: Crossed, ridge: float, count: int
) -> tuple[Array, list[Array]]:
    """The directions whose summed covariance between views is largest (Kettenring 1971).

    Returns the regularised correlations (count,), averaged over pairs of views and largest first,
    and each view's directions (count, p).
    """
    scale = _scatter(spans, ridge) ** -0.5
    parts = _parts(spans)
    if len(spans) == 2:  # The same answer, from the one block that matters.
        block = crossed[0, 1] * np.outer(scale[parts[0]], scale[parts[1]])
        left, values, right = _singular(block, count)
        values, vectors = 1 + values, np.r_[left, right] / np.sqrt(2)
    else:
        products = np.zeros((len(scale), len(scale)))
        for (i, j), block in crossed.items():
            products[parts[i], parts[j]] = block
        correlations = (products + products.T) * np.outer(scale, scale) + np.eye(len(scale))
        values, vectors = eigenpairs(correlations, 0, count)
    length = np.sqrt(len(spans) * (len(spans[0].table) - 1))
    return (values - 1) / (len(spans) - 1), _signed_shares(spans, vectors * scale[:, None] * length)


def regression(spans: Sequence[Span], targets: Array, ridge: float) -> list[Array]:
    """Each view's ridge-regression weights (k, p) for centred ``targets`` (n, k)."""
    scale = _scatter(spans, ridge) ** -0.5
    scores = np.hstack([span.scores for span in spans]) * scale
    normal = scores.T @ scores
    np.fill_diagonal(normal, 1)
    products = scores.T @ targets
    # Without a ridge, the views may repeat each other.
    weights = (
        np.linalg.solve(normal, products) if ridge else np.linalg.lstsq(normal, products, 1e-12)[0]
    )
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


def _singular(matrix: Array, count: int) -> tuple[Array, Array, Array]:
    """The first left vectors, singular values and right vectors, in a third of an SVD's time."""
    if len(matrix) > matrix.shape[1]:
        return _singular(matrix.T, count)[::-1]
    left = eigenpairs(matrix @ matrix.T, 0, count)[1]
    right, sizes = np.linalg.qr(matrix.T @ left)
    return left, np.abs(sizes.diagonal()), right * np.copysign(1, sizes.diagonal())


def _scatter(spans: Sequence[Span], ridge: float) -> Array:
    """The diagonal of every view's regularised scatter, end to end."""
    return np.concatenate([(s.variances + ridge * s.ridge) * (len(s.table) - 1) for s in spans])


def _parts(spans: Sequence[Span]) -> list[slice]:
    """Where each view's axes lie among those of all views."""
    return runs([len(span.variances) for span in spans])


def _shares(spans: Sequence[Span], directions: Array) -> list[Array]:
    """Each view's share of the directions, as rows in its own features."""
    return [span.lift(directions[part]) for span, part in zip(spans, _parts(spans), strict=True)]


def _signed_shares(spans: Sequence[Span], directions: Array) -> list[Array]:
    """The same, signed so that each direction's largest entry in the first view is positive."""
    shares = _shares(spans, directions)
    signs = column_signs(shares[0].T)[:, None]
    return [share * signs for share in shares]
