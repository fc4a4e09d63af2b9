"""Fit times of PCA, LDA, kernel PCA, CCA and robust PCA, and the ``separate`` command."""

import numpy as np
from cca_zoo import linear as zoo
from harness import FRESH, compare, compare_commands, data, show
from pyrpca import rpca_pcp_ialm
from second_paper import mfeat, orl, umist
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

import facefactor as ff
from facefactor.datasets import make_faces
from facefactor.images.frames import read_frames
from facefactor.images.reading import read_image

PYRPCA_SCRIPT = """
import os, sys, cv2, numpy as np, pyrpca
video, frames, side = cv2.VideoCapture(sys.argv[1]), [], int(sys.argv[3])
while (frame := video.read()[1]) is not None:
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    frames.append(cv2.resize(grey, (side, side * 3 // 4), interpolation=cv2.INTER_AREA))
M = np.reshape(frames, (len(frames), -1)).T.astype(float)
parts = pyrpca.rpca_pcp_ialm(M, len(M) ** -0.5, tol=1e-5, verbose=False)
os.mkdir(sys.argv[2])
for name, part in zip(("low", "sparse"), parts):
    for i, frame in enumerate(np.abs(part.T).clip(0, 255).astype(np.uint8)):
        cv2.imwrite(f"{sys.argv[2]}/{name}{i}.png", frame.reshape(-1, side))
print(np.linalg.matrix_rank(parts[0].T @ parts[0]))
"""


def pca(name, X, count, goal):
    def answers(*models):
        kept = [model.explained_variance_ratio_.sum(dtype=float) for model in models]
        return "variance kept: {:.5f}, theirs {:.5f}".format(*kept)

    return compare(
        f"PCA, {count} components, {_size(name, X)}",
        lambda: ff.PCA(count).fit(X),
        {"scikit-learn": lambda: decomposition.PCA(count, random_state=0).fit(X)},
        answers,
        goal=goal,
    )


def lda(name, X, y):
    def answers(*models):
        return "training accuracy: {:.1%}, theirs {:.1%}".format(*(m.score(X, y) for m in models))

    peers = {"scikit-learn": lambda: LinearDiscriminantAnalysis().fit(X, y)}
    return compare(f"LDA, {_size(name, X)}", lambda: ff.LDA().fit(X, y), peers, answers, goal=3)


def kernel_pca(name, X, count):
    peer = decomposition.KernelPCA(count, kernel="rbf", gamma=ff.KernelPCA(1).fit(X).gamma_)
    return compare(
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

    return compare(
        f"Kernel PCA, {landmarks:,} landmarks, {_size(name, X)}",
        lambda: ff.KernelPCA(count, n_landmarks=landmarks).fit(X),
        {"scikit-learn": lambda: peer.fit(X)},
        answers,
    )


def cca(name, views, count, ridge=0):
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
        f"CCA, {count} components, ridge {ridge}, {name}, {len(X):,} × {widths}",
        lambda: ff.MultiviewCCA(count, view_sizes=sizes, ridge=ridge).fit(X),
        peers,
        answers,
    )


def robust_pca(name, X):
    weight = max(X.shape) ** -0.5
    tall = np.ascontiguousarray(X.T)  # pyrpca's SVD is faster this way round

    def answers(*parts):
        costs = [np.linalg.norm(low, "nuc") + weight * np.abs(X - low).sum() for low in parts]
        return "objective: {:,.1f}, theirs {:,.1f}".format(*costs)

    return compare(
        f"Robust PCA, {_size(name, X)}",
        lambda: ff.RobustPCA().fit(X).low_rank_,
        {"pyrpca": lambda: rpca_pcp_ialm(tall, weight, verbose=False)[0].T},
        answers,
        goal=5,
    )


def separate(video, side):
    return compare_commands(
        f"`facefactor separate --max-side {side}`, {video.name}",
        ("separate", "--max-side", side, video, FRESH),
        {"a pyrpca script": (PYRPCA_SCRIPT, video, FRESH, side)},
        lambda ours, theirs: f"rank {ours.split()[3].rstrip(',')}, theirs {theirs.strip()}",
    )


def _size(name, X):
    return f"{name}, {X.shape[0]:,} × {X.shape[1]:,} {X.dtype}"


def run():
    faces, people = orl().reshape(400, -1), np.repeat(np.arange(40), 10)
    poses = umist().reshape(380, -1) / 255
    files = sorted(data("yaleb").glob("*/*_P00A*E[+-]??.pgm"))
    files = [file for file in files if "A+000E+00" not in file.name]
    lit = np.array([read_image(file).ravel() for file in files])
    views, digits = mfeat()

    # Whole numbers from 0 to 255 take a faster path, so each method is timed on fractions too.
    yield pca("ORL", faces, 50, goal=4)
    yield pca("ORL", faces.astype(float), 50, goal=4)
    yield pca("Yale B", lit.astype(np.float32), 100, goal=4)
    yield pca("UMIST scaled to 0–1", poses, 20, goal=2)
    many = make_faces(1613, 10)[0].reshape(16_130, -1)
    yield pca("synthetic faces", many / np.float32(255), 50, goal=2)
    yield lda("ORL", faces.astype(float), people)
    yield lda("mfeat", np.hstack(views), digits)
    yield lda("Yale B", lit.astype(np.float32), [file.parent.name for file in files])
    yield kernel_pca("ORL", faces, 50)
    yield kernel_pca("ORL", faces.astype(float), 50)
    yield kernel_pca("UMIST scaled to 0–1", poses, 20)
    yield kernel_pca("mfeat kar", views[2], 20)
    yield nystroem("synthetic faces", many[:, ::7], 20)
    yield cca("mfeat", [views[1], views[0]], 5)
    yield cca("mfeat", [views[1], views[0]], 5, ridge=1)
    yield cca("mfeat", [views[1], views[2], views[4]], 10)
    yield cca("synthetic faces' halves", np.hsplit(many[:, ::7] / 255, 2), 10)
    yield robust_pca("shop.avi", read_frames(data("shop.avi")).pixels.reshape(157, -1) * 1.0)
    yield robust_pca("Yale B, one person", lit[:63] * 1.0)
    yield separate(data("shop.avi"), 96)
    yield separate(data("shop.avi"), 192)


if __name__ == "__main__":
    show(run())
