"""Samples on their way into an estimator, and from one step of a pipeline to the next."""

from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import assert_all_finite

from facefactor.linalg.arrays import Array


class FlatImages(np.ndarray[Any, np.dtype[Any]]):
    """A table (n, pixels) that remembers the shape of its images.

    scikit-learn's estimators need a table and ours need the shape, and a pipeline passes on
    nothing but the array. The shape survives a choice of rows, arithmetic and pickling.
    """

    _shape: tuple[int, ...] = ()

    @classmethod
    def of(cls, stack: Array) -> Self:
        table = stack.reshape(len(stack), -1).view(cls)
        table._shape = stack.shape[1:]
        return table

    @property
    def image_shape(self) -> tuple[int, ...] | None:
        """None once the rows no longer hold whole images."""
        return self._shape if self._shape and self.shape[1:] == (prod(self._shape),) else None

    def __array_finalize__(self, source: object) -> None:
        self._shape = getattr(source, "_shape", ())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Sums, means and other results of a new shape are plain arrays or numbers."""
        if array.shape == self.shape:
            return super().__array_wrap__(array, context, return_scalar)
        return array[()] if return_scalar else array.view(np.ndarray)

    def __reduce__(self) -> tuple[Any, ...]:
        plain = self.view(np.ndarray)
        if self.image_shape is None:
            return np.asarray, (plain,)
        return self.of, (plain.reshape(len(self), *self.image_shape),)


def as_array(X: ArrayLike) -> Any:
    """Stack a list of samples. Arrays, data frames and sparse matrices stay as they are."""
    ragged = getattr(X, "dtype", None) == np.dtype(object) and np.ndim(X) == 1
    if not (ragged or isinstance(X, list | tuple)):
        return X if hasattr(X, "shape") else np.asarray(X)
    samples = [np.asarray(sample) for sample in X]  # type: ignore[union-attr]
    for index, sample in enumerate(samples):
        if sample.shape != samples[0].shape:
            raise ValueError(
                f"Expected images of one size, but image {index} has shape {sample.shape} and "
                f"image 0 has shape {samples[0].shape}."
            )
    return np.asarray(samples)


def within_range(table: Array, *, allow_nan: bool = False) -> Array:
    """The table in a precision that can hold its scatter matrix, and that matrix's square.

    Very large or small float32 values become float64. NaN, infinity and values that are too large
    for float64 are refused. Ordinary data cost one pass.
    """
    if table.dtype.kind != "f":
        return table
    limits = np.finfo(table.dtype)
    with np.errstate(all="ignore"):
        if limits.tiny**0.5 < np.vecdot(table, table).sum() < limits.max**0.5:
            return table
    assert_all_finite(table, allow_nan=allow_nan, input_name="X")
    largest = float(np.fmax.reduce(np.abs(table), axis=None, initial=0))
    if largest > 1e70:
        raise ValueError(f"Expected values below 1e70, got {largest:.0e}. Scale the data down.")
    ordinary = largest == 0 or 1e-6 < largest < 1e6
    return table if ordinary else table.astype(np.float64, copy=False)


def channels_as_rows(stack: Array) -> Array:
    """From (n, rows, cols, channels) to (n, rows · channels, cols). A grey stack is unchanged."""
    return np.moveaxis(stack, 2, -1).reshape(len(stack), -1, stack.shape[2])


def channels_last(stack: Array, shape: tuple[int, ...]) -> Array:
    """Undo `channels_as_rows`, for images of this shape."""
    return np.moveaxis(stack.reshape(len(stack), shape[0], *shape[2:], shape[1]), -1, 2)
