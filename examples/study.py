"""A single-sample study from start to finish: baselines, your own method, tables and figures."""

import sys
from pathlib import Path

import numpy as np

from facefactor import report
from facefactor.datasets import Dataset, make_faces
from facefactor.evaluation import evaluate, kth_photo, split_people


def gradients(images):
    """The method under study: a stack (n, rows, cols) in, and features for each image out."""
    slopes = np.stack(np.gradient(images, axis=(1, 2)), axis=1)
    return slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 4)


# With real faces this is load_images("yaleb/"), and `by` can be a pattern or a CSV column.
lamps = "1 soft", "2 hard", "3 harsh"
shots = [make_faces(40, 7, shape=(56, 46), light=light, pose=0.7) for light in (0.5, 1.5, 2.5)]
lamp = np.tile([0, 0, 0, 1, 1, 2, 2], 40)
data = Dataset.of(np.choose(lamp[:, None, None], [images for images, _ in shots]), shots[0][1])
lamp_of = dict(zip(data.names, np.take(lamps, lamp), strict=True))

# Half of the people train the methods and choose each one's m. The others enrol one photo each.
generic, others = split_people(data, 0.5)
methods = {
    "Eigenfaces": "pca",
    "Fisherfaces": "lda",
    "Laplacianfaces": "laplacianfaces",
    "2DFA": "2dfa",
    "LBPH": "lbph",
    "SRC": "src",
    "ESRC": "esrc",
    "CRC": "crc",
    "Gradients": gradients,
}
found = evaluate(
    others,
    methods,
    kth_photo(others.labels, folds=3),
    components={"Eigenfaces": [10, 30, 100], "Fisherfaces": [5, 10, 19], "2DFA": [2, 5, 10]},
    train=generic,
    choose_m=True,
    by=[lamp_of[name] for name in others.names],
)

report.write_latex(found, sys.stdout)
report.save_figures(found, "figures")
Path("study.html").write_text(report.evaluation_html(found, "A study"), encoding="utf-8")
