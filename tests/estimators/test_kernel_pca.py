import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn import decomposition
from sklearn.datasets import make_circles
from sklearn.kernel_approximation import Nystroem

from facefactor import KernelPCA
from facefactor.datasets import make_faces

KERNELS = ["rbf", "poly", "cosine", "linear"]
KNOWN, NEW = np.split(np.random.default_rng(0).normal(1, 1, (70, 12)), [60])


@pytest.mark.parametrize("kernel", KERNELS)
def test_agrees_with_scikit_learn(kernel):
    ours = KernelPCA(6, kernel=kernel, gamma=0.05)
    theirs = decomposition.KernelPCA(6, kernel=kernel, gamma=0.05, eigen_solver="dense")
    assert_allclose(ours.fit_transform(KNOWN), theirs.fit_transform(KNOWN), atol=1e-10)
    assert_allclose(ours.transform(NEW), theirs.transform(NEW), atol=1e-10)
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_)


def test_default_width_keeps_unseen_faces_apart_in_any_units():
    known, new = np.split(make_faces(20, 1, shape=(56, 46))[0], 2)
    model = KernelPCA(5).fit(known)
    assert pdist(model.transform(new)).min() > 0.01
    assert_allclose(1 / model.gamma_, pdist(known.reshape(10, -1), "sqeuclidean").mean(), rtol=0.11)
    assert_allclose(model.transform(new), KernelPCA(5).fit(known / 255).transform(new / 255))


@pytest.mark.parametrize("kernel", KERNELS)
def test_nystroem_approaches_the_exact_scores(kernel):
    X = make_circles(300, factor=0.3, noise=0.05, random_state=0)[0] * [1, 0.7]
    exact = KernelPCA(2, kernel=kernel, gamma=1).fit(X)
    sketch = KernelPCA(2, kernel=kernel, gamma=1, n_landmarks=60)
    assert_allclose(sketch.fit_transform(X), exact.transform(X), atol=1e-3)
    assert_allclose(sketch.transform(X * 0.9), exact.transform(X * 0.9), atol=1e-3)
    assert_allclose(sketch.eigenvalues_, exact.eigenvalues_, rtol=1e-4)
    assert len(sketch.landmarks_) == 60


@pytest.mark.parametrize(("dtype", "error"), [("u1", 1e-7), ("f8", 1e-7), ("f4", 1e-3)])
@pytest.mark.parametrize("landmarks", [50, 600])
def test_nystroem_agrees_with_scikit_learns_features_then_pca(dtype, error, landmarks):
    X = make_faces(70, 10, shape=(14, 12))[0].reshape(700, -1)
    X = X if dtype == "u1" else (X / 255).astype(dtype)
    ours = KernelPCA(4, n_landmarks=landmarks).fit(X)
    features = Nystroem(gamma=ours.gamma_, n_components=landmarks, random_state=0)
    theirs = decomposition.PCA(4, svd_solver="full").fit_transform(features.fit_transform(X * 1.0))
    assert_allclose(abs(ours.transform(X)), abs(theirs), atol=error)


@pytest.mark.parametrize("kernel", KERNELS)
def test_identical_samples_score_zero_through_landmarks(kernel):
    scores = KernelPCA(2, kernel=kernel, n_landmarks=4).fit_transform(np.full((9, 3), 0.1))
    assert_allclose(scores, 0, atol=1e-12)


@pytest.mark.parametrize("n_landmarks", [None, 30])
def test_stops_at_the_rank(n_landmarks):
    assert KernelPCA(kernel="linear", n_landmarks=n_landmarks).fit(KNOWN).n_components_ == 12
    scores = KernelPCA(14, kernel="linear", n_landmarks=n_landmarks).fit(KNOWN).transform(NEW)
    assert not scores[:, 12:].any()


def test_keeps_its_own_copy_of_the_samples():
    X = KNOWN.copy()
    model = KernelPCA(3).fit(X)
    X[:] = 0
    assert_allclose(model.transform(NEW), KernelPCA(3).fit(KNOWN).transform(NEW))


@pytest.mark.parametrize(
    "bad", [{"kernel": "gauss"}, {"gamma": 0}, {"n_components": 61}, {"n_landmarks": 0.5}]
)
def test_says_what_it_expected(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))}=.*expected"):
        KernelPCA(**bad).fit(KNOWN)
