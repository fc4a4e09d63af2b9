import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh, null_space
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import KernelCenterer

from facefactor import LDA, KernelFisher
from facefactor.datasets import make_faces


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_solves_the_generalised_eigenproblem(kernel):
    (X, new), y = np.random.default_rng(0).normal(size=(2, 20, 6)), np.arange(20) % 4
    known, asked = (pairwise_kernels(rows, X, kernel, gamma=0.1) for rows in (X, new))
    centre = KernelCenterer().fit(known).transform
    K, M = centre(known), (y[:, None] == y) / 5
    ridge = 2 * np.median(np.linalg.eigvalsh(K)[1:]) * 19 / 20
    free = null_space(np.ones((1, 20)))  # Adding a constant to the mixtures changes nothing.
    between, within = K @ M @ K, K @ (np.eye(20) - M) @ K + ridge * K
    values, vectors = eigh(free.T @ between @ free, free.T @ within @ free)

    model = KernelFisher(kernel=kernel, gamma=0.1, ridge=2).fit(X, y)
    assert_allclose(model.separations_, values[:-4:-1])
    expected = centre(asked) @ free @ vectors[:, :-4:-1] * np.sqrt(20 - 4)
    assert_allclose(abs(model.transform(new)), abs(expected), atol=1e-9)


@pytest.mark.parametrize("photos", [1, 3])
def test_with_a_linear_kernel_it_is_lda(photos):
    faces, people = make_faces(8, photos, shape=(28, 23))
    models = KernelFisher(kernel="linear"), LDA()
    ours, theirs = (abs(model.fit(faces, people).transform(faces[:, ::-1])) for model in models)
    assert_allclose(ours, theirs, atol=1e-7)


@pytest.mark.parametrize("n_landmarks", [None, 40])
def test_separates_rings_that_no_line_can(n_landmarks):
    X, y = make_circles(300, factor=0.4, noise=0.05, random_state=0)
    assert LDA().fit(X[:200], y[:200]).score(X[200:], y[200:]) < 0.7
    model = KernelFisher(n_landmarks=n_landmarks).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) == 1


def test_finds_more_directions_than_there_are_features():
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 5
    scores = KernelFisher().fit_transform(X, y)
    assert np.linalg.matrix_rank(scores) == 4
    assert_allclose(KernelFisher(2).fit_transform(X, y), scores[:, :2], atol=1e-7)


def test_identical_samples_are_refused():
    with pytest.raises(ValueError, match="samples that differ"):
        KernelFisher().fit(np.ones((6, 3)), [0, 1] * 3)
