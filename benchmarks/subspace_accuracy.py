"""Rank-1 of the subspace methods on ORL, with a nearest neighbour after each. Prints Markdown.

FACEFACTOR_DATA=... python benchmarks/subspace_accuracy.py
"""

import numpy as np
from second_paper import orl, row, table
from sklearn.pipeline import make_pipeline

import facefactor as ff

METHODS = {
    "`PCA()`": [ff.PCA()],
    "`KernelPCA()`": [ff.KernelPCA()],
    "`LDA()`": [ff.LDA()],
    "`LDA2D(3)`": [ff.LDA2D(3)],
    "`KernelFisher()`": [ff.KernelFisher()],
    "`Laplacianfaces()`": [ff.Laplacianfaces()],
    "(PC)²A": [ff.ProjectionCombined(), ff.PCA()],
    "E(PC)²A": [ff.ProjectionCombined(beta=1.5), ff.PCA()],
    "SVD perturbation": [ff.SVDPerturbation(), ff.PCA()],
}
PERSON, PHOTO = np.divmod(np.arange(400), 10)


def rank_1(scores, enrolled, asked):
    nearest = ff.NearestNeighbor().fit(scores[enrolled], PERSON[enrolled])
    return 100 * nearest.score(scores[asked], PERSON[asked])


def trained_on_the_gallery(model, faces, count):
    """Fold k enrols ``count`` photos of everyone, from photo k on."""
    folds = [(PHOTO - first) % 10 < count for first in range(10)]
    return np.mean([rank_1(model.fit(faces[k], PERSON[k]).transform(faces), k, ~k) for k in folds])


def trained_on_others(model, faces):
    """Learn from every other person, enrol one photo of each of the rest, and swap the halves."""
    rates = []
    for others in PERSON % 2 == 0, PERSON % 2 == 1:
        scores = model.fit(faces[others], PERSON[others]).transform(faces)
        rates += [rank_1(scores, ~others & (k == PHOTO), ~others & (k != PHOTO)) for k in range(10)]
    return np.mean(rates)


if __name__ == "__main__":
    faces = orl().reshape(400, 112, 92)
    table("ORL, rank-1 %", "Method", "One photo each", "Five each", "One each, trained on others")
    for name, steps in METHODS.items():
        model = make_pipeline(*steps)
        rates = [trained_on_the_gallery(model, faces, count) for count in (1, 5)]
        row(name, *(f"{rate:.1f}" for rate in (*rates, trained_on_others(model, faces))))
