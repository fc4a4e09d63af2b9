"""Standard errors, intervals and paired tests, by resampling people.

One person's probes tend to succeed or fail together, and folds share their people. So neither
probes nor folds are independent, and a figure's error is how far it would move with other people.
``benchmarks/error_bars.py`` checks the intervals and tests by simulation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt
from typing import Self

import numpy as np

from facefactor.linalg.arrays import Array, blocks, reciprocal

CONFIDENCE = 0.95
DRAWS = 1000
"""So many bootstrap samples give a standard error to within about 2%."""
UNDRAWN = 1e-9
"""The weight of someone who is not drawn, so that no sample lacks strangers or known people."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """A rate, and how it moves when the people are resampled."""

    value: float
    people: int
    shifts: Array
    """How far each resample moves the rate, scaled so that their squares add up to its variance."""
    freedom: float
    """The degrees of freedom of that variance."""

    @property
    def error(self) -> float:
        """The standard error. One person tells nothing of it, so it is then the most possible."""
        return sqrt(self.shifts @ self.shifts) if self.people > 1 else 0.5

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval: Wilson's, for as many independent answers as would have this error.

        If everyone did equally well, as at 100%, each person counts as one answer.
        """
        from scipy.special import stdtrit  # scipy.stats takes several times as long to import

        if self.people < 2:
            return 0.0, 1.0
        rate, variance = self.value, self.value * (1 - self.value)
        answers = variance / self.error**2 if min(variance, self.error) > 1e-9 else self.people
        pull = float(stdtrit(self.freedom, (1 + CONFIDENCE) / 2)) ** 2 / answers
        centre, reach = rate + pull / 2, sqrt(pull * max(variance, 0) + pull**2 / 4)
        return max(0.0, (centre - reach) / (1 + pull)), min(1.0, (centre + reach) / (1 + pull))

    def p_value(self, other: Self) -> float:
        """The two-sided p of a paired t-test against another method's rate for the same people."""
        from scipy.special import stdtr

        gap = abs(self.value - other.value)
        if self.people < 2 or gap < 1e-12:
            return 1.0
        error = float(np.linalg.norm(self.shifts - other.shifts))
        freedom = min(self.freedom + other.freedom, self.people - 1)
        p = 2 * float(stdtr(freedom, -gap / error)) if error else 0.0
        # Even if every person favours one method, tossed coins would agree this often.
        return max(p, 0.5 ** (self.people - 1))


def jackknife(right: Array, folds: Array, people: Array) -> Estimate:
    """The share of right answers, averaged over the folds, with each person left out in turn.

    ``right`` and ``folds`` are (answers,). ``people`` is (answers,) for probes, or (answers, 2)
    for pairs, where leaving someone out removes every pair that they are in.
    """
    _, fold, sizes = np.unique(folds, return_inverse=True, return_counts=True)
    weights = 1 / (sizes[fold] * len(sizes))
    value = float(np.mean(np.bincount(fold, right) / sizes))
    names, codes = np.unique(people, return_inverse=True)
    first, second = codes.reshape(len(right), -1)[:, [0, -1]].T
    two = np.flatnonzero(first != second)
    answers, whose = np.r_[: len(right), two], np.r_[first, second[two]]
    excess = np.bincount(whose, (weights * (right - value))[answers])
    rest = (1 - np.bincount(whose, weights[answers])).round(12)
    shifts = -excess * reciprocal(rest) * sqrt(1 - 1 / len(names))
    return Estimate(value, len(names), shifts, _freedom(shifts**2))


def _freedom(squares: Array) -> float:
    """Satterthwaite's degrees of freedom, which are few if a few people move the rate most."""
    unevenness = squares.var()
    freedom = 2 * squares.sum() * squares.mean() / unevenness if unevenness else np.inf
    return float(min(freedom, len(squares) - 1))


def bootstrap(rate: Callable[[Array], Array], people: int, answers: int) -> Estimate:
    """For a rate that depends on a threshold, which leaving out one person would hardly move.

    ``rate`` takes weights (draws, people) to rates (draws,), and handles so many ``answers`` for
    each. A weight is how often the person was drawn. The draws are the same on every call, which
    pairs the methods.
    """
    rng, chances = np.random.default_rng(0), np.full(people, 1 / people)
    parts = blocks(DRAWS, max(answers, people), 1 << 20)
    drawn, influence = [], np.zeros(people)
    [value] = rate(np.ones((1, people))).tolist()
    for part in parts:
        counts = rng.multinomial(people, chances, part.stop - part.start)
        drawn.append(rate(counts + UNDRAWN))
        influence += (drawn[-1] - value) @ (counts - 1)
    rates = np.concatenate(drawn)
    return Estimate(value, people, (rates - rates.mean()) / sqrt(DRAWS - 1), _freedom(influence**2))
