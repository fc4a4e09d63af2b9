"""The nearest-neighbour classifier, with the distances used on matrices of scores."""

from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClassifierMixin

from facefactor.estimators.base import SampleEstimator
from facefactor.estimators.checks import check_amount, check_count, encode_labels
from facefactor.linalg.arrays import Array, blocks, unit_length
from facefactor.linalg.index import Index

Metric = Literal["euclidean", "cosine", "yang", "assembled"]


class NearestNeighbor(ClassifierMixin, SampleEstimator):
    """Give each sample the label of the nearest training sample.

    With dⱼ as the length of column j of the difference between two matrices, ``metric`` is:

    - "euclidean": Σ dⱼ², equation 7 of the 2DFA paper;
    - "cosine": one minus the cosine between the flattened matrices;
    - "yang": Σ dⱼ (Yang et al. 2004);
    - "assembled": (Σ dⱼ^power)^(1/power) (Zuo, Zhang and Wang 2006).

    The last two need the columns, so flattened scores need ``image_shape``: after
    `FactorAnalysis2D` on images of 112 rows, ``(112, -1)`` serves any number of components.
    """

    def __init__(
        self,
        metric: Metric = "euclidean",
        *,
        power: float = 0.5,
        image_shape: tuple[int, int] | None = None,
    ) -> None:
        self.metric = metric
        self.power = power
        self.image_shape = image_shape

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.metric not in get_args(Metric):
            raise ValueError(f"Expected a metric in {get_args(Metric)}, got {self.metric!r}.")
        check_amount("power", self.power, zero=False)
        table = self._table(X, reset=True, copy=True)
        if self.metric in ("yang", "assembled") and self.image_shape_ is None:
            raise ValueError(f"metric={self.metric!r} expects a stack, or image_shape=(rows, m).")
        self.classes_, self._labels = encode_labels(y, len(table), least=1)
        self.index_ = Index(self._prepared(table))
        return self

    def predict(self, X: ArrayLike) -> Array:
        nearest = self.kneighbors(X, 1)[1][:, 0]
        labels: Array = self.classes_[self._labels[nearest]]
        return labels

    def kneighbors(self, X: ArrayLike, n_neighbors: int = 1) -> tuple[Array, Array]:
        """The distances and indices, both (n, n_neighbors), of the nearest training samples."""
        table = self._prepared(self._table(X, reset=False))
        check_count("n_neighbors", n_neighbors, len(self.index_), "the training samples")
        if self.metric == "euclidean":
            return self.index_.search(table, n_neighbors)
        if self.metric == "cosine":
            distances, indices = self.index_.search(table, n_neighbors)
            return distances / 2, indices

        distances = np.empty((len(table), n_neighbors), table.dtype)
        indices = np.empty(distances.shape, np.intp)
        for part in blocks(len(table), len(self.index_)):
            every = self._column_distances(table[part])
            indices[part] = np.argsort(every, kind="stable")[:, :n_neighbors]
            distances[part] = np.take_along_axis(every, indices[part], axis=1)
        return distances, indices

    def _prepared(self, table: Array) -> Array:
        if self.metric != "cosine":
            return table
        # A zero vector goes on an axis of its own, at right angles to every other.
        unit = unit_length(table)
        return np.column_stack([unit, ~unit.any(axis=1)])

    def _column_distances(self, table: Array) -> Array:
        assert self.image_shape_ is not None
        m, known = self.image_shape_[-1], self.index_.vectors
        power = self.power if self.metric == "assembled" else 1
        total = sum(cdist(table[:, j::m], known[:, j::m]) ** power for j in range(m))
        return np.power(total, 1 / power)
