import numpy as np

from facefactor import LDA, MultiviewProximalSVM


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
