"""Scores from a scikit-learn classifier."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from facefactor.estimators.representation import ESRC, SRC
from facefactor.evaluation.methods.base import Scorer, TemplateScorer, in_blocks
from facefactor.linalg.arrays import Array


class ClassifierScorer(Scorer):
    """Fitting a copy of the classifier is what enrols a gallery.

    One that is ``fitted`` already, and knows every enrolled class, is used as it stands.
    """

    def __init__(self, features: Array, labels: Array, classifier: Any, fitted: bool) -> None:
        self.features, self.labels, self.classifier = features, labels, classifier
        self.template_bytes = 4 * features[0].size
        # A neighbours classifier holds its old gallery, so it always enrols the new one.
        is_usable = fitted and not hasattr(classifier, "kneighbors")
        self.known_classes = getattr(classifier, "classes_", ()) if is_usable else ()

    def identify(self, gallery: Array, probes: Array) -> Iterator[Array]:
        classes, codes = np.unique_inverse(self.labels[gallery])
        gives_distances = hasattr(self.classifier, "decision_function") and len(classes) > 2
        if is_nearest_neighbour(self.classifier) and not gives_distances:
            yield from self._by_distance().identify(gallery, probes)
            return
        known = {str(label): column for column, label in enumerate(self.known_classes)}
        if known.keys() >= set(classes):
            model, columns = self.classifier, [known[label] for label in classes]
        else:
            model, columns = self._fit(self.features[gallery], codes), list(range(len(classes)))
            if not np.array_equal(model.classes_, columns):
                raise ValueError("the classifier knows other classes, and cannot be fitted again")
        for part in in_blocks(probes, gallery):
            yield _class_scores(model, self.features[part])[:, columns]

    def verify(self, pairs: Array) -> Array:
        if not is_nearest_neighbour(self.classifier):
            raise ValueError("a classifier cannot score pairs; give only the steps before it")
        return self._by_distance().verify(pairs)

    def _fit(self, features: Array, codes: Array) -> Any:
        model = clone(self.classifier, safe=False)
        model.fit(features, codes)
        if not hasattr(model, "classes_"):
            model.classes_ = np.unique(codes)
        return model

    def _by_distance(self) -> TemplateScorer:
        def compare(probes: Array, enrolled: Array) -> Array:
            model = self._fit(enrolled, np.zeros(len(enrolled), int))
            distances, indices = model.kneighbors(probes, len(enrolled))
            # Every other Euclidean score here is of the squared distance.
            power = 2 if getattr(model, "effective_metric_", None) == "euclidean" else 1
            return -np.take_along_axis(distances**power, indices.argsort(axis=1), axis=1)

        return TemplateScorer(self.features, self.labels, compare)


def is_nearest_neighbour(classifier: Any) -> bool:
    return hasattr(classifier, "kneighbors") and getattr(classifier, "n_neighbors", 1) == 1


def _class_scores(classifier: Any, probes: Array) -> Array:
    """The finest scores that a classifier offers. The log of a posterior is like a distance."""
    if isinstance(classifier, SRC | ESRC):  # Their `predict` would solve every lasso again.
        return -classifier.residuals(probes)
    predicted = np.asarray(classifier.predict(probes))[:, None] == classifier.classes_
    settings = classifier.get_params().values() if hasattr(classifier, "get_params") else ()
    pairwise = "ovo" in [value for value in settings if isinstance(value, str)]
    if hasattr(classifier, "decision_function") and not pairwise:
        scores = np.asarray(classifier.decision_function(probes))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    elif hasattr(classifier, "predict_joint_log_proba"):
        scores = classifier.predict_joint_log_proba(probes)
    elif hasattr(classifier, "predict_proba"):
        chances = np.asarray(classifier.predict_proba(probes), float)
        # A forest's or a vote's zeros count as half the least chance that the probe has.
        least = chances.min(axis=1, keepdims=True, where=chances > 0, initial=1)
        scores = np.log(np.where(chances > 0, chances, least)) - np.log(2) * (chances <= 0)
    else:
        scores = predicted.astype(float)
    # An SVM breaks tied votes one way in `predict` and another in its scores. `predict` decides.
    return np.where(predicted, np.nextafter(scores.max(axis=1, keepdims=True), np.inf), scores)
