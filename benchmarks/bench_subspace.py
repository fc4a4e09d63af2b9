"""Fit times of PCA and LDA, against scikit-learn at its defaults."""

import numpy as np
from harness import compare, show
from second_paper import mfeat, orl, umist
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import facefactor as ff
from facefactor.datasets import make_faces


def race(work, ours, theirs, answers, X, y=None):
    """A peer must have time to warm up, so a large table gets a longer race."""
    return compare(
        f"{work}, {X.shape[0]:,} × {X.shape[1]:,} {X.dtype}",
        lambda: ours.fit(X, y),
        {"scikit-learn": lambda: theirs.fit(X, y)},
        answers,
        seconds=1 if X.size < 10**7 else 4,
    )


def pca(name, X, count):
    def answers(*models):
        kept = [model.explained_variance_ratio_.sum(dtype=float) for model in models]
        return "variance kept: {:.5f}, theirs {:.5f}".format(*kept)

    peer = decomposition.PCA(count, random_state=0)
    return race(f"PCA, {count} components, {name}", ff.PCA(count), peer, answers, X)


def lda(name, X, y):
    def answers(*models):
        return "training accuracy: {:.1%}, theirs {:.1%}".format(*(m.score(X, y) for m in models))

    return race(f"LDA, {name}", ff.LDA(), LinearDiscriminantAnalysis(), answers, X, y)


def run():
    faces, people = orl().reshape(400, -1), np.repeat(np.arange(40), 10)
    poses = umist().reshape(380, -1) / 255
    many = make_faces(800, 10, shape=(84, 69))[0].reshape(8000, -1)
    views, digits = mfeat()

    # Whole numbers from 0 to 255 take a faster path, so each method is timed on fractions too.
    yield pca("ORL", faces, 50)
    yield pca("UMIST scaled to 0–1", poses, 20)
    yield pca("synthetic faces", many / np.float32(255), 50)
    yield lda("ORL", faces, people)
    yield lda("mfeat", np.hstack(views), digits)


if __name__ == "__main__":
    show(run())
