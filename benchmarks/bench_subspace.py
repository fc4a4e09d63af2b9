"""Fit times of PCA, LDA and their kernel forms, against scikit-learn at its defaults."""

from functools import partial

import numpy as np
from harness import compare, show
from second_paper import mfeat, orl, umist
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

import facefactor as ff
from facefactor.datasets import make_faces

race = partial(compare, seconds=0.5)


def pca(name, X, count):
    def answers(*models):
        kept = [model.explained_variance_ratio_.sum(dtype=float) for model in models]
        return "variance kept: {:.5f}, theirs {:.5f}".format(*kept)

    return race(
        f"PCA, {count} components, {_size(name, X)}",
        lambda: ff.PCA(count).fit(X),
        {"scikit-learn": lambda: decomposition.PCA(count, random_state=0).fit(X)},
        answers,
    )


def lda(name, X, y):
    def answers(*models):
        return "training accuracy: {:.1%}, theirs {:.1%}".format(*(m.score(X, y) for m in models))

    peers = {"scikit-learn": lambda: LinearDiscriminantAnalysis().fit(X, y)}
    return race(f"LDA, {_size(name, X)}", lambda: ff.LDA().fit(X, y), peers, answers)


def kernel_pca(name, X, count):
    peer = decomposition.KernelPCA(count, kernel="rbf", gamma=ff.KernelPCA(1).fit(X).gamma_)
    return race(
        f"Kernel PCA, {count} components, {_size(name, X)}",
        lambda: ff.KernelPCA(count).fit(X),
        {"scikit-learn": lambda: peer.fit(X)},
        lambda a, b: (
            f"eigenvalues differ by {np.abs(a.eigenvalues_ / b.eigenvalues_ - 1).max():.0e}"
        ),
    )


def nystroem(name, X, count, landmarks=1000):
    gamma = ff.KernelPCA(1, n_landmarks=landmarks).fit(X).gamma_
    features = Nystroem(gamma=gamma, n_components=landmarks, random_state=0)
    peer = make_pipeline(features, decomposition.PCA(count, random_state=0))

    def answers(ours, theirs):
        ratios = ours.eigenvalues_ / (len(X) - 1) / theirs[-1].explained_variance_
        return f"eigenvalues differ by {np.abs(ratios - 1).max():.0e}"

    return race(
        f"Kernel PCA, {landmarks:,} landmarks, {_size(name, X)}",
        lambda: ff.KernelPCA(count, n_landmarks=landmarks).fit(X),
        {"scikit-learn": lambda: peer.fit(X)},
        answers,
    )


def _size(name, X):
    return f"{name}, {X.shape[0]:,} × {X.shape[1]:,} {X.dtype}"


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
    yield kernel_pca("ORL", faces, 50)
    yield kernel_pca("UMIST scaled to 0–1", poses, 20)
    yield kernel_pca("mfeat kar", views[2], 20)
    yield nystroem("synthetic faces", many[:, ::4].copy(), 20)
    yield nystroem("synthetic faces scaled to 0–1", many[:, ::4] / 255, 20)


if __name__ == "__main__":
    show(run())
