import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

from facefactor import NearestNeighbor

DEFINITIONS = {
    "euclidean": lambda a, b: ((a - b) ** 2).sum(),
    "cosine": lambda a, b: 1 - (a * b).sum() / norm(a) / norm(b),
    "yang": lambda a, b: norm(a - b, axis=0).sum(),
    "assembled": lambda a, b: np.sqrt(norm(a - b, axis=0)).sum() ** 2,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", DEFINITIONS)
def test_distances_follow_their_definitions(metric):
    known, probes = np.random.default_rng(0).normal(size=(2, 30, 7, 3))
    names = np.array([f"p{number}" for number in range(30)])
    every = np.array([[DEFINITIONS[metric](a, b) for b in known] for a in probes])
    model = NearestNeighbor(metric).fit(known, names)
    assert_allclose(model.kneighbors(probes, 4)[0], np.sort(every)[:, :4])
    assert_array_equal(model.predict(probes.reshape(30, -1)), names[every.argmin(axis=1)])


def test_a_zero_vector_is_no_nearer_by_cosine_than_a_right_angle():
    model = NearestNeighbor("cosine").fit([[0, 0], [1, 3]], ["zero", "slanted"])
    assert model.predict([[1, 0]]) == ["slanted"]


def test_column_distances_need_the_columns():
    with pytest.raises(ValueError, match="image_shape"):
        NearestNeighbor("yang").fit(np.eye(4), range(4))
