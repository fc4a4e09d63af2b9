import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh, subspace_angles
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

from facefactor import LDA, LDA2D, PCA
from facefactor.datasets import make_faces


def scatters(stack, y):
    """Between and within classes, by the textbook."""
    means = np.array([stack[y == label].mean(axis=0) for label in y])
    parts = means - stack.mean(axis=0), stack - means
    return [np.einsum("nij,nik->jk", part, part) for part in parts]


@pytest.mark.parametrize("axes", [12, 500])
def test_fisherfaces_are_lda_after_pca(axes):
    faces, people = make_faces(6, 5, shape=(14, 12))
    scores = PCA(min(axes, 29)).fit_transform(faces)
    ours = LDA(pca_components=axes).fit_transform(faces, people)
    assert_allclose(abs(ours), abs(LDA().fit_transform(scores, people)), atol=1e-5)


def test_without_a_ridge_agrees_with_scikit_learn():
    X, y = load_wine(return_X_y=True)
    ours, theirs = LDA(ridge=0).fit(X, y), LinearDiscriminantAnalysis().fit(X, y)
    scores, truth = abs(ours.transform(X)), abs(theirs.transform(X))
    assert_allclose(scores, truth * scores.max() / truth.max(), atol=1e-7)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.01)


@pytest.mark.parametrize("classes", [2, 3])
def test_decision_function_gives_the_log_odds(classes):
    X, y = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) % classes
    model = LDA().fit(X, y)
    logs, scores = np.log(model.predict_proba(X)), model.decision_function(X)
    odds = scores if classes == 2 else scores[:, 1] - scores[:, 0]
    assert_allclose(odds, logs[:, 1] - logs[:, 0])


def test_2d_takes_the_channels_of_colour_images_as_more_rows():
    stack, y = np.random.default_rng(0).normal(size=(12, 5, 4, 3)), np.arange(12) % 3
    tall = np.concatenate(np.moveaxis(stack, -1, 0), axis=1)
    assert_allclose(LDA2D(2).fit(stack, y).components_, LDA2D(2).fit(tall, y).components_)


def test_the_default_ridge_spares_features_in_small_units():
    assert cross_val_score(LDA(), *load_wine(return_X_y=True)).mean() > 0.95


def test_solves_the_regularised_problem_with_more_features_than_samples():
    X, y = np.random.default_rng(0).normal(size=(14, 40)), np.arange(14) % 4
    between, within = scatters(X[:, None], y)
    ridge = np.median(np.linalg.svdvals(X - X.mean(axis=0))[:13] ** 2) * 13 / 14
    values, vectors = eigh(between, within + 2 * ridge * np.eye(40))
    model = LDA(ridge=2).fit(X, y)
    assert_allclose(model.separations_, values[:-4:-1])
    assert_allclose(abs(model.components_), abs(vectors.T[:-4:-1]) * np.sqrt(14 - 4), atol=1e-10)


@pytest.mark.parametrize("shape", [(5, 7), (2, 6)])
def test_two_dimensional_form_solves_its_eigenproblem(shape):
    stack, y = np.random.default_rng(0).normal(size=(20, *shape)), np.arange(20) % 3
    values, vectors = eigh(*scatters(stack, y))
    model = LDA2D(2, ridge=0).fit(stack, y)
    assert_allclose(model.separations_, values[:-3:-1])
    assert subspace_angles(model.components_.T, vectors[:, -2:]).max() < 1e-8
    expected = (stack - stack.mean(axis=0)) @ model.components_.T
    assert_allclose(model.transform(stack), expected.reshape(20, -1))


@pytest.mark.parametrize("kind", [LDA, LDA2D])
def test_a_lone_photo_is_paired_with_three_terms_of_its_svd(kind):
    faces, people = make_faces(6, 1, shape=(28, 23))
    left, values, right = np.linalg.svd(faces, full_matrices=False)
    smooth = left[..., :3] * values[:, None, :3] @ right[:, :3]
    paired = kind(4).fit(np.r_[faces, smooth], np.r_[people, people])
    assert_allclose(kind(4).fit(faces, people).components_, paired.components_, atol=1e-9)
    flat = kind(4, image_shape=(28, 23)).fit(faces.reshape(6, -1), people)
    assert_allclose(flat.components_, paired.components_, atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_one_photo_each_is_not_pca_in_disguise():
    faces, people = make_faces(25, 1, shape=(28, 23))
    names = np.char.add("person ", people.astype(str))
    model = LDA().fit(faces, names)
    assert subspace_angles(model.components_.T, PCA().fit(faces).components_.T).max() > 0.3
    assert (model.predict(faces) == names).all()


@pytest.mark.filterwarnings("ignore:Expected a stack or image_shape")
@pytest.mark.parametrize("kind", [LDA, LDA2D])
def test_errors_say_what_was_expected(kind):
    X = np.random.default_rng(0).normal(size=(6, 4))
    with pytest.raises(ValueError, match="Expected a stack"):
        kind().fit(X, range(6))
    with pytest.raises(ValueError, match="at least 2 classes"):
        kind().fit(X, [0] * 6)
    with pytest.raises(ValueError, match="one label for each of 6"):
        kind().fit(X, [0, 1])
    with pytest.raises(ValueError, match="expected a count"):
        kind(5).fit(X, [0, 1] * 3)
    with pytest.raises(ValueError, match="samples that differ"):
        kind().fit(X * 0, [0, 1] * 3)


@pytest.mark.parametrize("ridge", [0, 1])
def test_2d_takes_no_float32_rounding_for_a_direction(ridge):
    rng, people = np.random.default_rng(0), np.arange(60) % 6
    images = (rng.normal(size=(6, 8, 4))[people] + rng.normal(size=(60, 8, 4))) @ rng.random(
        (4, 20)
    )
    single, double = (LDA2D(ridge=ridge).fit(images.astype(kind), people) for kind in ("f4", "f8"))
    assert single.n_components_ == double.n_components_ == 4
    assert_allclose(single.separations_, double.separations_, rtol=1e-3)


@pytest.mark.parametrize("shape", [(6, 5, 4), (30, 2, 2)])
def test_identical_samples_are_refused(shape):
    with pytest.raises(ValueError, match="all are the same"):
        LDA().fit(np.ones(shape), np.arange(shape[0]) % 2)
