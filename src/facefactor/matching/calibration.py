"""From a score to the chance that a stranger would do as well, for `multiview` and `2dfa`.

Each score is built to mean the same on any photos, so a few measured quantiles of strangers' scores
serve every gallery. They follow the hardest set at each size, so on easier photos the chance errs
on the high side. With one person enrolled, nothing shows how alike these faces are anyway, and the
hardest set is `make_faces`, whose people are more alike than real ones.

A calibrated score is −log₁₀ of a false-accept rate: one stranger in 10 reaches 1, one in 100
reaches 2, and so on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import expm1
from typing import TypeVar

import numpy as np

from facefactor.linalg.arrays import Array

Scores = TypeVar("Scores", float, Array)


@dataclass(frozen=True)
class Tail:
    """The best score that strangers reach, by the number of people that they are set against."""

    people: tuple[int, ...]
    one_in_ten: tuple[float, ...]
    one_in_hundred: tuple[float, ...]

    def calibrated(self, scores: Scores, people: int) -> Scores:
        """The best of many scores has an exponential tail, so two quantiles fix the rest."""
        low, high = _quantiles(self, people)
        return 1 + (scores - low) / (high - low)


@cache
def _quantiles(tail: Tail, people: int) -> list[float]:
    return [
        float(np.interp(np.log(people), np.log(tail.people), quantiles))
        for quantiles in (tail.one_in_ten, tail.one_in_hundred)
    ]


@dataclass(frozen=True)
class Scale:
    """A score that is a weighted sum of some terms, and what strangers reach in it."""

    weights: tuple[float, ...]
    tail: Tail

    def calibrated(self, terms: Sequence[float], people: int) -> float:
        score = sum(term * weight for term, weight in zip(terms, self.weights, strict=True))
        return self.tail.calibrated(score, people)


def chance(calibrated: float, tries: float) -> float:
    """The share of strangers who would reach a calibrated score in so many independent tries."""
    return -expm1(-tries * 10 ** min(-float(calibrated), 10))


EMBEDDING = Tail(
    people=(1, 2, 5, 20, 40),
    one_in_ten=(2.1, 2.0, 1.8, 1.4, 1.2),
    one_in_hundred=(3.1, 3.1, 2.8, 2.25, 1.84),
)
"""For a caller's own view, in standard deviations of the distance between strangers."""

# benchmarks/calibrate_patches.py prints the rest. The terms are in patches/evidence.py.
ALONE = Scale(
    weights=(-5.03, 32.25, -21.13, -120.7, -46.31),
    tail=Tail(people=(1,), one_in_ten=(7.24,), one_in_hundred=(9.03,)),
)
"""For one photo with no rivals."""
QUICK = Scale(
    weights=(0.21, 14.78, -16.66, -16.34, -52.68, -105.57, -70.1, 38.02, 7.6),
    tail=Tail(
        people=(2, 3, 5, 10),
        one_in_ten=(5.54, 5.82, 6.11, 6.39),
        one_in_hundred=(7.06, 7.34, 7.63, 7.91),
    ),
)
"""For the first stage, which sees only the texture."""
FULL = Scale(
    weights=(
        0.2,
        16.06,
        -22.5,
        -19.94,
        -56.29,
        -123.96,
        -64.28,
        38.32,
        -1.72,
        7.25,
        0.65,
        6.12,
        2.58,
    ),
    tail=Tail(
        people=(2, 3, 5, 10, 20, 40),
        one_in_ten=(5.58, 5.94, 6.31, 6.67, 6.93, 7.11),
        one_in_hundred=(7.05, 7.41, 7.78, 8.14, 8.4, 8.58),
    ),
)
"""For the second stage, fitted to changes of pose, expression and light together."""
RELIT = Scale(
    weights=(
        0.48,
        -29.11,
        29.45,
        -71.07,
        -94.54,
        -130.16,
        -110.96,
        41.71,
        -32.73,
        -1.57,
        25.24,
        20.46,
        26.21,
    ),
    tail=Tail(
        people=(2, 3, 5, 10, 20, 40),
        one_in_ten=(-3.55, -3.04, -2.53, -2.01, -1.65, -1.39),
        one_in_hundred=(-1.25, -0.74, -0.23, 0.28, 0.64, 0.9),
    ),
)
"""For the second stage too, fitted to changes of light alone. These spoil the shape of a face and
leave its finest marks, where a change of pose does the opposite, so no one sum suits both."""
