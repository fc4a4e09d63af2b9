import numpy as np
import pytest
from scipy.linalg import block_diag, eigh

from facefactor import LDA, MultiviewProximalSVM


def plane(model, code):
    """Each view's [w, b] for uncentred samples, end to end."""
    parts = zip(model.coefs_, model.intercepts_, model.means_, strict=True)
    return np.concatenate([np.r_[w[code], b[code] - w[code] @ mean] for w, b, mean in parts])


def cosine(first, second):
    return abs(first @ second) / np.linalg.norm(first) / np.linalg.norm(second)


def test_one_view_twice_gives_the_planes_of_mangasarian_and_wild(classes):
    view, y = classes[0][:, 0], classes[1] % 2
    model = MultiviewProximalSVM(shrinkage=0, ridge=1e-9).fit(np.stack([view, view], axis=1), y)
    rows = np.c_[view, np.ones(300)]
    for code in 0, 1:
        A, B = rows[y == code], rows[y != code]
        expected = eigh(A.T @ A, B.T @ B)[1][:, 0]
        assert cosine(plane(model, code), np.tile(expected, 2)) == pytest.approx(1)


@pytest.mark.parametrize("shrinkage", [0, 1])
def test_two_views_solve_the_block_eigenproblem_of_sun_xie_and_dong(classes, shrinkage):
    """With means for sums, and the views' disagreement taken over all samples."""
    X, y = classes[0][:, :2], classes[1] % 2
    model = MultiviewProximalSVM(agreement=0.6, shrinkage=shrinkage, ridge=2).fit(X, y)
    first, second = views = [np.c_[X[:, v], np.ones(300)] for v in (0, 1)]
    gap = np.c_[first, -second]
    penalties = []
    for covariance in np.cov(X[:, 0].T), np.cov(X[:, 1].T):
        unit = np.linalg.eigvalsh(covariance)[3] * 8 / 300
        penalties += shrinkage * covariance + 2 * unit * np.eye(8), 0

    def squares(rows):
        return block_diag(*(view[rows].T @ view[rows] for view in views)) / rows.sum()

    for code in 0, 1:
        K = squares(y == code) + 0.3 * gap.T @ gap / 300 + block_diag(*penalties)
        expected = eigh(K, squares(y != code))[1][:, 0]
        assert cosine(plane(model, code), expected) == pytest.approx(1)


def test_many_classes_of_two_samples_under_strong_common_variation():
    rng = np.random.default_rng(0)
    y = np.tile(np.arange(30), 6)
    lighting = 3 * rng.normal(size=(180, 2, 4)) @ rng.normal(size=(4, 100))
    X = rng.normal(size=(30, 2, 100))[y] + lighting + rng.normal(size=(180, 2, 100))
    assert MultiviewProximalSVM().fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.9


def test_separates_crossing_lines_which_no_boundary_plane_can():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 3
    angles = y[:, None] * np.pi / 3 + [0, 1]
    along = rng.choice([-1, 1], (600, 1, 1)) * rng.uniform(1, 3, (600, 1, 1))
    X = along * np.stack([np.cos(angles), np.sin(angles)], axis=2) + rng.normal(
        0, 0.05, (600, 2, 2)
    )
    assert MultiviewProximalSVM().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.99
    assert LDA().fit(X[:300], y[:300]).score(X[300:], y[300:]) < 0.6


def test_agreement_draws_the_views_together(classes):
    X, y = classes

    def disagreement(weight):
        model = MultiviewProximalSVM(agreement=weight).fit(X, y)
        heights = np.einsum("nvp,vcp->nvc", X - model.means_, model.coefs_) + model.intercepts_
        return heights.var(axis=1).mean()

    assert disagreement(10) < disagreement(1) < disagreement(0.1)
