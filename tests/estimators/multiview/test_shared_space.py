import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, eigh, subspace_angles
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

from facefactor import PCA, MultiviewCCA, MultiviewLDA, NearestNeighbor, ViewTranslator
from facefactor.datasets import load_images


def related(n, widths, noise=1.0):
    """Views of three shared causes."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(n, 3))
    return [causes @ rng.normal(size=(3, p)) + rng.normal(5, noise, (n, p)) for p in widths]


@pytest.mark.parametrize("widths", [[7, 5], [5, 7]])
def test_correlations_are_the_cosines_of_the_principal_angles(widths):
    views = related(100, widths)
    model = MultiviewCCA(5, view_sizes=widths, ridge=0).fit(np.hstack(views))
    cosines = np.cos(subspace_angles(*(view - view.mean(axis=0) for view in views)))[::-1]
    assert_allclose(model.correlations_, cosines)
    expected = np.eye(10) + np.diag(cosines, 5) + np.diag(cosines, -5)
    assert_allclose(np.cov(model.transform(np.hstack(views)).T), expected, atol=1e-10)
    assert model.score(np.hstack(views)) == pytest.approx(cosines.mean())


@pytest.mark.parametrize("widths", [[7, 5], [7, 5, 9]])
def test_agrees_with_cca_zoo(widths):
    views = related(100, widths)
    theirs = pytest.importorskip("cca_zoo.linear").MCCA(3).fit(views).transform(views)
    ours = MultiviewCCA(3, view_sizes=widths, ridge=0).fit_transform(np.hstack(views))
    assert_allclose(abs(ours), abs(np.hstack(theirs)), atol=1e-8)


@pytest.mark.parametrize("ridge", [0, 1])
@pytest.mark.parametrize("widths", [[7, 5], [7, 5, 9]])
def test_tall_and_wide_tables_give_one_answer(widths, ridge):
    views = related(60, widths)
    padded = [*views[:-1], np.pad(views[-1], ((0, 0), (0, 100)), constant_values=0.1)]
    tall, wide = (
        MultiviewCCA(3, view_sizes=[len(view.T) for view in each], ridge=ridge).fit_transform(
            np.hstack(each)
        )
        for each in (views, padded)
    )
    assert_allclose(tall, wide, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_repeated_and_constant_features_and_their_units_change_no_correlation(dtype):
    first, second = related(100, [7, 5])
    plain = MultiviewCCA(5, view_sizes=[7, 5], ridge=0).fit(np.c_[first, second])
    more = np.c_[first * 10.0 ** np.arange(-3, 4), first.sum(axis=1) + 50, np.full(100, 1e6 / 3)]
    model = MultiviewCCA(5, view_sizes=[9, 5], ridge=0).fit(np.c_[more, second].astype(dtype))
    assert_allclose(model.correlations_, plain.correlations_, atol=1e-5)


def test_noise_does_not_correlate_perfectly_with_a_ridge():
    noise = np.random.default_rng(0).normal(size=(40, 2, 200))
    assert_allclose(MultiviewCCA(5, ridge=0).fit(noise).correlations_, 1)
    correlations = MultiviewCCA(5, ridge=1).fit(noise).correlations_
    assert correlations[0] < 0.7
    assert (np.diff(correlations) < 0).all()
    assert abs(cross_val_score(MultiviewCCA(5), noise).mean()) < 0.2
    signal = np.stack(related(40, [200, 200]), axis=1)
    assert cross_val_score(MultiviewCCA(3), signal).mean() > 0.9


def test_discriminant_analysis_is_lda_on_the_pooled_views(classes):
    X, y = classes
    pooled = block_diag(*(X - X.mean(axis=0)).swapaxes(0, 1))
    theirs = abs(LinearDiscriminantAnalysis().fit_transform(pooled, np.tile(y, 3)))
    ours = abs(np.vstack(np.split(MultiviewLDA(ridge=0).fit_transform(X, y), 3, axis=1)))
    assert_allclose(ours, theirs * ours.max() / theirs.max(), atol=1e-8)


def test_discriminant_analysis_solves_kans_eigenproblem(classes):
    """Kan et al. (2012) give the within-class blocks Sⱼᵣ and the between-class blocks Dⱼᵣ."""
    X, y = classes[0][:97], classes[1][:97]
    X = X - X.mean(axis=0)
    sums = np.array([X[y == label].sum(axis=0).ravel() for label in range(4)])
    shared = sums.T / (3 * np.bincount(y)) @ sums
    S = block_diag(*(view.T @ view for view in X.swapaxes(0, 1))) - shared
    D = shared - np.outer(sums.sum(axis=0), sums.sum(axis=0)) / (3 * len(y))
    ratios, vectors = eigh(D, S)
    model = MultiviewLDA(ridge=0).fit(X, y)
    assert_allclose(model.separations_, ratios[:-4:-1])
    assert_allclose(subspace_angles(np.hstack(model.components_).T, vectors[:, -3:]), 0, atol=1e-7)


@pytest.mark.parametrize("kind", [MultiviewCCA, MultiviewLDA])
@pytest.mark.parametrize("causes", [4, 20])
def test_defaults_match_new_people_nearly_as_well_as_any_setting(kind, causes):
    rng = np.random.default_rng(0)
    people = np.arange(400) // 2
    latent = rng.normal(size=(200, causes))[people] + rng.normal(0, 0.2, (400, causes))
    noise = rng.normal(size=(400, 2, 80)) * 8 / np.sqrt(np.arange(1, 81))
    X = np.einsum("nc,vcp->nvp", latent, rng.normal(size=(2, causes, 80))) + noise

    def matched(model):
        model.fit(X[:80], people[:80])
        gallery = NearestNeighbor().fit(model.transform_view(X[80::2, 0], 0), people[80::2])
        return gallery.score(model.transform_view(X[81::2, 1], 1), people[81::2])

    best = max(matched(kind(k, ridge=r)) for k in (2, 4, 20, 39) for r in (0.1, 1, 10, 100))
    assert matched(kind()) > best - 0.1
    assert matched(kind()) > matched(kind(2, ridge=1)) + 0.15


@pytest.mark.parametrize("labelled", [False, True])
def test_ccas_ridge_is_chosen_to_tell_people_apart_and_not_samples(labelled):
    """The views share a strong light, which tells samples apart best, and a faint face."""
    rng, people = np.random.default_rng(0), np.arange(480) // 8
    latent = np.c_[rng.normal(0, 6, (480, 12)), rng.normal(size=(60, 10))[people]]
    X = np.einsum("nc,vcp->nvp", latent, rng.normal(size=(2, 22, 300)))
    X += rng.normal(0, 6, X.shape)

    def identified(model):
        scores = model.fit(X[:320], people[:320] if labelled else None).transform(X[320:])
        gallery = NearestNeighbor().fit(scores[::8], people[320::8])
        return gallery.score(scores[1::2], people[321::2])

    rates = [identified(MultiviewCCA(ridge=ridge)) for ridge in (0.1, 1, 10, 100, 1000)]
    assert identified(MultiviewCCA()) > max(rates) - 0.05 > rates[-1] + 0.1


def test_each_task_gets_the_ridge_that_suits_it(data):
    faces = load_images(data / "yaleb", shape=(32, 28))
    people = [faces.images[faces.labels == name][:58:3] for name in np.unique(faces.labels)[:19]]
    X = np.stack(np.split(np.concatenate(people), 2, axis=1), axis=1).astype(float)
    ridges = [MultiviewCCA(task=task).fit(X).ridge_ for task in ("all-views", "cross-view")]
    assert ridges[0] < ridges[1]


def test_an_unknown_task_is_refused():
    with pytest.raises(ValueError, match="a task in"):
        MultiviewCCA(task="any").fit(np.stack(related(20, [4, 4]), axis=1))


def test_a_few_large_classes_get_a_ridge_that_suits_those_classes():
    digits = load_digits()
    X, y = digits.data.reshape(-1, 2, 32), digits.target

    def matched(model):
        tops = model.fit(X[:400], y[:400]).transform_view(X[:400, 0], 0)
        return NearestNeighbor().fit(tops, y[:400]).score(model.transform_view(X[:, 1], 1), y)

    assert (
        matched(MultiviewLDA()) > max(matched(MultiviewLDA(ridge=r)) for r in (0.1, 3, 99)) - 0.03
    )


def test_by_default_cca_weights_components_by_squared_correlation():
    X = np.stack(related(200, [6, 6]), axis=1)
    weighted, plain = MultiviewCCA(ridge=0).fit(X), MultiviewCCA(6, ridge=0).fit(X)
    weights = (plain.correlations_ / plain.correlations_[0]) ** 2
    expected = (plain.transform_view(X[:, 0], 0) * weights)[:, weights > 0.01]
    assert 3 <= weighted.n_components_ < 6
    assert_allclose(weighted.transform_view(X[:, 0], 0), expected)


@pytest.mark.parametrize("kind", [MultiviewCCA, MultiviewLDA])
def test_matches_unseen_people_across_views(kind):
    known, new = np.split(np.stack(related(70, [100, 100], noise=0.3), axis=1), [50])

    def matched(gallery, probes):
        return NearestNeighbor().fit(gallery, range(20)).score(probes, range(20))

    model, pca = kind(3).fit(known, range(50)), PCA(6).fit(known.reshape(100, 100))
    assert matched(model.transform_view(new[:, 0], 0), model.transform_view(new[:, 1], 1)) > 0.9
    assert matched(pca.transform(new[:, 0]), pca.transform(new[:, 1])) < 0.3


def test_translation_without_a_ridge_is_least_squares():
    first, target, last = related(60, [4, 5, 6])
    model = ViewTranslator(1, view_sizes=[4, 5, 6], ridge=0).fit(np.c_[first, target, last])
    expected = LinearRegression().fit(np.c_[first, last], target).predict(np.c_[first, last])
    assert_allclose(model.translate(first, last), expected)
    assert_allclose(model.transform(np.c_[first, target * np.nan, last]), expected)
    with pytest.raises(ValueError, match=r"each of views \[0, 2\]"):
        model.translate(first)
    with pytest.raises(ValueError, match="NaN"):
        model.transform(np.c_[first * np.nan, target, last])


def test_translates_images_with_more_pixels_than_samples():
    X = np.stack(related(40, [120, 120], noise=0.2), axis=1).reshape(40, 2, 12, 10)
    model = ViewTranslator().fit(X[:30])
    assert model.translate(X[30:, 0]).shape == (10, 12, 10)
    assert model.score(X[30:]) > 0.95
