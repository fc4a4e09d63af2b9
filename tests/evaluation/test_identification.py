import tracemalloc

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn import decomposition
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from facefactor import (
    CRC,
    ESRC,
    PCA,
    PCA2D,
    SRC,
    FactorAnalysis2D,
    KernelFisher,
    Laplacianfaces,
    NearestNeighbor,
    ProjectionCombined,
)
from facefactor.datasets import Dataset, make_faces
from facefactor.errors import DataError
from facefactor.estimators.kernel_pca import KernelPCA
from facefactor.estimators.lda import LDA
from facefactor.evaluation import (
    CopyWarning,
    Fold,
    GalleryMethod,
    evaluate,
    identification,
    kth_photo,
    metrics,
    open_set,
    random_photos,
    results,
    split_people,
)
from facefactor.evaluation.methods import base
from facefactor.images.face import Face
from facefactor.matching.patches import template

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
        ("lda", make_pipeline(LDA(), KNeighborsClassifier(1, metric="cosine"))),
        ("kernel-fisher", nearest(KernelFisher())),
        ("laplacianfaces", nearest(Laplacianfaces())),
        (None, nearest(ProjectionCombined(image_shape=SHAPE), FactorAnalysis2D())),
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


@pytest.mark.parametrize("method", ["2dfa", FactorAnalysis2D()])
@pytest.mark.parametrize("components", [(), (2, 3)])
def test_the_estimator_itself_is_run(method, components, monkeypatch):
    monkeypatch.setattr(FactorAnalysis2D, "fit", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        evaluate(FACES, {"it": method}, FOLDS, components=components)


def test_a_generic_set_trains_and_a_fitted_estimator_is_left_alone(monkeypatch):
    train, others = split_people(FACES, 0.5)
    assert len(set(train.labels) | set(others.labels)) == 2 * len(set(train.labels)) == 8
    folds, lda = kth_photo(others.labels, 2), LDA().fit(train.images, train.labels)
    features = lda.transform(others.images)
    expected = cross_val_score(KNeighborsClassifier(1), features, others.labels, cv=folds)
    fitted = make_pipeline(LDA(), NearestNeighbor()).fit(train.images, train.labels)
    trained = evaluate(others, ["lda"], folds, train=train, distance="euclidean").results
    monkeypatch.setattr(LDA, "fit", lambda *_: 1 / 0)
    left_alone = evaluate(others, {"alone": lda, "pipeline": fitted}, folds, components=[1]).results
    for result in (*trained, *left_alone):
        assert result.fold_rates == pytest.approx(expected)


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "yang", "assembled"])
def test_a_study_chooses_the_distance(distance):
    methods = {
        "it": "2dfa",
        "by hand": make_pipeline(FactorAnalysis2D(), NearestNeighbor(distance)),
    }
    found = evaluate(FACES, methods, FOLDS, components=[2, 5], distance=distance)
    assert list(map(guesses, found.results[:2])) == list(map(guesses, found.results[2:]))
    assert [record["distance"] for record in found.summary()] == [distance] * 2 + [None] * 2


def test_a_distance_by_title_changes_that_method_alone():
    found = evaluate(FACES, {"a": FLAT, "b": FLAT}, FOLDS, distance={"b": "cosine"})
    for result, metric in zip(found.results, ["euclidean", "cosine"], strict=True):
        model = KNeighborsClassifier(1, metric=metric)
        assert result.fold_rates == pytest.approx(
            cross_val_score(model, FLAT, FACES.labels, cv=FOLDS)
        )


def test_esrc_takes_its_variations_from_the_training_set():
    train, others = split_people(FACES, 0.5)
    [fold] = folds = kth_photo(others.labels, 1)
    methods = {name: name for name in ("src", "crc", "esrc")}
    methods["after PCA"] = make_pipeline(PCA(), ESRC())
    found = evaluate(others, methods, folds, train=train, components=[8, 12])
    generic = {"generic": train.images, "generic_labels": train.labels}
    cases = [(model, others.images) for model in (SRC(), CRC(), ESRC(**generic))]
    for pca in PCA(8).fit(train.images), PCA(12).fit(train.images):
        model = ESRC(**generic | {"generic": pca.transform(train.images)})
        cases.append((model, pca.transform(others.images)))
    for result, (model, X) in zip(found.results, cases, strict=True):
        model.fit(X[fold.gallery], others.labels[fold.gallery])
        expected = model.decision_function(X[fold.probes]).max(axis=1)
        assert result.trials[0].scores == pytest.approx(expected, abs=1e-3)
    assert not found.warnings
    assert "the same as src" in evaluate(others, ["esrc"], folds).warnings[0]


def test_a_gallery_that_ignores_the_training_set_says_so():
    train, others = split_people(FACES, 0.5)
    found = evaluate(others, ["2dfa", "gallery-2dfa"], kth_photo(others.labels, 1), train=train)
    assert [setup.training_use for setup in found.setups.values()] == ["fitted", "unused"]
    assert found.warnings[0].startswith("gallery-2dfa: a gallery fits its factors on the enrolled")


def test_multiviews_size_includes_what_is_not_held_in_memory():
    made = template.encode([Face.whole(FACES.images[0])])
    [result] = evaluate(FACES, ["multiview"], FOLDS[:1]).results
    assert result.template_bytes == made.vectors.nbytes + made.details.nbytes


def test_a_fitted_classifier_of_the_same_classes_is_left_alone():
    shifted = RidgeClassifier().fit(FLAT, np.roll(FACES.labels.astype(int), 6))
    assert evaluate(FACES, {"it": shifted}, FOLDS).results[0].rank1 == 0


def test_a_training_set_that_overlaps_is_pointed_out():
    with pytest.warns(CopyWarning, match="copy of the training image|In all"):
        found = evaluate(FACES, ["lbph"], FOLDS, train=FACES)
    assert "anything to fit" in found.warnings[-2]
    assert "also named in the training set" in found.warnings[-1]


def test_a_splitter_of_scikit_learn_serves_as_the_protocol():
    folds = list(StratifiedKFold(2).split(FLAT, FACES.labels))
    expected = cross_val_score(nearest(FA), FLAT, FACES.labels, cv=folds)
    assert evaluate(FACES, ["2dfa"], folds).results[0].fold_rates == pytest.approx(expected)


class TopHalf:
    def fit(self, images, labels):
        self.rows_ = images.shape[1] // 2

    def transform(self, images):
        return images[:, : self.rows_, :]


class TablesOnly(BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        if X.ndim != 2:
            raise ValueError("Expected a table.")
        return X[:, :240]


def top_distances(probes, gallery):
    return -cdist(*(stack[:, :12].reshape(len(stack), -1) for stack in (probes, gallery)))


@pytest.mark.parametrize(
    "method",
    [
        TopHalf(),
        TablesOnly(),
        make_pipeline(TopHalf(), KNeighborsClassifier(1)),
        lambda images: images[:, :12, :],
        top_distances,
        FLAT[:, :240],
    ],
    ids=["stack", "table", "pipeline", "features", "scores", "array"],
)
def test_a_method_of_your_own(method):
    expected = cross_val_score(KNeighborsClassifier(1), FLAT[:, :240], FACES.labels, cv=FOLDS)
    assert evaluate(FACES, {"it": method}, FOLDS).results[0].fold_rates == pytest.approx(expected)


def test_the_shape_reaches_our_estimators_inside_a_union():
    found = evaluate(FACES, {"a": "2dfa", "b": make_union(FactorAnalysis2D())}, FOLDS)
    assert guesses(found.results[0]) == guesses(found.results[1])


def test_lbph_answers_as_opencv_does():
    gallery, probes = FOLDS[0]
    recogniser = cv2.face.LBPHFaceRecognizer.create()
    recogniser.train(list(FACES.images[gallery]), FACES.labels[gallery].astype(np.int32))
    labels, distances = zip(*map(recogniser.predict, FACES.images[probes]), strict=True)
    [result] = evaluate(FACES, ["lbph"], FOLDS[:1]).results
    assert guesses(result) == [list(map(str, labels))]
    assert -result.trials[0].scores == pytest.approx(distances)


class Posteriors(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.known_ = np.unique(y), X[np.argsort(y)]
        return self

    def predict_proba(self, X):
        return softmax(-cdist(X, self.known_, "sqeuclidean") / 1e4, axis=1)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def test_distances_and_their_posteriors_have_one_equal_error_rate():
    methods = {"a": FLAT, "b": Posteriors(), "c": KNeighborsClassifier(1), "d": NearestNeighbor()}
    rates = [record["equal_error_rate"] for record in evaluate(FACES, methods).summary()]
    assert rates[0] > 0.05
    assert rates == pytest.approx([rates[0]] * 4)


def test_distances_alone_keep_the_usual_equal_error_rate():
    gallery, probes = fold = kth_photo(FACES.labels)[0]
    scores = -cdist(FLAT[probes], FLAT[gallery])
    own = FACES.labels[probes, None] == FACES.labels[gallery]
    expected = metrics.ROC.of(scores[own], scores[~own]).equal_error_rate
    for record in evaluate(FACES, {"a": FLAT, "b": NearestNeighbor()}, [fold]).summary():
        assert (record["equal_error_rate"], record["t_normed"]) == (pytest.approx(expected), False)


def test_blocks_and_quantiles_keep_the_figures_in_little_memory(monkeypatch):
    rng = np.random.default_rng(0)
    images = rng.integers(128, size=(1500, 1, 6, 6)) + rng.integers(128, size=(1500, 2, 6, 6))
    data = Dataset.of(images.reshape(-1, 6, 6), np.arange(3000) // 2)
    methods, folds = {"it": data.images}, kth_photo(data.labels, 1)
    [whole] = evaluate(data, methods, folds).results
    monkeypatch.setattr(base, "SCORES_AT_ONCE", 50_000)
    monkeypatch.setattr(results, "IMPOSTOR_SCORES", 400_000)
    monkeypatch.setattr(identification, "find_copies", lambda *_: [])
    tracemalloc.start()
    [parts] = evaluate(data, methods, folds).results
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1500 * 1500 * 4
    assert parts.cmc == pytest.approx(whole.cmc, abs=1e-3)
    assert parts.mean("roc") == pytest.approx(whole.mean("roc"), abs=0.02)


def test_rates_by_condition():
    lit = np.where(np.arange(48) % 6 < 3, "lamp 10", "lamp 9")
    found = evaluate(FACES, ["2dfa"], FOLDS, by=lit)
    probes = np.concatenate([fold.probes for fold in FOLDS])
    right = np.concatenate(guesses(found.results[0])) == FACES.labels[probes]
    [rates] = found.by_condition()
    assert list(rates) == ["lamp 9", "lamp 10"]
    for name, (rate, count) in rates.items():
        assert (rate, count) == (right[lit[probes] == name].mean(), sum(lit[probes] == name))


def test_nothing_is_fitted_on_probes():
    methods, fold = ["pca", "2dfa", "lda", "laplacianfaces", "gallery-2dfa"], FOLDS[0]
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
    counts = {"2dpca": [1, 5], "2dfa": [1], "pca": [1]}
    found = evaluate(FACES, list(counts), components=counts)
    baselines = [record["baseline"] for record in found.summary()]
    assert baselines == [None, None, "2dpca, m = 1", "2dpca, m = 5"]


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
        (FACES.labels, {"methods": {"it": FLAT[1:]}}, "each of the 48 images"),
        (FACES.labels, {"methods": {"it": lambda a, b: 0}}, r"scores of shape \(40, 8\)"),
        (FACES.labels, {"methods": {"it": FLAT * np.nan}}, "NaN"),
        (FACES.labels, {"methods": {"it": lambda image: image[0]}}, "features for each of"),
        (FACES.labels, {"methods": [LDA()]}, "a title"),
        (FACES.labels, {"by": "pose"}, "in braces"),
        (FACES.labels, {"distance": "far"}, "a distance among euclidean"),
        (FACES.labels, {"distance": "yang"}, "pca: .* needs matrices"),
        (FACES.labels, {"distance": {"pac": "cosine"}}, "pac, which is not being compared"),
        (FACES.labels, {"methods": ["lbph"], "distance": "cosine"}, "scores of its own"),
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
