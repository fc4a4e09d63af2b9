"""Representation and alignment: one space in which any view can be compared with any other."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from facefactor.estimators.base import SampleTransformer
from facefactor.estimators.checks import check_amount, check_count, check_labels, encode_labels
from facefactor.estimators.multiview.base import MultiviewEstimator, check_ranks, flat
from facefactor.linalg.arrays import Array, reciprocal
from facefactor.linalg.lda import class_mean_scores, discriminants
from facefactor.linalg.multiview.cca import (
    CrossCovariances,
    cca,
    cross_covariances,
    spaces_and_covariances,
    weighted_cca,
)
from facefactor.linalg.multiview.cross_validation import (
    SHARES,
    Task,
    best_for_identifying,
    best_for_matching,
)
from facefactor.linalg.pca import Eigenspace, project


class _SharedSpace(MultiviewEstimator, SampleTransformer):
    """One linear map for each view: ``means_[v]`` (p,) and ``components_[v]`` (k, p)."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        view_sizes: Sequence[int] | None = None,
        ridge: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.view_sizes = view_sizes
        self.ridge = ridge

    def transform(self, X: ArrayLike) -> Array:
        """Every view's scores, side by side: (n, views · n_components_)."""
        return np.hstack(self._scores(X))

    def transform_view(self, X: ArrayLike, view: int) -> Array:
        """The scores (n, n_components_) of samples that are seen in one view only."""
        check_is_fitted(self)
        view = self._view_index("view", view)
        return project(self._one_view(X, view), self.means_[view], self.components_[view])

    def _scores(self, X: ArrayLike) -> list[Array]:
        views = map(flat, self._views(X, reset=False))
        return list(map(project, views, self.means_, self.components_))

    def _keep(self, spaces: Sequence[Eigenspace], components: list[Array]) -> Self:
        self.means_, self.components_ = [space.mean for space in spaces], components
        self.n_components_ = len(components[0])
        self._n_features_out = len(spaces) * self.n_components_
        return self


class MultiviewCCA(_SharedSpace):
    """Canonical correlation analysis of two or more views.

    Maximises Σᵤ≠ᵥ wᵤᵀCᵤᵥwᵥ with Σᵥ wᵥᵀ(Cᵥᵥ + ridge)wᵥ fixed, where C holds the covariances.

    Parameters
    ----------
    n_components : a count up to the lowest rank of a view, each with the same weight. By default
        each is scaled by its squared correlation instead, and the faintest are dropped.
    view_sizes : the views' widths, if X is a table.
    ridge : regularisation, in the units of `LDA`'s. By default it is cross-validated, for finding
        a new person's other samples; a number fits many times faster. With 0, any two views that
        have more features than samples correlate perfectly.
    task : what the ridge is chosen for: "cross-view" to match the `transform_view` of one view to
        that of another, "all-views" to match the whole `transform`, or "both".

    Attributes
    ----------
    correlations_ : (n_components_,), regularised, largest first. They flatter the training
        samples; `score` on other samples does not.
    means_, components_ : for each view, (features,) and (n_components_, features).
    ridge_ : the ridge in use.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        view_sizes: Sequence[int] | None = None,
        ridge: float | None = None,
        task: Task = "both",
    ) -> None:
        super().__init__(n_components, view_sizes=view_sizes, ridge=ridge)
        self.task = task

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from samples that have every view.

        ``y`` says whose each sample is, and serves only to choose the ridge. Without it, keep each
        person's samples together.
        """
        if self.task not in get_args(Task):
            raise ValueError(f"Expected a task in {get_args(Task)}, got {self.task!r}.")
        table = self._joined(X, reset=True)
        spaces, covariances = spaces_and_covariances(
            table, self.view_sizes_, regularised=self.ridge != 0
        )
        rank = check_ranks(spaces)
        if self.n_components is not None:
            check_count("n_components", self.n_components, rank, "the lowest rank of a view")

        def learn(known: list[Eigenspace], _: Array) -> Callable[[float], list[Array]]:
            between = cross_covariances(known)
            return lambda ridge: self._solve(known, between, ridge)[1]

        if self.ridge is None:
            self.ridge_ = best_for_identifying(spaces, _people(y, len(table)), learn, self.task)
        else:
            self.ridge_ = check_amount("ridge", self.ridge)
        self.correlations_, components = self._solve(spaces, covariances, self.ridge_)
        return self._keep(spaces, components)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The correlation between the views' scores, averaged over components and pairs."""
        scores = np.array(self._scores(X), dtype=np.float64)
        scores -= scores.mean(axis=1, keepdims=True)
        scores *= reciprocal(np.linalg.norm(scores, axis=1, keepdims=True))
        pairs = np.tensordot(scores, scores, axes=([1, 2], [1, 2])) / self.n_components_
        return float(pairs[np.triu_indices(len(pairs), 1)].mean())

    def _solve(
        self, spaces: list[Eigenspace], covariances: CrossCovariances, ridge: float
    ) -> tuple[Array, list[Array]]:
        if self.n_components is None:
            return weighted_cca(spaces, covariances, ridge)
        count = min(self.n_components, *(space.rank for space in spaces))
        return cca(spaces, covariances, ridge, count)


class MultiviewLDA(_SharedSpace):
    """Multi-view discriminant analysis (Kan, Shan, Zhang, Lao and Chen 2012).

    Fisher's criterion on the scores of all views pooled: a class gathers in one place, whichever
    view it is seen in. Each view is centred on its own mean. One sample per class is enough.

    Parameters are as in `MultiviewCCA`, but it has no ``task``, and ``n_components`` is at most one
    less than the classes. By default that is cross-validated with the ridge, or takes its limit if
    a ridge is given.
    ``separations_`` holds each component's ratio of between-class to within-class scatter.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from samples that have every view, and their labels."""
        spaces = self._eigenspaces(X)
        self.classes_, codes = encode_labels(y, len(spaces[0].table))
        count = min(len(self.classes_) - 1, self.n_features_in_)
        if self.n_components is not None:
            limit = f"{len(self.classes_)} classes, n_features={self.n_features_in_}"
            count = check_count("n_components", self.n_components, count, limit)

        def learn(known: list[Eigenspace], codes: Array) -> Callable[[float], list[Array]]:
            return lambda ridge: _pooled_fisher(known, codes, ridge, min(count, codes.max()))[1]

        if self.ridge is None:
            shares = SHARES if self.n_components is None else (1,)
            self.ridge_, share = best_for_matching(spaces, codes, learn, shares)
        else:
            self.ridge_, share = check_amount("ridge", self.ridge), 1
        self.separations_, components = _pooled_fisher(
            spaces, codes, self.ridge_, ceil(share * count)
        )
        return self._keep(spaces, components)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _people(y: ArrayLike | None, count: int) -> Array | None:
    """A code for each sample's label. Any other target that a pipeline passes on is ignored."""
    if y is None or np.asarray(y).ndim != 1:
        return None
    codes = np.unique_inverse(check_labels(y, count))[1]
    return codes if codes.any() else None


def _pooled_fisher(
    spaces: list[Eigenspace], codes: Array, ridge: float, count: int
) -> tuple[Array, list[Array]]:
    means = np.hstack([class_mean_scores(space, codes) for space in spaces])
    return discriminants(spaces, means, np.bincount(codes), ridge, count)
