"""The other estimators of images, beside the few lines of NumPy or OpenCV that each replaces."""

import cv2
import numpy as np
from harness import compare, show
from scipy.linalg import eigh
from sklearn.neighbors import KNeighborsClassifier

import facefactor as ff
from facefactor.datasets import make_faces


def pca_2d(images, _):
    centred = images - images.mean(axis=0)
    rows = centred.reshape(-1, images.shape[2])
    return centred @ np.linalg.eigh(rows.T @ rows)[1][:, :-4:-1]


def lda_2d(images, people):
    means = np.array([images[people == person].mean(axis=0) for person in np.unique(people)])
    within, between = (
        part.reshape(-1, images.shape[2])
        for part in (images - means[people], means - means.mean(0))
    )
    axes = eigh(between.T @ between, within.T @ within)[1][:, :-4:-1]
    return (images - images.mean(axis=0)) @ axes


def projection_combined(images, _):
    return [(x + 0.25 * np.outer(x.mean(axis=1), x.mean(axis=0)) / x.mean()) / 1.25 for x in images]


def svd_perturbation(images, _):
    parts = ((x.max(), *np.linalg.svd(x / x.max(), full_matrices=False)) for x in images)
    return [top * u * (s + 0.25 * s**1.25) @ v / 1.25 for top, u, s, v in parts]


def registration(images, _):
    """OpenCV's enhanced correlation, which finds a shift and a turn."""
    mean, flags = images.mean(axis=0, dtype=np.float32), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    moved = []
    for image in images.astype(np.float32):
        move = cv2.findTransformECC(mean, image, np.eye(2, 3, dtype="f4"), cv2.MOTION_EUCLIDEAN)[1]
        moved.append(
            cv2.warpAffine(image, move, mean.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
        )
    return moved


def lighting(images, _):
    """Tan and Triggs's steps."""
    roots = (np.float32(image) ** 0.2 for image in images)
    details = (cv2.GaussianBlur(x, (0, 0), 1) - cv2.GaussianBlur(x, (0, 0), 2) for x in roots)
    details = (x / np.mean(np.abs(x) ** 0.1) ** 10 for x in details)
    return [np.tanh(x / np.mean(np.minimum(10, np.abs(x)) ** 0.1) ** 10 / 10) for x in details]


BASELINES = [
    (ff.PCA2D(3), "NumPy", pca_2d),
    (ff.LDA2D(3, ridge=0), "NumPy and SciPy", lda_2d),
    (ff.ProjectionCombined(), "NumPy", projection_combined),
    (ff.SVDPerturbation(), "NumPy", svd_perturbation),
    (ff.Registration(), "OpenCV's ECC", registration),
    (ff.LightingNormalizer(), "Tan-Triggs in OpenCV", lighting),
]


def run():
    for count in 40, 400:
        yield from races(*make_faces(count, 10, light=1.5, pose=1.5))


def races(images, people):
    first = np.arange(len(images)) % 10 == 0

    def rank_1(*sides):
        tables = (np.reshape(side, (len(images), -1)) for side in sides)
        rates = (
            ff.NearestNeighbor().fit(X[first], people[first]).score(X[~first], people[~first])
            for X in tables
        )
        return "rank-1 {:.1%}, theirs {:.1%}".format(*rates)

    for model, name, plain in BASELINES:
        yield compare(
            f"`{type(model).__name__}`, fit and transform {len(images):,} images",
            lambda model=model: model.fit_transform(images, people),
            {name: lambda plain=plain: plain(images, people)},
            rank_1,
            goal=None,
            seconds=1,
        )

    X = ff.FactorAnalysis2D().fit_transform(images)
    known, asked = (X[::2], people[::2]), X[1::2]
    yield compare(
        f"`NearestNeighbor`, fit {len(asked):,} and predict as many",
        lambda: ff.NearestNeighbor().fit(*known).predict(asked),
        {"scikit-learn": lambda: KNeighborsClassifier(1).fit(*known).predict(asked)},
        lambda ours, theirs: f"{np.mean(ours == theirs):.1%} agree",
        seconds=1,
    )


if __name__ == "__main__":
    show(run())
