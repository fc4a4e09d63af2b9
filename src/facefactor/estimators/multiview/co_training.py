"""Co-learning: views that label samples for each other (Blum and Mitchell 1998)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from facefactor.estimators.checks import check_count, check_labels, encode_labels
from facefactor.estimators.multiview.fusion import Models, ScoreFusion
from facefactor.linalg.arrays import Array


class CoTraining(ScoreFusion):
    """A `ScoreFusion` that also learns from unlabelled samples, marked -1 in y.

    In each round, every view's classifier is fitted again on the given labels plus those that
    the other views are surest of. The borrowed labels are chosen afresh each time, so an early
    mistake can be undone. If y holds only -1 and 1, those are taken as two classes.

    Parameters
    ----------
    classifier : as in `ScoreFusion`; by default logistic regression on standardised features.
    n_rounds : the share of unlabelled samples in use grows to 80% in so many rounds.

    Attributes
    ----------
    transduction_ : (n,), the given labels, with predictions in place of the missing ones.
    """

    def __init__(
        self,
        classifier: Models = None,
        *,
        view_sizes: Sequence[int] | None = None,
        weights: Sequence[float] | None = None,
        n_rounds: int = 10,
    ) -> None:
        super().__init__(classifier, view_sizes=view_sizes, weights=weights)
        self.n_rounds = n_rounds

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from all samples, labelled or not."""
        default = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        classifier = default if self.classifier is None else self.classifier
        views, present, self.classifiers_ = self._start(X, classifier)
        n_rounds = check_count("n_rounds", self.n_rounds)
        labels = check_labels(y, len(views[0]))
        # NumPy turns a -1 among strings into "-1".
        unknown = (labels == -1) | (labels == "-1")
        if unknown.any() and np.all(labels[~unknown] == 1):
            unknown[:] = False
        given = np.full(len(labels), -1)
        self.classes_, given[~unknown] = encode_labels(labels[~unknown], int(np.sum(~unknown)))

        self._teach(views, np.where(present, given, -1))
        for done in range(n_rounds if unknown.any() else 0):
            votes = self._votes(views, present & unknown)
            share = 0.8 * (done + 1) / n_rounds
            others = [np.delete(votes, view, axis=0).sum(axis=0) for view in range(len(views))]
            borrowed = np.array([_surest(chances, share) for chances in others])
            self._teach(views, np.where(present, np.where(unknown, borrowed, given), -1))
        predicted = self._votes(views, present & unknown).sum(axis=0).argmax(axis=1)
        self.transduction_ = self.classes_[np.where(unknown, predicted, given)]
        return self


def _surest(votes: Array, share: float) -> Array:
    """Class codes for the surest share of each predicted class, and -1 for the other samples.

    Going class by class keeps the easy classes from crowding out the hard ones.
    """
    best, strength = votes.argmax(axis=1), votes.max(axis=1)
    codes = np.full(len(votes), -1)
    for code in range(votes.shape[1]):
        members = np.flatnonzero((best == code) & (strength > 0))
        order = np.argsort(-strength[members], kind="stable")
        codes[members[order[: round(share * len(members))]]] = code
    return codes
