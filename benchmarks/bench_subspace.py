"""Fit times of PCA, LDA and their kernel forms, against scikit-learn at its defaults."""

import numpy as np
from harness import compare, show
from second_paper import mfeat, orl, umist
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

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


def kernel_pca(name, X, count):
    def answers(ours, theirs):
        return _difference(ours.eigenvalues_, theirs.eigenvalues_)

    peer = decomposition.KernelPCA(count, kernel="rbf", gamma=ff.KernelPCA(1).fit(X).gamma_)
    return race(f"Kernel PCA, {count} components, {name}", ff.KernelPCA(count), peer, answers, X)


def nystroem(name, X, count, landmarks=1000):
    def answers(ours, theirs):
        return _difference(ours.eigenvalues_ / (len(X) - 1), theirs[-1].explained_variance_)

    gamma = ff.KernelPCA(1).fit(X[:200]).gamma_
    ours = ff.KernelPCA(count, gamma=gamma, n_landmarks=landmarks)
    features = Nystroem(gamma=gamma, n_components=landmarks, random_state=0)
    peer = make_pipeline(features, decomposition.PCA(count, random_state=0))
    return race(f"Kernel PCA, {landmarks:,} landmarks, {name}", ours, peer, answers, X)


def _difference(ours, theirs):
    return f"eigenvalues differ by {np.abs(ours / theirs - 1).max():.0e}"


def run():
    faces, people = orl().reshape(400, -1), np.repeat(np.arange(40), 10)
    poses = umist().reshape(380, -1) / 255
    many = make_faces(800, 10, shape=(84, 69))[0].reshape(8000, -1)
    small = make_faces(1600, 10, shape=(42, 35))[0].reshape(16_000, -1)
    views, digits = mfeat()

    # Whole numbers from 0 to 255 take a faster path, so each method is timed on fractions too.
    yield pca("ORL", faces, 50)
    yield pca("UMIST scaled to 0–1", poses, 20)
    yield pca("synthetic faces", many / np.float32(255), 50)
    yield lda("ORL", faces, people)
    yield lda("mfeat", np.hstack(views), digits)
    yield kernel_pca("ORL", faces, 50)
    yield kernel_pca("UMIST scaled to 0–1", poses, 20)
    yield kernel_pca("mfeat kar", views[2], 20)
    yield nystroem("synthetic faces", small, 20)
    yield nystroem("synthetic faces scaled to 0–1", small / 255, 20)


if __name__ == "__main__":
    show(run())
