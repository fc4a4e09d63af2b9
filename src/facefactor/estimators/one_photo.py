"""Preprocessing for one photo per person, to go before PCA or PCA2D in a pipeline."""

import warnings
from typing import Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_non_negative

from facefactor.estimators.base import SampleTransformer
from facefactor.estimators.checks import check_amount
from facefactor.linalg.arrays import Array
from facefactor.linalg.one_photo import combine_projections, perturb_singular_values


class _ImageFilter(SampleTransformer):
    """Changes each image by itself, so fitting only notes the shape."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Note the shape of a stack (n, rows, cols), or of flattened images."""
        stack = self._stack(X, reset=True)
        self._filter(stack[:1])  # Bad parameters show now, not at the first transform.
        if self.image_shape_ is None:
            message = "Expected a stack or image_shape; taking each sample as an image of one row."
            warnings.warn(message, stacklevel=2)
        self._n_features_out = stack[0].size
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The changed images, flattened: (n, rows · cols)."""
        stack = self._stack(X, reset=False)
        return self._filter(stack).reshape(len(stack), -1)

    def _filter(self, stack: Array) -> Array:
        raise NotImplementedError


class ProjectionCombined(_ImageFilter):
    """Blend each image with the map of its row and column means: the first step of (PC)²A.

    ``beta`` adds the same map of the squared image, which gives E(PC)²A; try 1.5. See
    `facefactor.linalg.one_photo.combine_projections`.
    """

    def __init__(
        self, alpha: float = 0.25, beta: float = 0.0, *, image_shape: tuple[int, int] | None = None
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.image_shape = image_shape

    def _filter(self, stack: Array) -> Array:
        check_non_negative(stack, "ProjectionCombined, which expects intensities of 0 or more")
        alpha, beta = check_amount("alpha", self.alpha), check_amount("beta", self.beta)
        return combine_projections(stack, alpha, beta)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class SVDPerturbation(_ImageFilter):
    """Blend each image with a copy whose singular values are raised to ``power``.

    That favours the coarse structure, which changes least between photos. See
    `facefactor.linalg.one_photo.perturb_singular_values`.
    """

    def __init__(
        self,
        alpha: float = 0.25,
        power: float = 1.25,
        *,
        image_shape: tuple[int, int] | None = None,
    ) -> None:
        self.alpha = alpha
        self.power = power
        self.image_shape = image_shape

    def _filter(self, stack: Array) -> Array:
        power = check_amount("power", self.power, zero=False)
        return perturb_singular_values(stack, check_amount("alpha", self.alpha), power)
