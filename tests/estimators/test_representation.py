import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, Ridge
from sklearn.preprocessing import normalize

from facefactor import CRC, ESRC, SRC, NearestNeighbor
from facefactor.datasets import make_faces

RNG = np.random.default_rng(0)
ATOMS, CLASSES = normalize(RNG.normal(size=(60, 40))), np.arange(60) // 3


def residuals(probes, atoms, classes, weights):
    parts = [weights[:, classes == c] @ atoms[classes == c] for c in np.unique(classes)]
    return np.linalg.norm(probes - parts, axis=2).T


def lasso(probes, atoms, alpha):
    """By another solver than the classifiers use."""
    model = Lasso(alpha / atoms.shape[1], fit_intercept=False, tol=1e-10, max_iter=10**6)
    return model.fit(atoms.T, probes.T).coef_


def test_src_recovers_a_planted_mixture_of_one_class_from_more_atoms_than_features():
    weights = np.kron(np.eye(20), [0.7, -0.5, 0.6])
    scores = SRC(1e-4).fit(ATOMS, CLASSES).decision_function(weights @ ATOMS)
    assert_allclose(scores, np.eye(20) - 1, atol=2e-3)


@pytest.mark.parametrize("kind", [SRC, ESRC, CRC])
def test_a_probe_goes_to_the_subspace_that_holds_it_and_not_to_the_nearest_sample(kind):
    probes = np.kron(np.eye(20), [1, -1, -1]) @ ATOMS
    decoys = normalize(probes) + 0.8 * normalize(np.random.default_rng(1).normal(size=(20, 40)))
    X = np.pad(np.r_[ATOMS, decoys], ((0, 0), (0, 20)))
    X[60:, 40:] = 0.3 * np.eye(20)
    y, probes = np.r_[CLASSES, 20 + np.arange(20)], np.pad(probes, ((0, 0), (0, 20)))
    assert NearestNeighbor("cosine").fit(X, y).score(probes, np.arange(20)) < 0.2
    # The variations of an empty generic set leave ESRC the enrolled samples alone.
    options = {"generic": X[:1], "generic_labels": [0]} if kind is ESRC else {}
    assert kind(1e-3, **options).fit(X, y).score(probes, np.arange(20)) >= 0.95


def test_esrc_removes_a_planted_variation_that_misleads_src():
    rng = np.random.default_rng(0)
    faces, lights = normalize(rng.normal(size=(30, 100))), normalize(rng.normal(size=(3, 100)))
    photos = faces[:, None] + 2 * rng.normal(size=(30, 8, 3)) @ lights
    generic, others = photos[:15].reshape(-1, 100), np.arange(15).repeat(8)
    probes, truth = photos[15:, 1:].reshape(-1, 100), np.arange(15).repeat(7)
    model = ESRC(generic=generic, generic_labels=others).fit(photos[15:, 0], range(15))
    assert model.score(probes, truth) > 0.95
    assert SRC().fit(photos[15:, 0], range(15)).score(probes, truth) < 0.7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("each", [2, 4])
def test_the_residuals_are_those_of_the_papers_on_faces(each):
    images, people = make_faces(12, each, shape=(14, 12))
    X = normalize(images.reshape(len(images), -1).astype(float))
    generic, others = X[people >= 6], people[people >= 6]
    known, probes = X[: 6 * each : each], X[1 : 6 * each : each]
    classes = np.arange(6)
    expected = residuals(probes, known, classes, lasso(probes, known, 0.01))
    assert_allclose(-SRC(0.01).fit(known, classes).decision_function(probes), expected, atol=1e-4)

    means = generic.reshape(6, each, -1).mean(axis=1).repeat(each, axis=0)
    differences = normalize(generic - means)
    weights = lasso(probes, np.r_[known, differences], 0.01)
    expected = residuals(probes - weights[:, 6:] @ differences, known, classes, weights[:, :6])
    model = ESRC(0.01, generic=generic, generic_labels=others).fit(known, classes)
    assert_allclose(-model.decision_function(probes), expected, atol=1e-4)


def test_crc_divides_each_residual_by_its_classes_weights():
    probes = normalize(np.random.default_rng(1).normal(size=(5, 40)))
    weights = Ridge(0.1, fit_intercept=False).fit(ATOMS.T, probes.T).coef_
    lengths = np.linalg.norm(weights.reshape(5, 20, 3), axis=2)
    expected = residuals(probes, ATOMS, CLASSES, weights) / lengths
    model = CRC(0.1).fit(ATOMS, CLASSES)
    assert_allclose(model.residuals(probes), expected)
    assert_allclose(model.decision_function(probes), 1 / expected)


def test_with_one_photo_each_and_no_generic_set_esrc_is_src():
    images, people = make_faces(5, 2, shape=(14, 12))
    src, esrc = (kind().fit(images[::2], people[::2]) for kind in (SRC, ESRC))
    assert_allclose(esrc.decision_function(images), src.decision_function(images))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", [SRC, ESRC, CRC])
def test_black_and_repeated_samples_give_finite_scores(kind):
    X = np.r_[ATOMS[:6], ATOMS[:1], np.zeros((1, 40))]
    model = kind().fit(X, [0, 0, 1, 1, 2, 2, 0, 3])
    assert np.isfinite(model.decision_function(X)).all()
    assert model.predict(X[:6]).tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SRC(0), "above 0"),
        (ESRC(generic=ATOMS), "both generic and generic_labels"),
        (ESRC(generic=ATOMS[:, :9], generic_labels=CLASSES), "9 features"),
        (ESRC(generic=ATOMS, generic_labels=CLASSES[:9]), "one label for each of 60"),
    ],
)
def test_wrong_parameters_say_why(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(ATOMS, CLASSES)
