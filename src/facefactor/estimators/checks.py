"""Checks of labels and parameters, with errors that say what was expected."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_array, check_is_fitted, column_or_1d

from facefactor.estimators.base import FLOATS
from facefactor.linalg.arrays import Array

PIXELS = (np.float64, np.float32, np.uint8)
"""The types that need no converting: bytes stay bytes, which saves time and memory."""


def check_count(name: str, value: object, most: float = np.inf, limit: str = "") -> int:
    """A whole number from 1 to ``most``. ``limit`` says why there can be no more."""
    if isinstance(value, Integral) and not isinstance(value, bool) and 1 <= int(value) <= most:
        return int(value)
    expected = f"from 1 to {most} ({limit})" if limit else "of 1 or more"
    raise ValueError(f"{name}={value!r}, but expected a count {expected}.")


def check_amount(name: str, value: object, *, zero: bool = True) -> float:
    """A finite number that is not negative, nor 0 unless ``zero`` allows it."""
    if isinstance(value, Real) and 0 <= float(value) < np.inf and (zero or value != 0):
        return float(value)
    expected = "of 0 or more" if zero else "above 0"
    raise ValueError(f"{name}={value!r}, but expected a number {expected}.")


def check_scores(estimator: BaseEstimator, X: ArrayLike) -> Array:
    """A table as wide as what a fitted estimator's ``transform`` gives."""
    check_is_fitted(estimator)
    scores: Array = check_array(X, dtype=FLOATS)
    if scores.shape[1] != estimator._n_features_out:
        raise ValueError(
            f"Expected {estimator._n_features_out} scores each, got {scores.shape[1]}."
        )
    return scores


def check_labels(y: ArrayLike | None, n_samples: int) -> Array:
    """One label per sample, as a 1-D array."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels: Array = column_or_1d(y, warn=True)
    if len(labels) != n_samples:
        raise ValueError(f"Expected one label for each of {n_samples} samples, got {len(labels)}.")
    assert_all_finite(labels, input_name="y")
    return labels


def encode_labels(y: ArrayLike | None, n_samples: int, least: int = 2) -> tuple[Array, Array]:
    """The sorted classes, of which there must be ``least``, and each sample's place among them."""
    labels = check_labels(y, n_samples)
    classes, codes = np.unique(labels, return_inverse=True)
    # Given all the labels, scikit-learn would take one photo per person for a regression target.
    check_classification_targets(np.repeat(classes, 2))
    if len(classes) < least:
        raise ValueError(f"Expected at least {least} classes, got {len(classes)} class.")
    return classes, codes
