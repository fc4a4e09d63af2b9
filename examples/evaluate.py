"""Compare named methods and a pipeline of your own, with strangers among the probes."""

from pathlib import Path

from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from facefactor import FactorAnalysis2D
from facefactor.datasets import Dataset, make_faces
from facefactor.evaluation import evaluate, kth_photo, open_set
from facefactor.report import evaluation_html

data = Dataset.of(*make_faces(24, 5))  # or load_images("orl/")
methods = {
    "Eigenfaces": "pca",
    "2DFA": "2dfa",
    "2DFA and ridge": make_pipeline(FactorAnalysis2D(), RidgeClassifier()),
}
folds = open_set(kth_photo(data.labels), data.labels, strangers=0.25)
evaluation = evaluate(data, methods, folds, components=[2, 5, 10])

for result in evaluation.results:
    low, high = result.interval  # 95%, over people
    print(f"{result!s:24} rank-1 {result.rank1:.1%}, from {low:.1%} to {high:.1%}")
Path("evaluation.html").write_text(evaluation_html(evaluation), encoding="utf-8")
