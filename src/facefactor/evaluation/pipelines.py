"""Any scikit-learn transformer, classifier or pipeline as a method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import decomposition
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline, make_pipeline

from facefactor.errors import DataError
from facefactor.estimators.base import SampleEstimator
from facefactor.estimators.kernel_pca import KernelPCA
from facefactor.estimators.lda import LDA
from facefactor.estimators.pca import PCA
from facefactor.estimators.two_dimensional import PCA2D, FactorAnalysis2D
from facefactor.evaluation.methods import Columns
from facefactor.evaluation.split import Split
from facefactor.linalg.arrays import Array

NESTED = PCA, KernelPCA, LDA, decomposition.PCA, decomposition.KernelPCA
"""Transformers whose first m outputs are those of a fit with m components."""


class EstimatorMethod:
    """Fit on the gallery alone; nearest neighbour follows unless the last step classifies.

    A range of components applies to the first transformer that has ``n_components``.
    """

    def __init__(self, estimator: Any) -> None:
        if not hasattr(estimator, "fit"):
            raise DataError(f"Expected a scikit-learn estimator, got {estimator!r}.")
        steps = estimator.named_steps.values() if isinstance(estimator, Pipeline) else [estimator]
        self.steps = [step for step in steps if step not in (None, "passthrough")]
        last = self.steps[-1]
        alone_reduces = len(self.steps) == 1 and isinstance(last, NESTED)
        self.classifier = self.steps.pop() if is_classifier(last) and not alone_reduces else None
        if not all(hasattr(step, "transform") for step in self.steps):
            raise DataError(f"Expected a classifier or a transformer, got {estimator!r}.")
        sized = (i for i, step in enumerate(self.steps) if hasattr(step, "n_components"))
        self.cut = next(sized, -1) + 1

    def settings(self, components: Sequence[int]) -> Sequence[int | None]:
        if not self.cut:
            return [None]
        own = self.steps[self.cut - 1].n_components
        return components or [own if isinstance(own, int) else None]

    def match(self, split: Split, m: int | None, most: int | None) -> tuple[Array, int]:
        gallery, probes = self._reduced(split, m, most)
        if rest := self.steps[self.cut :]:
            gallery, probes = _transformed(rest, gallery, split.labels, probes)
        if self.classifier is None:
            centre = gallery.mean(axis=0)
            return split.nearest(gallery - centre, probes - centre), gallery[0].nbytes
        fitted = clone(self.classifier).fit(gallery, split.labels)
        return _class_scores(fitted, probes, split), gallery[0].nbytes

    def _reduced(self, split: Split, m: int | None, most: int | None) -> tuple[Array, Array]:
        """The images after the steps up to the one with components."""
        head = self.steps[: self.cut]
        if m and len(head) == 1 and (columns := _as_columns(head[0])):
            return columns.features(split, m, most)

        def fit(count: int | None) -> tuple[Array, Array]:
            first = (self.steps or [self.classifier])[0]
            gallery, probes = (_as_input(stack, first) for stack in (split.gallery, split.probes))
            if not head:
                return gallery, probes
            last = clone(head[-1]).set_params(n_components=count) if count else head[-1]
            return _transformed([*head[:-1], last], gallery, split.labels, probes)

        if m and isinstance(head[-1], NESTED):
            gallery, probes = split.once(self, lambda: fit(most))
            return gallery[:, :m].copy(), probes[:, :m].copy()
        return fit(m)


def _as_columns(step: Any) -> Columns | None:
    """The same model in the form that shares its decomposition, if there is one."""
    if type(step) is PCA2D and step.direction == "columns":
        return Columns(loaded=False, unit_columns=step.unit_columns)
    if type(step) is FactorAnalysis2D and (step.direction, step.scores) == ("columns", "paper"):
        return Columns(step.rotation) if step.kaiser else None
    return None


def _as_input(stack: Array, first: Any) -> Array:
    """Our estimators take a stack, also inside a search. Others take flattened images."""
    while not isinstance(first, SampleEstimator):
        first = first[0] if isinstance(first, Pipeline) else getattr(first, "estimator", None)
        if first is None:
            return stack.reshape(len(stack), -1).astype(np.float32)
    return stack.astype(np.float32)


def _transformed(
    steps: list[Any], gallery: Array, labels: Array, probes: Array
) -> tuple[Array, Array]:
    pipeline = make_pipeline(*map(clone, steps))
    known = pipeline.fit_transform(gallery, labels)
    return np.asarray(known), np.asarray(pipeline.transform(probes))


def _class_scores(classifier: Any, probes: Array, split: Split) -> Array:
    """The finest scores that a classifier offers."""
    if hasattr(classifier, "kneighbors") and getattr(classifier, "n_neighbors", 1) == 1:
        distances, indices = classifier.kneighbors(probes, len(split.labels))
        return split.by_class(-np.take_along_axis(distances, indices.argsort(axis=1), axis=1))
    predicted = classifier.predict(probes)[:, None] == np.arange(split.n_classes)
    pairwise = "ovo" in [v for v in classifier.get_params().values() if isinstance(v, str)]
    if hasattr(classifier, "decision_function") and not pairwise:
        scores = np.asarray(classifier.decision_function(probes))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    elif hasattr(classifier, "predict_proba"):
        scores = np.asarray(classifier.predict_proba(probes))
    else:
        scores = predicted.astype(float)
    # An SVM breaks tied votes one way in `predict` and another in its scores. `predict` decides.
    return np.where(predicted, np.nextafter(scores.max(axis=1, keepdims=True), np.inf), scores)
