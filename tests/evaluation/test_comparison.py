import cv2
import numpy as np
import pytest
from sklearn import decomposition
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from facefactor import PCA2D, FactorAnalysis2D, NearestNeighbor
from facefactor.datasets import Dataset, make_faces
from facefactor.errors import DataError
from facefactor.estimators.kernel_pca import KernelPCA
from facefactor.estimators.lda import LDA
from facefactor.evaluation import (
    CopyWarning,
    Fold,
    GalleryMethod,
    evaluate,
    kth_photo,
    open_set,
    random_photos,
)

SHAPE = 24, 20
FACES = Dataset.of(*make_faces(8, 6, shape=SHAPE, light=2, pose=3))
FOLDS = random_photos(FACES.labels, 2, folds=2)
FLAT = FACES.images.reshape(48, -1).astype(float)
FA = FactorAnalysis2D(image_shape=SHAPE)


def nearest(*steps):
    return make_pipeline(*steps, KNeighborsClassifier(1))


def guesses(result):
    return [FACES.labels[trial.guesses].tolist() for trial in result.trials]


@pytest.mark.parametrize(
    ("method", "pipeline"),
    [
        ("pca", nearest(decomposition.PCA())),
        ("2dpca", nearest(PCA2D(image_shape=SHAPE))),
        ("2dpca-unit", nearest(PCA2D(unit_columns=True, image_shape=SHAPE))),
        ("unrotated", nearest(clone(FA).set_params(rotation=None))),
        ("varimax", nearest(clone(FA).set_params(rotation="varimax"))),
        ("promax", nearest(clone(FA).set_params(rotation="promax"))),
        ("2dfa", nearest(FA)),
        ("kernel-pca", nearest(KernelPCA())),
        ("lda", nearest(LDA())),
        (None, nearest(clone(FA).set_params(direction="both"))),
        (None, make_pipeline(FA, NearestNeighbor("yang", image_shape=(24, -1)))),
        (None, make_pipeline(FA, StandardScaler(), RidgeClassifier())),
        (None, make_pipeline(FA, SVC())),
        (None, make_pipeline(FA, SVC(decision_function_shape="ovo"))),
        (None, make_pipeline(FA, KNeighborsClassifier(3))),
        (None, make_pipeline(StandardScaler(), decomposition.PCA(whiten=True), GaussianNB())),
    ],
)
def test_a_sweep_answers_as_refitting_each_cell_would(method, pipeline):
    found = evaluate(FACES, {"it": method or pipeline}, FOLDS, components=[2, 3, 6])
    [count] = (key for key in pipeline.get_params() if key.endswith("n_components"))
    assert [result.components for result in found.results] == [2, 3, 6]
    for result in found.results:
        model, expected = clone(pipeline).set_params(**{count: result.components}), []
        for fold in FOLDS:
            model.fit(FLAT[fold.gallery], FACES.labels[fold.gallery])
            expected.append(model.predict(FLAT[fold.probes]))
        assert guesses(result) == np.array(expected).tolist()
        truth = [FACES.labels[fold.probes] for fold in FOLDS]
        assert result.rank1 == pytest.approx(np.mean(np.equal(expected, truth)))


def test_nothing_is_fitted_on_probes():
    methods, fold = ["pca", "2dfa", "lda", "kernel-pca", "gallery-2dfa"], FOLDS[0]
    every = evaluate(FACES, methods, [fold])
    few = evaluate(FACES, methods, [Fold(fold.gallery, fold.probes[:3])])
    for whole, part in zip(every.results, few.results, strict=True):
        np.testing.assert_allclose(part.trials[0].scores, whole.trials[0].scores[:3], rtol=1e-3)


def test_a_search_chooses_within_the_gallery():
    pipeline = make_pipeline(FactorAnalysis2D(), NearestNeighbor())
    search = GridSearchCV(pipeline, {"factoranalysis2d__n_components": [1, 4]}, cv=2)
    [result], fold = evaluate(FACES, {"it": search}, FOLDS[:1]).results, FOLDS[0]
    search.fit(FACES.images[fold.gallery], FACES.labels[fold.gallery])
    assert guesses(result) == [search.predict(FACES.images[fold.probes]).tolist()]


def planted(probes, gallery):
    """Two classes; three known probes, of which one is wrong; two strangers."""
    return np.array([[9.0, 0], [3, 0], [8, 1], [5, 0], [0, 2]])


def test_figures_of_planted_scores():
    data = Dataset.of(FACES.images[::6][:7], list("abaabxy"))
    found = evaluate(data, {"it": planted}, [Fold(np.arange(2), np.arange(2, 7))])
    [record], [result] = found.summary(), found.results
    assert (record["rank1"], record["identified_at_1pct"]) == pytest.approx((2 / 3, 1 / 3))
    assert result.mean("open_set")[-1] == pytest.approx(2 / 3)
    assert result.cmc[:2] == pytest.approx([2 / 3, 1])
    [mistake] = found.mistakes(result)
    assert (mistake.probe, mistake.taken_for, mistake.enrolled, mistake.rank) == (4, 0, 1, 2)


def test_tests_are_against_the_first_method():
    found = evaluate(FACES, ["pca", "2dfa"], components={"pca": [1, 5], "2dfa": [1, 2]})
    baselines = [record["baseline"] for record in found.summary()]
    assert baselines == [None, None, "pca, m = 1", "pca, m = 5"]


def test_the_gallery_runs_the_same_2dfa():
    data = Dataset.of(*make_faces(8, 3, light=2, pose=3))
    folds = open_set(kth_photo(data.labels, 2), data.labels, 0.25)
    direct, gallery = evaluate(data, ["2dfa", "gallery-2dfa"], folds).results
    for ours, theirs in zip(direct.trials, gallery.trials, strict=True):
        np.testing.assert_array_equal(ours.ranks, theirs.ranks)


def test_the_central_face_counts_and_no_face_is_a_miss():
    faces = make_faces(2, 1, noise=0)[0]
    photos = np.full((5, 200, 420), 110, np.uint8)
    photos[:4, 40:152, 160:252] = faces[[0, 1, 0, 1]]
    photos[2:4, 30:164, 20:130] = [cv2.resize(face, (110, 134)) for face in faces[::-1]]
    data, fold = Dataset.of(photos, list("ababa")), Fold(np.arange(2), np.arange(2, 5))
    found = evaluate(data, {"it": GalleryMethod("2dfa", cropped=False)}, [fold])
    assert found.results[0].trials[0].ranks.tolist() == [1, 1, np.inf]
    assert "count as misses" in found.warnings[0]


def test_a_copy_is_pointed_out_even_if_saved_again():
    images, labels = make_faces(3, 3)
    images[4] = cv2.imdecode(cv2.imencode(".jpg", images[3])[1], cv2.IMREAD_GRAYSCALE)
    with pytest.warns(CopyWarning, match=r"images\[4\].*images\[3\]") as caught:
        evaluate(Dataset.of(images, labels), ["2dfa"], kth_photo(labels, 1))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        (np.arange(48), {}, "give a pattern"),
        (np.zeros(48), {}, "two enrolled classes"),
        (FACES.labels, {"methods": ["2dfa"], "components": [21]}, "2dfa: .* 20 columns"),
        (FACES.labels, {"methods": ["pca"], "components": [9]}, "pca: .* 8 images"),
        (FACES.labels, {"methods": ["fisher"]}, "No method is called fisher"),
        (FACES.labels, {"methods": ["math:pi"]}, "Expected a scikit-learn estimator"),
        (FACES.labels, {"methods": ["sklearn.svm:SVR"]}, "a classifier or a transformer"),
        (FACES.labels, {"methods": []}, "at least one method"),
        (FACES.labels, {"components": {"pac": [2]}}, "pac"),
    ],
)
def test_what_cannot_be_evaluated_says_why(labels, options, cause):
    with pytest.raises(DataError, match=cause):
        evaluate(Dataset.of(FACES.images, labels), **options)


def test_a_cluster_gives_the_same_answers():
    distributed = pytest.importorskip("distributed")
    methods = ["2dfa", "lda", "gallery-2dfa"]
    here = evaluate(FACES, methods, FOLDS)
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        there = evaluate(FACES, methods, FOLDS, scheduler=cluster.scheduler_address)
    assert list(map(guesses, there.results)) == list(map(guesses, here.results))
