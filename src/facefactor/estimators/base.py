"""What every estimator shares: how it reads samples, and what it tells scikit-learn."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from facefactor.linalg.arrays import Array

FLOATS = (np.float64, np.float32)


class SampleEstimator(BaseEstimator):
    """An estimator of samples that come as a stack (n, rows, cols) or flattened (n, features).

    scikit-learn only counts features, and would take 92 × 112 images after 112 × 92. So the shape
    of a sample is kept in ``image_shape_`` and enforced. It comes from the first stack, or from
    an ``image_shape`` parameter if the estimator has one, and is None for a plain table.
    """

    image_shape_: tuple[int, ...] | None

    def _table(self, X: ArrayLike, *, reset: bool, **checks: Any) -> Array:
        """Validate samples and return them flattened. ``checks`` go to ``check_array``."""
        if not reset:
            check_is_fitted(self)
        if not hasattr(X, "shape"):
            X = np.asarray(X)
        shape = np.shape(X)
        expected = self._declared_shape(prod(shape[1:])) if reset else self.image_shape_
        if len(shape) > 2:
            expected = expected or shape[1:]
            if shape[1:] != expected:
                hint = " Are they transposed?" if shape[:0:-1] == expected else ""
                raise ValueError(f"Expected images of shape {expected}, got {shape[1:]}.{hint}")
            X = np.reshape(X, (shape[0], prod(expected)))
        elif len(shape) == 2 and expected and shape[1] != prod(expected):
            hint = " Pass a single image as image[None]." if shape == expected else ""
            raise ValueError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting "
                f"{prod(expected)} features as input: flattened images of shape {expected}.{hint}"
            )
        table: Array = validate_data(self, X, reset=reset, **{"dtype": FLOATS, **checks})
        if reset:
            # Forget the last fit, so that one that fails from here on leaves no mix of the two.
            for name in vars(self).keys() - {"n_features_in_", "feature_names_in_"}:
                if name.endswith("_"):
                    delattr(self, name)
            self.image_shape_, self._given_shape = expected, shape[1:]
        return table

    def _stack(self, X: ArrayLike, *, reset: bool, **checks: Any) -> Array:
        """Validate samples and return them as a stack. A plain table has images of one row."""
        table = self._table(X, reset=reset, **checks)
        shape = self.image_shape_ or (1, table.shape[1])
        if len(shape) != 2:
            raise ValueError(f"Expected grey images of shape (rows, cols), got {shape}.")
        return table.reshape(len(table), *shape)

    def _as_given(self, samples: Array) -> Array:
        """Lay samples out as ``fit`` got them: as a stack, or flattened."""
        return samples.reshape(len(samples), *self._given_shape)

    def _declared_shape(self, features: int) -> tuple[int, ...] | None:
        """The ``image_shape`` parameter. As in NumPy, one side may be -1 for whatever fits."""
        declared = getattr(self, "image_shape", None)
        if declared is None:
            return None
        sides = [side for side in np.ravel(declared) if side != -1]
        if np.shape(declared) != (2,) or not sides or any(s != int(s) or s < 1 for s in sides):
            raise ValueError(f"Expected image_shape=(rows, cols), got {declared!r}.")
        return tuple(int(max(1, features // sides[0]) if s == -1 else s) for s in declared)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class SampleTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SampleEstimator):
    """A transformer that keeps float32. Subclasses set ``_n_features_out`` when they fit."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
