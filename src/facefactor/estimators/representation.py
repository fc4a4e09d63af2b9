"""Classifiers that write a probe as a weighted sum of all the enrolled samples."""

from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import ClassifierMixin
from sklearn.linear_model import lars_path_gram
from sklearn.utils import Tags

from facefactor.estimators.base import SampleEstimator
from facefactor.estimators.checks import check_amount, encode_labels
from facefactor.linalg.arrays import Array, unit_length
from facefactor.linalg.representation import class_residuals, variations

ALPHA = 0.003
"""The lasso's penalty: ESRC's best in ``benchmarks/baselines.py fit``, and a point short of SRC's.
They share it, so that only the variations set them apart.
"""
RIDGE = 0.01
"""CRC's penalty, the best in the same trial."""


class _Representation(ClassifierMixin, SampleEstimator):
    """Every sample is scaled to unit length, and the class with the least residual wins."""

    alpha: float

    def residuals(self, X: ArrayLike) -> Array:
        """(n, classes): how badly each class rebuilds each sample."""
        return self._residuals(self._unit(X, reset=False))

    def decision_function(self, X: ArrayLike) -> Array:
        """(n, classes): minus each class's residual, or for `CRC` one over it.

        With two classes, scikit-learn expects (n,): the second class's score minus the first's.
        """
        scores = self._scores(self.residuals(X))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        """The class that rebuilds each sample best."""
        best = self.residuals(X).argmin(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def _enrol(self, X: ArrayLike, y: ArrayLike) -> None:
        check_amount("alpha", self.alpha, zero=False)
        self.dictionary_ = self._unit(X, reset=True)
        self.classes_, self._codes = encode_labels(y, len(self.dictionary_), least=1)

    def _unit(self, X: ArrayLike, *, reset: bool) -> Array:
        # Faces are nearly parallel, so float32 would lose the differences between their products.
        return unit_length(self._table(X, reset=reset, dtype=np.float64))

    def _residuals(self, probes: Array) -> Array:
        raise NotImplementedError

    def _scores(self, residuals: Array) -> Array:
        return -residuals

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # With few features, every class spans them all.
        return tags


class SRC(_Representation):
    """Sparse representation classification (Wright, Yang, Ganesh, Sastry and Ma 2009).

    For a probe y and the enrolled samples A, scikit-learn's LARS solver minimises
    ½‖y − xA‖² + alpha·‖x‖₁. The residual of class c is ‖y − x_c·A_c‖, from its own samples alone.

    Parameters
    ----------
    alpha : the penalty. A larger one uses fewer samples, and is faster.

    Attributes
    ----------
    dictionary_ : (samples, features), the enrolled samples at unit length.
    """

    def __init__(self, alpha: float = ALPHA) -> None:
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Enrol a stack (n, rows, cols) or a table (n, features), and n labels."""
        self._enrol(X, y)
        self._gram = self.dictionary_ @ self.dictionary_.T
        return self

    def _residuals(self, probes: Array) -> Array:
        weights = _lasso(probes, self.dictionary_, self._gram, self.alpha)
        return class_residuals(probes, self.dictionary_, self._codes, weights)


class ESRC(_Representation):
    """Extended SRC (Deng, Hu and Guo 2012): other people's photos show how a face can vary.

    The lasso minimises ½‖y − xA − βV‖² + alpha·(‖x‖₁ + ‖β‖₁), where V holds the differences between
    photos and their person's mean. The residual of class c is ‖y − x_c·A_c − βV‖.

    Parameters
    ----------
    alpha : as in `SRC`.
    generic, generic_labels : samples of other people, several of each, in the features that ``fit``
        gets. Without them V comes from the enrolled samples, so with one each this is `SRC`.

    Attributes
    ----------
    dictionary_ : as in `SRC`.
    variations_ : V, (variations, features), each of unit length.
    """

    def __init__(
        self,
        alpha: float = ALPHA,
        *,
        generic: ArrayLike | None = None,
        generic_labels: ArrayLike | None = None,
    ) -> None:
        self.alpha = alpha
        self.generic = generic
        self.generic_labels = generic_labels

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Enrol a stack (n, rows, cols) or a table (n, features), and n labels."""
        if (self.generic is None) != (self.generic_labels is None):
            raise ValueError("Expected both generic and generic_labels, or neither.")
        self._enrol(X, y)
        samples, codes = self.dictionary_, self._codes
        if self.generic is not None:
            samples = self._unit(self.generic, reset=False)
            codes = encode_labels(self.generic_labels, len(samples), least=1)[1]
        atoms = np.vstack([self.dictionary_, variations(samples, codes)])
        self.dictionary_, self.variations_ = np.split(atoms, [len(self._codes)])
        self._atoms, self._gram = atoms, atoms @ atoms.T
        return self

    def _residuals(self, probes: Array) -> Array:
        weights = _lasso(probes, self._atoms, self._gram, self.alpha)
        enrolled, varied = np.hsplit(weights, [len(self._codes)])
        plain = probes - varied @ self.variations_
        return class_residuals(plain, self.dictionary_, self._codes, enrolled)


class CRC(_Representation):
    """Collaborative representation classification (Zhang, Yang and Feng 2011).

    As `SRC`, but a ridge regression minimises ‖y − xA‖² + alpha·‖x‖², which is many times faster.
    The residual of class c is ‖y − x_c·A_c‖ / ‖x_c‖. ``dictionary_`` is as in `SRC`.
    """

    def __init__(self, alpha: float = RIDGE) -> None:
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Enrol a stack (n, rows, cols) or a table (n, features), and n labels."""
        self._enrol(X, y)
        atoms = self.dictionary_
        self._factor = cho_factor(atoms @ atoms.T + self.alpha * np.eye(len(atoms)))
        return self

    def _residuals(self, probes: Array) -> Array:
        weights = cho_solve(self._factor, self.dictionary_ @ probes.T).T
        shares = np.sqrt([np.bincount(self._codes, row**2) for row in weights])
        residuals = class_residuals(probes, self.dictionary_, self._codes, weights)
        return np.asarray(residuals / shares.clip(min=1e-12))

    def _scores(self, residuals: Array) -> Array:
        # A class with almost no weight has a huge residual, which would swamp any normalisation.
        return np.asarray(1 / residuals.clip(min=1e-12))


def _lasso(probes: Array, atoms: Array, gram: Array, alpha: float) -> Array:
    """Each probe's weights (n, atoms), by LARS. Coordinate descent stalls on atoms so alike."""
    solve = partial(
        lars_path_gram,
        Gram=gram,
        n_samples=1,  # scikit-learn divides the squared error by this.
        alpha_min=alpha,
        method="lasso",
        max_iter=10 * len(atoms),  # Atoms can leave the path and join it again.
        return_path=False,
    )
    return np.array([solve(products)[2] for products in probes @ atoms.T])
