"""Fit times of CCA against cca-zoo. Neither side has a ridge, so the answers are the same."""

import numpy as np
from cca_zoo import linear as zoo
from harness import compare, show
from second_paper import mfeat

import facefactor as ff
from facefactor.datasets import make_faces


def cca(name, views, count):
    X, sizes = np.hstack(views), [view.shape[1] for view in views]
    widths = " + ".join(map(str, sizes))
    peers = {"cca-zoo MCCA": lambda: zoo.MCCA(count).fit(views)}
    peers["cca-zoo MCCA, pca=False"] = lambda: zoo.MCCA(count, pca=False).fit(views)
    if len(views) == 2:
        peers["cca-zoo CCA"] = lambda: zoo.CCA(count).fit(views)

    def answers(ours, theirs):
        pair = ours.transform(X)[:, 0], theirs.transform(views)[0][:, 0]
        return f"first scores correlate at {abs(np.corrcoef(*pair)[0, 1]):.6f}"

    return compare(
        f"CCA, {count} components, {name}, {len(X):,} × {widths}",
        lambda: ff.MultiviewCCA(count, view_sizes=sizes, ridge=0).fit(X),
        peers,
        answers,
        seconds=1,
    )


def run():
    views, faces = mfeat()[0], make_faces(800, 10, shape=(42, 34))[0].reshape(8000, -1)
    yield cca("mfeat", [views[1], views[0]], 5)
    yield cca("mfeat", [views[1], views[2], views[4]], 10)
    yield cca("synthetic faces' halves", np.hsplit(faces / 255, 2), 10)


if __name__ == "__main__":
    show(run())
