import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from facefactor import Index

KINDS = {
    "random": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(0, 2, shape),
    "all alike": lambda rng, shape: np.ones(shape),
    "far from zero": lambda rng, shape: (1e4 + rng.normal(size=shape) / 100).astype("f4"),
    "far clusters": lambda rng, shape: rng.choice([0, 1e9], (shape[0], 1)) + rng.normal(size=shape),
    "few directions": lambda rng, shape: rng.normal(size=shape) * 0.6 ** np.arange(shape[1]),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-60,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e60,
    "huge singles": lambda rng, shape: (rng.normal(size=shape) * 1e17).astype("f4"),
    "tiny singles": lambda rng, shape: (rng.normal(size=shape) * 1e-17).astype("f4"),
    "off centre": lambda rng, shape: (100 + rng.normal(size=shape)).astype("f4"),
    "bytes": lambda rng, shape: rng.integers(0, 256, shape, dtype="u1"),
}


def assert_brute_force(vectors, queries, k):
    every = cdist(queries.astype(float), vectors.astype(float), "sqeuclidean")
    distances, indices = Index(vectors).search(queries, k)
    assert_array_equal(indices, np.argsort(every, kind="stable")[:, :k])
    assert_allclose(distances, np.take_along_axis(every, indices, 1), rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "width", "k"), [(1, 3, 1), (40, 300, 40), (5000, 24, 7)])
def test_equals_brute_force(kind, count, width, k):
    rng = np.random.default_rng(count)
    vectors = KINDS[kind](rng, (count, width))
    vectors[-1] = vectors[0]
    assert_brute_force(vectors, np.vstack([KINDS[kind](rng, (270, width)), vectors[:3]]), k)


def test_a_query_far_outside_the_data():
    rng = np.random.default_rng(0)
    assert_brute_force(rng.normal(size=(50, 4)), rng.normal(size=(3, 4)) * 1e11, 2)


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
def test_vectors_with_no_leading_directions_are_never_copied(dtype):
    vectors = np.random.default_rng(0).integers(256, size=(40_000, 512), dtype="u1").astype(dtype)
    tracemalloc.start()
    index = Index(vectors)
    held = tracemalloc.get_traced_memory()[0]
    found = index.search(vectors[-2:], 1)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.ravel().tolist() == [39_998, 39_999]
    assert held < vectors.size / 20
    assert peak < vectors.size * 2


def test_memory_stays_bounded():
    rng = np.random.default_rng(0)
    index, queries = Index(rng.normal(size=(60_000, 4))), rng.normal(size=(2000, 4))
    tracemalloc.start()
    index.search(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000 * 2000 * 4 / 8


def test_no_queries_and_float32():
    distances, indices = Index(np.eye(3, dtype="f4")).search(np.empty((0, 3), "f4"), 2)
    assert (distances.shape, indices.shape, distances.dtype) == ((0, 2), (0, 2), "f4")


@pytest.mark.parametrize(
    ("queries", "k", "message"),
    [
        ([[1, 2]], 1, r"shape \(n, 3\)"),
        ([1, 2, 3], 1, r"shape \(n, d\)"),
        ([[1, 2, np.nan]], 1, "finite"),
        ([[1, 2, 3]], 4, "k from 1 to 3"),
    ],
)
def test_says_what_it_expected(queries, k, message):
    with pytest.raises(ValueError, match=message):
        Index(np.eye(3)).search(queries, k)
