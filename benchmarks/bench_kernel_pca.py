"""Fit times of kernel PCA, exact and through landmarks, against scikit-learn."""

import numpy as np
from bench_subspace import race
from harness import show
from second_paper import mfeat, orl, umist
from sklearn import decomposition
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

import facefactor as ff
from facefactor.datasets import make_faces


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
    faces, poses, views = orl().reshape(400, -1), umist().reshape(380, -1) / 255, mfeat()[0]
    small = make_faces(1600, 10, shape=(42, 35))[0].reshape(16_000, -1)
    yield kernel_pca("ORL", faces, 50)
    yield kernel_pca("UMIST scaled to 0–1", poses, 20)
    yield kernel_pca("mfeat kar", views[2], 20)
    yield nystroem("synthetic faces", small, 20)
    yield nystroem("synthetic faces scaled to 0–1", small / 255, 20)


if __name__ == "__main__":
    show(run())
