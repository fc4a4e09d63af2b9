import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from facefactor import PCA, PCA2D, NearestNeighbor, ProjectionCombined, SVDPerturbation
from facefactor.datasets import make_faces

FILTERS = [ProjectionCombined(), ProjectionCombined(beta=1.5), SVDPerturbation()]


def test_projections_of_a_diagonal():
    image = np.array([[[1, 0], [0, 0.5]]])
    first = np.array([[4, 2], [2, 1]]) / 6
    second = np.array([[16, 4], [4, 1]]) / 20
    expected = (image + 0.25 * first) / 1.25, (image + 0.25 * first + 1.5 * second) / 2.75
    for model, truth in zip(FILTERS, expected, strict=False):
        assert_allclose(model.fit_transform(image), truth.reshape(1, 4))


def test_perturbation_raises_the_singular_values():
    image = np.array([[[0, 1, 0], [0.5, 0, 0]]])
    assert_allclose(SVDPerturbation(1, 2).fit_transform(image), [[0, 1, 0, 0.375, 0, 0]])


@pytest.mark.parametrize("model", FILTERS)
def test_units_do_not_matter_and_black_stays_black(model):
    faces = make_faces(3, 1, shape=(28, 23))[0]
    faces[0] = 0
    result = model.fit_transform(faces)
    assert not result[0].any()
    assert_allclose(result / 255, model.transform(faces / 255), atol=1e-12)


@pytest.mark.parametrize("model", FILTERS)
@pytest.mark.parametrize("reducer", [PCA(), PCA2D(3)])
def test_composes_with_either_pca(model, reducer):
    faces, people = make_faces(5, 3, shape=(28, 23), light=0.1, pose=0.1, occlusion=0)
    pipeline = make_pipeline(model, reducer, NearestNeighbor()).fit(faces[::3], people[::3])
    assert pipeline.score(faces, people) > 0.9


def test_warns_that_a_table_has_no_image_structure():
    with pytest.warns(UserWarning, match="image_shape"):
        ProjectionCombined().fit(np.ones((3, 12)))
