"""2DFA and 2DPCA: subspaces of the columns or rows of images, which stay matrices."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from facefactor.estimators import chunked
from facefactor.estimators.base import SampleTransformer
from facefactor.estimators.checks import PIXELS, check_scores
from facefactor.linalg import factors
from facefactor.linalg.arrays import Array, float_type
from facefactor.linalg.eigen import count_components
from facefactor.linalg.moments import Moments
from facefactor.linalg.rotation import RotationName, rotate

Direction = Literal["columns", "rows", "both"]
Components = float | tuple[float, float] | None

MAX_SIDE = 8192


@dataclass(frozen=True, eq=False)
class Subspace:
    """What was learnt about the p columns, or the p rows, of the images."""

    loadings: Array
    """(p, m)"""
    weights: Array
    """(p, m): scores are the standardised image times these."""
    communalities: Array
    """(p,): how much of each column's variance the m factors explain."""
    explained_variance: Array
    """(m,), falling."""
    explained_variance_ratio: Array
    """(m,)"""
    factor_correlations: Array
    """(m, m)"""


class Subspace2D(SampleTransformer):
    """The steps that 2DFA and 2DPCA share. They differ in `_factors` alone."""

    n_components: Components
    direction: Direction
    unit_columns: bool

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from a stack (n, rows, cols), or from flattened images of ``image_shape``.

        A memory-mapped file or a Dask array is read a piece at a time.
        """
        return self._solve(self._measure(X, reset=True, ensure_min_samples=2))

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from more images. The result is that of `fit` on all the images so far."""
        if not hasattr(self, "moments_"):
            return self._solve(self._measure(X, reset=True))
        return self._solve(self.moments_ + self._measure(X, reset=False))

    def transform(self, X: ArrayLike) -> Array:
        """Each image's matrix of scores, of shape ``score_shape_``, flattened row by row.

        A Dask array gives a Dask array, which is not computed yet.
        """
        if chunked.is_chunked(X):
            self._images(chunked.head(X), reset=False)
            return chunked.map_rows(type(self).transform, self, X, self._n_features_out)
        stack = self._images(X, reset=False)
        first, second = self._subspaces()
        unit_columns = self._scales(stack)
        scores = factors.project(
            stack, self.moments_.mean, first.weights, unit_columns=unit_columns
        )
        _require_finite(scores)
        if second:
            scores = second.weights.T.astype(scores.dtype) @ scores
        return self._oriented(scores).reshape(len(stack), -1)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The nearest images that have these scores, at unit columns if the model scales them."""
        scores = check_scores(self, X)
        first, second = self._subspaces()
        images = self._oriented(scores.reshape(-1, *self.score_shape_))
        if second:
            images = np.linalg.pinv(second.weights).T.astype(scores.dtype) @ images
        images = images @ np.linalg.pinv(first.weights).astype(scores.dtype)
        images += self.moments_.mean
        return self._as_given(self._oriented(images))

    def reconstruct(self, X: ArrayLike) -> Array:
        """Images as the model sees them: through the scores and back, in their own units."""
        stack = self._images(X, reset=False)
        images = self.inverse_transform(self.transform(X))
        images = self._oriented(images.reshape(self._oriented(stack).shape))
        if self._scales(stack):
            images *= np.linalg.norm(stack, axis=1, keepdims=True)
        return self._oriented(images).reshape(np.shape(X))

    def _factors(self, unrotated: Array, axes: Array) -> tuple[Array, Array, Array, Array]:
        """The loadings, score weights, variances and correlations."""
        raise NotImplementedError

    def _images(self, X: ArrayLike, *, reset: bool, **checks: int) -> Array:
        if self.direction not in ("columns", "rows", "both"):
            raise ValueError(
                f"Expected direction 'columns', 'rows' or 'both', got {self.direction!r}."
            )
        stack = self._stack(X, reset=reset, dtype=PIXELS, ensure_all_finite=False, **checks)
        if max(stack.shape[1:]) > MAX_SIDE:
            raise ValueError(
                f"Expected images of at most {MAX_SIDE} pixels a side, got {stack.shape[1:]}. "
                "Flattened images need image_shape=(rows, cols)."
            )
        return self._oriented(stack)

    def _oriented(self, stack: Array) -> Array:
        """Working along rows is working along the columns of the transposed images."""
        return stack.swapaxes(-1, -2) if self.direction == "rows" else stack

    def _scales(self, stack: Array) -> bool:
        """Scaling a plain table's one-number columns would leave nothing but their signs."""
        return self.unit_columns and stack.shape[1] > 1

    def _measure(self, X: ArrayLike, *, reset: bool, **checks: int) -> Moments:
        stack = self._images(chunked.head(X) if chunked.is_chunked(X) else X, reset=reset, **checks)
        if reset:
            self._dtype = float_type(stack)
        if chunked.is_chunked(X):
            return chunked.total(partial(type(self)._measure, reset=False), self, X)
        both = self.direction == "both"
        moments = factors.image_moments(stack, unit_columns=self._scales(stack), rows=both)
        _require_finite(moments.scatter)
        return moments

    def _solve(self, moments: Moments) -> Self:
        wanted = self.n_components
        m_rows, m_columns = wanted if isinstance(wanted, tuple) else (wanted, wanted)
        columns = rows = None
        if self.direction == "rows":
            main = rows = self._subspace(moments.scatter, moments.count, m_rows, "rows")
        else:
            main = columns = self._subspace(moments.scatter, moments.count, m_columns, "columns")
        if moments.row_scatter is not None:
            rows = self._subspace(moments.row_scatter, moments.count, m_rows, "rows")

        self.moments_, self.columns_, self.rows_ = moments, columns, rows
        self.mean_ = self._oriented(moments.mean).astype(self._dtype)
        self.n_components_ = main.loadings.shape[1]
        self.loadings_ = main.loadings
        self.components_ = main.weights.T
        self.communalities_ = main.communalities
        self.explained_variance_ = main.explained_variance
        self.explained_variance_ratio_ = main.explained_variance_ratio
        self.factor_correlations_ = main.factor_correlations
        self.score_shape_ = (
            rows.loadings.shape[1] if rows else self.mean_.shape[0],
            columns.loadings.shape[1] if columns else self.mean_.shape[1],
        )
        self._n_features_out = self.score_shape_[0] * self.score_shape_[1]
        return self

    def _subspace(self, scatter: Array, count: int, wanted: float | None, side: str) -> Subspace:
        values, vectors = factors.spectrum(scatter, count, self._dtype)
        m = count_components(wanted, values, f"the images have {len(values)} {side}")
        unrotated = factors.loadings(values, vectors, m)
        loadings, weights, variances, correlations = self._factors(unrotated, vectors[:, :m])
        communalities, ratio = (unrotated**2).sum(axis=1), variances / (values.sum() or 1)
        fields = loadings, weights, communalities, variances, ratio, correlations
        return Subspace(*(field.astype(self._dtype) for field in fields))

    def _subspaces(self) -> tuple[Subspace, Subspace | None]:
        first, *rest = (part for part in (self.columns_, self.rows_) if part)
        return first, rest[0] if rest else None


def _require_finite(result: Array) -> None:
    """A bad pixel always shows in the result, which is far quicker to check than the images."""
    if not np.isfinite(result).all():
        raise ValueError("Expected finite pixels, but the input contains NaN or infinity.")


class FactorAnalysis2D(Subspace2D):
    """Two-dimensional factor analysis (Machado 2015): Y = F·Aᵀ + ε for each image Y.

    Parameters
    ----------
    n_components : a count m, a share of variance between 0 and 1, or None for all. With
        ``direction="both"`` it may be a pair, for the rows and for the columns.
    rotation : "quartimax", "varimax", "promax" or None.
    scores : "paper", or "least-squares", which whitens and so recognises worse as m grows.
    kaiser : whether to rotate with Kaiser's normalisation.
    direction : "columns" gives (rows, m) scores, "rows" gives (m, cols), and "both" (m, m).
    image_shape : (rows, cols) of flattened input. Without it, a table is a stack of one-row
        images, which gives the principal-component factor analysis of its covariances.

    Attributes
    ----------
    loadings_, communalities_, explained_variance_, explained_variance_ratio_,
    factor_correlations_ : as in `Subspace`, for the columns unless ``direction="rows"``.
    components_ : (m, p), the transposed score weights.
    columns_, rows_ : the `Subspace` of each side, or None for a side that is not reduced.
    mean_ : (rows, cols), the mean of the scaled images.
    score_shape_ : the shape of one image's scores before they are flattened.
    """

    unit_columns = True

    def __init__(
        self,
        n_components: Components = 2,
        rotation: RotationName | None = "quartimax",
        *,
        scores: factors.Scores = "paper",
        kaiser: bool = True,
        direction: Direction = "columns",
        image_shape: tuple[int, int] | None = None,
    ) -> None:
        self.n_components = n_components
        self.rotation = rotation
        self.scores = scores
        self.kaiser = kaiser
        self.direction = direction
        self.image_shape = image_shape

    def _factors(self, unrotated: Array, axes: Array) -> tuple[Array, Array, Array, Array]:
        rotated = rotate(unrotated, self.rotation, kaiser=self.kaiser)
        weights = factors.score_weights(rotated.loadings, self.scores)
        return rotated.loadings, weights, rotated.variances, rotated.correlations


class PCA2D(Subspace2D):
    """Two-dimensional PCA (Yang, Zhang, Frangi and Yang 2004): F = Y·Q for each centred image Y.

    ``unit_columns=True`` first scales each column to unit length, as 2DFA does, which gives the
    2DFA paper's baseline. The other parameters and the attributes are those of `FactorAnalysis2D`;
    ``components_`` holds the orthonormal axes.
    """

    def __init__(
        self,
        n_components: Components = 2,
        unit_columns: bool = False,
        *,
        direction: Direction = "columns",
        image_shape: tuple[int, int] | None = None,
    ) -> None:
        self.n_components = n_components
        self.unit_columns = unit_columns
        self.direction = direction
        self.image_shape = image_shape

    def _factors(self, unrotated: Array, axes: Array) -> tuple[Array, Array, Array, Array]:
        return unrotated, axes, (unrotated**2).sum(axis=0), np.eye(axes.shape[1])
