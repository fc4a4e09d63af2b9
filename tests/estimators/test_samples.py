"""What every estimator does with samples, and what one step of a pipeline hands to the next."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone, is_classifier, is_clusterer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import facefactor as ff
from facefactor.datasets import make_faces

SHAPE = 28, 23
FILTERS = [ff.ProjectionCombined, ff.SVDPerturbation, ff.Registration, ff.LightingNormalizer]
MATRIX_MODELS = [ff.FactorAnalysis2D, ff.PCA2D, ff.LDA2D]
EXPORTS = [getattr(ff, name) for name in ff.__all__]
ESTIMATORS = [cls for cls in EXPORTS if isinstance(cls, type) and issubclass(cls, BaseEstimator)]
faces, people = make_faces(6, 3, shape=SHAPE, light=0.1, pose=0.1, occlusion=0)


def samples_for(estimator):
    small = faces[:, 6:22:2, 5:17:2].astype(float)
    return np.stack([small, small**0.5], axis=1) if hasattr(estimator, "view_sizes") else small


def outcome(estimator, X):
    model = clone(estimator).fit(X, people)
    if is_clusterer(model):
        return model.labels_
    return model.predict(X) if is_classifier(model) else model.transform(X)


@pytest.mark.parametrize("first", FILTERS)
@pytest.mark.parametrize("second", MATRIX_MODELS)
def test_a_pipeline_keeps_the_shape_of_the_images(first, second):
    filtered = np.asarray(first().fit_transform(faces)).reshape(faces.shape)
    pipeline = make_pipeline(first(), second(2), ff.NearestNeighbor()).fit(faces, people)
    assert_allclose(pipeline[:2].transform(faces), second(2).fit_transform(filtered, people))
    assert pipeline[1].image_shape_ == SHAPE


def test_the_shape_survives_two_filters_and_a_cache(tmp_path):
    for _ in range(2):
        steps = (
            ff.LightingNormalizer(),
            ff.SVDPerturbation(),
            ff.PCA2D(3),
            ff.NearestNeighbor("yang"),
        )
        pipeline = make_pipeline(*steps, memory=str(tmp_path)).fit(faces, people)
        assert pipeline[-1].image_shape_ == (28, 3)


@pytest.mark.parametrize("step", FILTERS + MATRIX_MODELS)
def test_any_classifier_can_follow(step):
    for classifier in SVC(), LogisticRegression(max_iter=999), RandomForestClassifier(10):
        assert make_pipeline(step(), classifier).fit(faces, people).score(faces, people) > 0.5


def test_flat_images_behave_as_an_array():
    table = ff.ProjectionCombined().fit_transform(faces)
    for same in table[::2], table[[3, 1]], table / 255, pickle.loads(pickle.dumps(table)):
        assert same.image_shape == SHAPE
    assert table[:, :9].image_shape is None
    assert type(table.mean()) is np.float64
    assert type(table @ table.T) is np.ndarray
    assert_array_equal(pickle.loads(pickle.dumps(table.T)), table.T)


@pytest.mark.parametrize(
    "estimator", [cls for cls in ESTIMATORS if not hasattr(cls(), "view_sizes")]
)
@pytest.mark.parametrize("container", [list, lambda images: np.array(images, dtype=object)])
def test_mixed_sizes_are_named(estimator, container):
    images = container([faces[0], faces[1], faces[2, 1:]])
    with pytest.raises(ValueError, match=r"image 2 has shape \(27, 23\).*\(28, 23\)"):
        estimator().fit(images, [0, 1, 2])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("estimator", [cls() for cls in ESTIMATORS], ids=repr)
@pytest.mark.parametrize("scale", [1e-25, 1e6, 1e17, 1e35])
def test_extreme_float32_gives_the_answer_of_float64(estimator, scale):
    X = (samples_for(estimator) * scale).astype(np.float32)
    expected, found = outcome(estimator, X.astype(float)), outcome(estimator, X)
    assert np.isfinite(found).all()
    assert_allclose(found, expected, atol=0.01 * np.abs(expected).max())


@pytest.mark.parametrize("estimator", [cls() for cls in ESTIMATORS], ids=repr)
def test_values_too_large_for_float64_are_refused(estimator):
    with pytest.raises(ValueError, match="Scale the data down"):
        estimator.fit(samples_for(estimator) * 1e160, people)
