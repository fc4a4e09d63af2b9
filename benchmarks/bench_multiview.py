"""The multi-view estimators on mfeat, beside mvlearn and the nearest thing in scikit-learn."""

import warnings
from functools import partial

import numpy as np
from harness import compare, show
from mvlearn.cluster import MultiviewSpectralClustering
from mvlearn.semi_supervised import CTClassifier
from second_paper import mfeat
from sklearn import cluster, linear_model, semi_supervised, svm
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import normalized_mutual_info_score, r2_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import facefactor as ff
from facefactor.linalg.arrays import runs


def run():
    warnings.filterwarnings("ignore", "The guesses led away")  # as they do with naive Bayes here
    views, y = mfeat()
    X, sizes = StandardScaler().fit_transform(np.hstack(views)), [view.shape[1] for view in views]
    order = np.random.default_rng(0).permutation(len(y))
    for count in 200, 1000:
        known, new = order[:count], order[-400:]
        yield from against_mvlearn(X[known], y[known], X[new], y[new], sizes)
        yield from against_scikit_learn(X[known], y[known], X[new], y[new], sizes)


def against_mvlearn(X, y, new, truth, sizes):
    views, unseen = ([table[:, view] for view in runs(sizes)] for table in (X, new))
    size = f"{len(X):,} samples"
    yield compare(
        f"`MultiviewSpectralClustering`, six views, {size}",
        lambda: ff.MultiviewSpectralClustering(10, view_sizes=sizes).fit_predict(X),
        {"mvlearn": lambda: MultiviewSpectralClustering(10, random_state=0).fit_predict(views)},
        partial(mutual_information, y),
        seconds=1,
    )

    # mvlearn's co-training takes two views and two classes: here, digits under five or not.
    pair, given = np.hstack(views[:2]), {"view_sizes": sizes[:2]}
    labelled, bayes = np.arange(len(y)) < 50, GaussianNB()

    def accuracy(ours, theirs):
        guesses = ours.predict(np.hstack(unseen[:2])), theirs.predict(unseen[:2])
        return "accuracy {:.1%}, theirs {:.1%}".format(
            *np.mean(np.equal(guesses, truth < 5), axis=1)
        )

    yield compare(
        f"`CoTraining` of naive Bayes, two views, {size}",
        lambda: ff.CoTraining(bayes, **given).fit(pair, np.where(labelled, y < 5, -1)),
        {
            "mvlearn": lambda: CTClassifier(random_state=0).fit(
                views[:2], np.where(labelled, y < 5, np.nan)
            )
        },
        accuracy,
        seconds=1,
    )


def mutual_information(y, *clusterings):
    scores = [normalized_mutual_info_score(y, labels) for labels in clusterings]
    return "NMI {:.3f}, theirs {:.3f}".format(*scores)


def against_scikit_learn(X, y, new, truth, sizes):
    views, given = runs(sizes), {"view_sizes": sizes}

    def race(ours, peer, theirs, answers, labels=y, goal=2):
        work = f"`{type(ours).__name__}`, {len(X):,} × {X.shape[1]}"
        fit = {peer: lambda: clone(theirs).fit(X, labels)}
        return compare(work, lambda: clone(ours).fit(X, labels), fit, answers, goal=goal, seconds=1)

    def accuracy(*models):
        return "accuracy {:.1%}, theirs {:.1%}".format(*(m.score(new, truth) for m in models))

    def nearest(*models):
        rates = [
            ff.NearestNeighbor().fit(m.transform(X), y).score(m.transform(new), truth)
            for m in models
        ]
        return "1-NN {:.1%}, theirs {:.1%}".format(*rates)

    def agreement(*models):
        return mutual_information(y, *(model.labels_ for model in models))

    def on(view):
        return make_column_transformer(("passthrough", view))

    lda = LinearDiscriminantAnalysis()
    each = make_column_transformer(*((lda, view) for view in views))
    yield race(ff.FeatureFusion(ff.LDA(), **given), "`ColumnTransformer` of LDAs", each, nearest)
    each = [(str(view), make_pipeline(on(view), lda)) for view in views]
    vote = VotingClassifier(each, voting="soft")
    yield race(ff.ScoreFusion(**given), "`VotingClassifier` of LDAs", vote, accuracy)

    # The rest do other work than their baselines, so they have no goal.
    spectral = cluster.SpectralClustering(10, affinity="nearest_neighbors", random_state=0)
    ours = ff.MultiviewSpectralClustering(10, **given)
    yield race(ours, "`SpectralClustering`", spectral, agreement, goal=None)
    yield race(ff.MultiviewLDA(**given), "LDA on the joined views", lda, nearest, goal=None)
    yield race(
        ff.MultiviewProximalSVM(**given), "`LinearSVC`", svm.LinearSVC(), accuracy, goal=None
    )
    alone = semi_supervised.SelfTrainingClassifier(linear_model.LogisticRegression(max_iter=1000))
    few = np.where(np.arange(len(y)) < 50, y, -1)
    yield race(ff.CoTraining(**given), "`SelfTrainingClassifier`", alone, accuracy, few, None)

    rest = slice(views[-1].start)

    def explained(ours, theirs):
        guess = theirs.predict(new[:, rest])
        score = r2_score(new[:, views[-1]], guess, multioutput="variance_weighted")
        return f"R² {ours.score(new):.3f}, theirs {score:.3f}"

    yield compare(
        f"`ViewTranslator`, {len(X):,} × {X.shape[1]}",
        lambda: ff.ViewTranslator(**given).fit(X),
        {"`RidgeCV`": lambda: linear_model.RidgeCV().fit(X[:, rest], X[:, views[-1]])},
        explained,
        goal=None,
        seconds=1,
    )


if __name__ == "__main__":
    show(run())
