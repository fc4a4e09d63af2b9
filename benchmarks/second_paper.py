"""Measure the methods and claims of Anichebe et al. (2023). Prints Markdown; takes a minute or two.

The paper is "Robust Principal Component Analysis: The prospects in Multi-View Learning for Facial
Images"; docs/maths.md has its authors.

FACEFACTOR_DATA=... python benchmarks/second_paper.py
"""

import time

import numpy as np
from harness import data
from sklearn.base import clone
from sklearn.cluster import SpectralClustering
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import facefactor as ff
from facefactor.images.reading import read_image

VIEWS = "fac", "fou", "kar", "mor", "pix", "zer"
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
NEAREST = ff.NearestNeighbor()


def orl():
    """(40 people, 10 photos, rows, cols)"""
    return _people(data("orl"), "s{}/{}.pgm", 40, 10)


def umist():
    """(20 people, 19 poses from profile to frontal, rows, cols)"""
    return _people(data("umist"), "p{:02}/{:02}.png", 20, 19)


def mfeat():
    """The six views, and the digits."""
    files = [data("mfeat") / f"mfeat-{name}.csv" for name in VIEWS]
    tables = [np.loadtxt(file, delimiter=",", skiprows=1) for file in files]
    return [table[:, :-1] for table in tables], tables[0][:, -1].astype(int)


def _people(folder, pattern, people, photos):
    names = [[pattern.format(i + 1, k + 1) for k in range(photos)] for i in range(people)]
    return np.array([[read_image(folder / name) for name in row] for row in names])


def table(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def components():
    X, y = orl().reshape(400, -1).astype(float), np.repeat(np.arange(40), 10)
    table(
        "ORL, five folds, by number of PCA components",
        *("Components", "1-NN %", "SVM %", "PCA + SVM training", "SVM training alone"),
        *("Scores", "Scores + axes"),
    )
    for count in 2, 5, 10, 20, 50, 100, 200, None:
        right, times = [], []
        for train, test in FOLDS.split(X, y):
            start = time.process_time()
            pca = ff.PCA(count).fit(X[train]) if count else None
            known = pca.transform(X[train]) if pca else X[train]
            middle = time.process_time()
            svm = SVC().fit(known, y[train])
            times.append(time.process_time() - np.array([start, middle]))
            probes = pca.transform(X[test]) if pca else X[test]
            models = clone(NEAREST).fit(known, y[train]), svm
            right.append([100 * model.score(probes, y[test]) for model in models])
        axes = pca.components_.size + pca.mean_.size if pca else 0
        row(
            count or "all pixels",
            *(f"{share:.1f}" for share in np.mean(right, axis=0)),
            *(f"{seconds * 1e3:.0f} ms" for seconds in np.median(times, axis=0)),
            *(f"{numbers / X[train].size:.2%}" for numbers in (known.size, known.size + axes)),
        )


def robustness():
    rng = np.random.default_rng(0)
    low = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 200))
    X = low + (rng.random(low.shape) < 0.05) * rng.uniform(-50, 50, low.shape)
    table("Planted 200 × 200 matrix of rank 5, 5% gross errors", "Missing", "Relative error")
    for missing in 0, 0.2:
        found = ff.RobustPCA().fit(X, mask=rng.random(X.shape) >= missing).low_rank_
        row(f"{missing:.0%}", f"{np.linalg.norm(found - low) / np.linalg.norm(low):.0e}")

    files = sorted(data("yaleb/yaleB01").glob("*E[+-]??.pgm"))
    faces = np.array([read_image(file)[::2, ::2] for file in files])
    known, new = np.delete(faces, np.s_[::4], axis=0), faces[::4]
    covered = new.copy()
    covered[:, 20:40, 10:70] = 255
    table(
        "Yale B, unseen lightings rebuilt, mean error in grey levels", "Model", "Clean", "Covered"
    )
    for model in ff.PCA(9).fit(known), ff.RobustPCA(9).fit(known):
        rebuilt = [model.inverse_transform(model.transform(photos)) for photos in (new, covered)]
        row(f"`{model}`", *(f"{np.abs(photos - new).mean():.1f}" for photos in rebuilt))


def fusion():
    views, y = mfeat()
    X, sizes = np.hstack(views), [view.shape[1] for view in views]

    def errors(samples, *steps):
        return int(np.sum(cross_val_predict(make_pipeline(*steps), samples, y, cv=FOLDS) != y))

    table("mfeat, errors in 2,000, five folds", "Classifier", *VIEWS, "Side by side", "Fused")
    for name, steps in {
        "1-NN": ["passthrough"],
        "1-NN, standardised": [StandardScaler()],
        "1-NN after `LDA`": [ff.LDA()],
        "1-NN after `LDA`, standardised": [StandardScaler(), ff.LDA()],
    }.items():
        reducer = make_pipeline(*steps)
        alone = [errors(samples, reducer, NEAREST) for samples in (*views, X)]
        row(name, *alone, errors(X, ff.FeatureFusion(reducer, view_sizes=sizes), NEAREST))
    alone = [errors(samples, ff.LDA()) for samples in (*views, X)]
    row("`LDA`, by `ScoreFusion`", *alone, errors(X, ff.ScoreFusion(view_sizes=sizes)))
    row("`MultiviewProximalSVM`", *"–" * 7, errors(X, ff.MultiviewProximalSVM(view_sizes=sizes)))

    rng = np.random.default_rng(0)
    gaps = np.repeat(rng.integers(6, size=(len(y), 1)) == np.arange(6), sizes, axis=1)
    holed = np.where(gaps, np.nan, X)
    table("mfeat, errors when every sample lacks one view at random", "Method", "Errors")
    fused = ff.FeatureFusion(ff.LDA(), view_sizes=sizes)
    row("`FeatureFusion(LDA())`, 1-NN", errors(holed, fused, NEAREST))
    row("`ScoreFusion()`", errors(holed, ff.ScoreFusion(view_sizes=sizes)))


def clustering():
    views, y = mfeat()
    X, sizes = np.hstack(views), [view.shape[1] for view in views]
    peer = SpectralClustering(10, affinity="nearest_neighbors")
    table("mfeat, clustering, five seeds", "Method", "Lowest NMI", "Highest NMI")
    for name, model, samples in (
        ("`MultiviewSpectralClustering`", ff.MultiviewSpectralClustering(10, view_sizes=sizes), X),
        ("scikit-learn, views standardised and joined", peer, StandardScaler().fit_transform(X)),
    ):
        found = [model.set_params(random_state=seed).fit_predict(samples) for seed in range(5)]
        scores = [normalized_mutual_info_score(y, labels) for labels in found]
        row(name, f"{min(scores):.3f}", f"{max(scores):.3f}")


def co_training():
    views, y = mfeat()
    X, sizes = np.hstack(views), [view.shape[1] for view in views]
    table(
        "mfeat, five labels per class, held-out accuracy %, five folds",
        "Classifier",
        "Labels alone, side by side",
        "Labels alone, `ScoreFusion`",
        "`CoTraining`",
    )
    for name, model in {
        "Logistic regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "`LDA`": ff.LDA(),
        "1-NN": make_pipeline(StandardScaler(), NEAREST),
        "Naive Bayes": make_pipeline(StandardScaler(), GaussianNB()),
    }.items():
        rng, scores = np.random.default_rng(0), []
        for train, test in FOLDS.split(X, y):
            few = np.concatenate([rng.choice(train[y[train] == k], 5, False) for k in range(10)])
            partial = np.where(np.isin(train, few), y[train], -1)
            fitted = (
                clone(model).fit(X[few], y[few]),
                ff.ScoreFusion(model, view_sizes=sizes).fit(X[few], y[few]),
                ff.CoTraining(model, view_sizes=sizes).fit(X[train], partial),
            )
            scores.append([100 * each.score(X[test], y[test]) for each in fitted])
        row(name, *(f"{score:.1f}" for score in np.mean(scores, axis=0)))


def several_poses():
    """Each third of the head's turn is a view. Enrol one photo of each; probe with five."""
    faces = umist()[:, :18].reshape(20, 3, 6, 112, 92).swapaxes(1, 2)
    table("UMIST, one pose against three, rank-1 %", "Profile", "Half", "Frontal", "Fused")
    scores, people = [], np.arange(20)
    for enrolled in range(6):
        known, probes = faces[:, enrolled], np.delete(faces, enrolled, 1).reshape(100, 3, 112, 92)
        cases = [(ff.PCA(), known[:, v], probes[:, v]) for v in range(3)]
        cases.append((ff.FeatureFusion(), known, probes))
        truth = np.repeat(people, 5)
        scores.append(
            [make_pipeline(r, NEAREST).fit(a, people).score(b, truth) for r, a, b in cases]
        )
    row(*(f"{100 * score:.1f}" for score in np.mean(scores, axis=0)))


if __name__ == "__main__":
    for experiment in components, robustness, fusion, clustering, co_training, several_poses:
        experiment()
