"""The baselines of a one-photo study: choose their constants, then measure them. Prints Markdown.

FACEFACTOR_DATA=... python benchmarks/baselines.py [fit]

``fit`` tries the constants on half of each set's people. Without it, the defaults are measured on
the other half, with the first half as the training set. Either takes a few minutes.
"""

import sys
import warnings
from math import ceil

import numpy as np
from harness import data
from second_paper import row, table
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

import facefactor as ff
from facefactor.datasets import load_images
from facefactor.evaluation import (
    CopyWarning,
    Fold,
    detect_faces,
    evaluate,
    fixed_gallery,
    kth_photo,
    random_photos,
    split_people,
)

SHAPE = 112, 92
PROBES = 400


def data_sets():
    """Each set's name, its images, and its protocol with one photo each."""

    def in_turn(faces):
        return kth_photo(faces.labels, 3)

    def frontal(faces):
        return fixed_gallery(faces.names, "*_P00A+000E+00.*")

    yield "ORL", load_images(data("orl")), in_turn
    yield "Yale B", load_images(data("yaleb"), shape=SHAPE), frontal
    yield "LFW-158", detect_faces(load_images(data("lfw158"), shape=SHAPE)), in_turn


def rates(faces, methods, folds, **options):
    """To save time, on about `PROBES` evenly spaced probes."""
    step = ceil(sum(len(fold.probes) for fold in folds) / PROBES)
    folds = [Fold(fold.gallery, fold.probes[::step]) for fold in folds]
    return [100 * result.rank1 for result in evaluate(faces, methods, folds, **options).results]


def fit():
    methods = {f"SRC {alpha}": ff.SRC(alpha) for alpha in (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1)}
    methods |= {f"ESRC {alpha}": ff.ESRC(alpha) for alpha in (0.001, 0.003, 0.01, 0.03)}
    methods |= {f"CRC {alpha}": ff.CRC(alpha) for alpha in (0.0001, 0.001, 0.01, 0.1, 1)}
    distance = {}
    for axes in 50, 100, 200, 400, None:
        for name in "euclidean", "cosine":
            methods[f"LDA {axes} {name}"] = ff.LDA(pca_components=axes)
            distance[f"LDA {axes} {name}"] = name
    columns = {}
    for name, faces, protocol in data_sets():
        half = split_people(faces)[0]
        train, rest = split_people(half)
        five = random_photos(half.labels, 5, folds=1)
        columns[name] = rates(rest, methods, protocol(rest), train=train, distance=distance)
        columns[f"{name}, five each"] = rates(half, methods, five, distance=distance)
    table("Rank-1 % on the first half of the people", "Setting", *columns, "Mean")
    for title, own in zip(methods, np.transpose(list(columns.values())), strict=True):
        row(title, *(f"{rate:.1f}" for rate in (*own, own.mean())))


def measure():
    methods = {name: name for name in ("pca", "2dfa", "lda", "src", "esrc", "crc")}
    methods["LDA(), Euclidean"] = ff.LDA()
    methods["scikit-learn"] = make_pipeline(PCA(100, random_state=0), LinearDiscriminantAnalysis())
    columns = {}
    for name, faces, protocol in data_sets():
        train, rest = split_people(faces)
        options = {"train": train, "distance": {"scikit-learn": "cosine"}}
        found = evaluate(rest, methods, protocol(rest), **options)
        columns[name] = [f"{100 * r.rank1:.1f} ± {100 * r.spread:.1f}" for r in found.results]
    table("Rank-1 % on the other half, one photo each", "Method", *columns)
    for cells in zip(methods, *columns.values(), strict=True):
        row(*cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore", CopyWarning)
    fit() if sys.argv[1:] == ["fit"] else measure()
