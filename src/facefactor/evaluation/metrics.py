"""From scores to figures. A higher score means more alike, and -inf means no answer."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from facefactor.linalg.arrays import Array


def true_ranks(scores: Array, truth: Array) -> Array:
    """Where each probe's own class stands, from 1, in scores (probes, classes); inf if nowhere.

    In a tie the earlier class comes first, so equal scores do no better than chance.
    """
    own = np.take_along_axis(scores, truth[:, None], axis=1)
    earlier = np.arange(scores.shape[1]) < truth[:, None]
    ahead = np.count_nonzero((scores > own) | ((scores == own) & earlier), axis=1)
    return np.where(own[:, 0] > -np.inf, ahead + 1, np.inf)


def cmc(ranks: Array, depth: int) -> Array:
    """The cumulative match curve: the share of probes at rank k or better, for k = 1 to depth."""
    return np.searchsorted(np.sort(ranks), np.arange(1, depth + 1), "right") / len(ranks)


def t_norm(scores: Array) -> Array:
    """Standardise each probe's scores (probes, classes) over the classes that have one.

    A distance and the log of its posterior then come out the same.
    """
    answered = scores > -np.inf
    counts = np.maximum(answered.sum(axis=1, keepdims=True), 1)
    centred = scores - scores.sum(axis=1, keepdims=True, where=answered, dtype=float) / counts
    spreads = np.sqrt(np.square(centred).sum(axis=1, keepdims=True, where=answered) / counts)
    return np.asarray(centred / np.where(spreads > 0, spreads, 1), np.float32)


def best_threshold(scores: Array, same: Array) -> float:
    """The score above which to accept pairs, midway between two, that decides the most rightly."""
    values = np.unique(scores[scores > -np.inf])
    cuts = np.concatenate([[-np.inf], (values[:-1] + values[1:]) / 2, [np.inf]])
    genuine, impostor = (np.searchsorted(np.sort(scores[k]), cuts, "right") for k in (same, ~same))
    best = np.flatnonzero(impostor - genuine == (impostor - genuine).max())
    return float(cuts[best[len(best) // 2]])


@dataclass(frozen=True, eq=False)
class ROC:
    """The corners of the curve of true against false accepts, as the threshold falls."""

    false_accepts: Array
    true_accepts: Array

    @classmethod
    def of(cls, genuine: ArrayLike, impostor: ArrayLike) -> Self:
        """The curve only turns at genuine scores, which are far fewer than impostor scores."""
        sides = np.sort(impostor, axis=None), np.sort(genuine, axis=None)
        thresholds = np.unique(sides[1][sides[1] > -np.inf])[::-1]
        rates = []
        for scores in sides:
            rejected = [np.searchsorted(scores, thresholds, side) for side in ("right", "left")]
            rates.append(np.append(0, len(scores) - np.column_stack(rejected)) / len(scores))
        return cls(np.append(rates[0], 1), np.append(rates[1], rates[1][-1]))

    def at(self, false_accept_rates: ArrayLike) -> Array:
        """The best true accept rate of any threshold within each false accept rate."""
        last = np.searchsorted(self.false_accepts, false_accept_rates, "right") - 1
        return np.asarray(self.true_accepts[last])

    @property
    def equal_error_rate(self) -> float:
        return float(np.interp(1, self.false_accepts + self.true_accepts, self.false_accepts))


def paired_t_test(first: ArrayLike, second: ArrayLike) -> float:
    """The two-sided p of Student's test on two methods' rates, fold by fold."""
    from scipy.special import stdtr  # scipy.stats takes several times as long to import

    gaps = np.subtract(first, second)
    error = gaps.std(ddof=1) / np.sqrt(len(gaps))
    if error == 0:
        return float(not gaps.any())
    return float(2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / error))


def mcnemar_test(first: Array, second: Array) -> float:
    """The two-sided p of McNemar's exact test, given which probes each method got right."""
    from scipy.special import bdtr

    wins, losses = int(np.sum(first & ~second)), int(np.sum(second & ~first))
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def precision_at(query_labels: Array, found_labels: Array) -> float:
    """The share of retrieved images, (queries, k), that are of their query's class."""
    return float(np.mean(found_labels == query_labels[:, None]))
