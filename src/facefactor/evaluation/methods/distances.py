"""Score features by their distance to the nearest enrolled image."""

import numpy as np

from facefactor.evaluation.methods.base import Scorer, TemplateScorer
from facefactor.linalg.arrays import Array, unit_length

DISTANCES = "euclidean", "cosine", "yang", "assembled"
"""Those of `NearestNeighbor`. The last two need features that are matrices."""


def nearest_neighbour(features: Array, labels: Array, distance: str) -> Scorer:
    """Take a row or a matrix of features for each image."""
    table = np.asarray(features).reshape(len(features), -1)
    if distance == "euclidean":
        # Centring moves no distance, and keeps the small ones from being lost in float32.
        centred = table - table[:: 1 + len(table) // 32].mean(axis=0)
        return TemplateScorer(centred.astype("f4", copy=False), labels, _minus_squared_distances)
    if distance == "cosine":
        return TemplateScorer(unit_length(table.astype(float)).astype("f4"), labels, np.inner)
    if features.ndim == 2:
        raise ValueError(f"the {distance} distance needs matrices of features, as 2DFA's are")

    from facefactor.estimators.neighbors import NearestNeighbor  # scikit-learn is slow to import.
    from facefactor.evaluation.methods.classifiers import ClassifierScorer

    return ClassifierScorer(features, labels, NearestNeighbor().set_params(metric=distance), False)


def _minus_squared_distances(probes: Array, enrolled: Array) -> Array:
    scores: Array = 2 * (probes @ enrolled.T) - np.vecdot(enrolled, enrolled)
    scores -= np.vecdot(probes, probes)[:, None]
    return scores
