import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from facefactor import PCA, NearestNeighbor
from facefactor.datasets import make_faces


def table(n, width):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, width)) * 0.98 ** np.arange(width) + rng.normal(size=width)


@pytest.mark.parametrize("shape", [(30, 200), (200, 30), (30, 30), (220, 300)])
@pytest.mark.parametrize("count", [3, 20, 0.9])
@pytest.mark.parametrize("whiten", [False, True])
def test_agrees_with_scikit_learn(shape, count, whiten):
    X = table(*shape)
    ours = PCA(count, whiten=whiten).fit(X)
    theirs = decomposition.PCA(count, whiten=whiten, svd_solver="full").fit(X)
    for name in "components_", "mean_", "explained_variance_", "explained_variance_ratio_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)
    scores = ours.transform(X + 1)
    assert_allclose(scores, theirs.transform(X + 1), atol=1e-9)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-9)


@pytest.mark.parametrize(
    ("dtype", "error"), [("uint8", 1e-12), ("int64", 1e-12), ("float32", 1e-4)]
)
def test_pixel_types_agree(dtype, error):
    faces = make_faces(6, 4, shape=(56, 46))[0]
    truth = decomposition.PCA(8, svd_solver="full").fit(faces.reshape(24, -1) * 1.0)
    assert_allclose(PCA(8).fit(faces.astype(dtype)).components_, truth.components_, atol=error)


def test_follows_the_papers_steps():
    X = table(40, 6)
    normalised = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    axes = np.linalg.svd(normalised.T @ normalised / len(X)).U[:, :3]
    pca = PCA(3, standardize=True).fit(X)
    assert_allclose(abs(pca.transform(X)), abs(normalised @ axes))
    rebuilt = normalised @ axes @ axes.T * X.std(axis=0, ddof=1) + X.mean(axis=0)
    assert_allclose(pca.inverse_transform(pca.transform(X)), rebuilt)


def test_standardising_survives_constant_pixels():
    stack = table(10, 48).reshape(10, 8, 6)
    stack[:, 0], stack[:, 1] = 0, 0.1
    pca = PCA(standardize=True).fit(stack)
    assert_allclose(pca.components_[:, :12], 0, atol=1e-12)
    assert_allclose(pca.inverse_transform(pca.transform(stack)), stack, atol=1e-10)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_whitening_stops_at_the_rank(dtype):
    faces = make_faces(30, 1, shape=(56, 46))[0].astype(dtype)
    pca = PCA(20, whiten=True).fit(faces[:20])
    assert_allclose(pca.transform(faces[:20]).std(axis=0, ddof=1), [1] * 19 + [0], atol=1e-3)
    assert abs(pca.transform(faces[20:])).max() < 20
    assert PCA().fit(np.r_[faces[:20], faces[:20]]).n_components_ == 19


@pytest.mark.parametrize("shape", [(7, 30), (30, 7)])
@pytest.mark.parametrize("count", [None, 2, 0.5])
def test_identical_samples_score_zero(shape, count):
    assert not PCA(count, whiten=True).fit(np.full(shape, 0.1)).transform(np.ones(shape)).any()


def test_repeatable_with_a_fixed_sign():
    X = table(220, 300)
    axes = PCA(10).fit(X).components_
    assert_array_equal(axes, PCA(10).fit(X).components_)
    assert_allclose(axes, PCA(10).fit(-X[::-1]).components_, atol=1e-10)
    assert_array_equal(axes.max(axis=1), abs(axes).max(axis=1))


@pytest.mark.parametrize("shape", [(20, 50), (50, 20)])
def test_a_large_mean_costs_no_accuracy(shape):
    X = table(*shape)
    assert_allclose(PCA(5).fit(X + 1e8).components_, PCA(5).fit(X).components_, atol=1e-6)


def test_float32_keeps_a_column_in_small_units():
    assert PCA().fit((table(100, 3) * [1e4, 1, 0.1]).astype(np.float32)).n_components_ == 3


def test_needs_less_memory_than_the_data():
    X = table(50, 20_000)
    tracemalloc.start()
    PCA(5).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


@pytest.mark.parametrize("count", [0, 7, 1.0, -0.5, True, "all"])
def test_says_how_many_components_it_expected(count):
    with pytest.raises(ValueError, match="expected a count from 1 to 6"):
        PCA(count).fit(table(10, 6))


def test_grid_search_on_a_stack():
    faces, people = make_faces(5, 6, shape=(28, 23), light=0.2, pose=0.2, occlusion=0)
    search = GridSearchCV(make_pipeline(PCA(), NearestNeighbor()), {"pca__n_components": [1, 10]})
    assert search.fit(faces, people).best_params_ == {"pca__n_components": 10}
