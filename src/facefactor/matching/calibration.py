"""From a score to the chance that a stranger would do as well, for `multiview` and `2dfa`.

Each score is built to mean the same on any photos, so a few measured quantiles of strangers' scores
serve every gallery. They follow the hardest set at each size, so on easier photos the chance errs
on the high side. With one person enrolled, nothing shows how alike these faces are anyway, and the
hardest set is `make_faces`, whose people are more alike than real ones.
"""

from dataclasses import dataclass
from math import expm1, sqrt

import numpy as np

from facefactor.linalg.arrays import Array


@dataclass(frozen=True)
class Tail:
    """The best score that strangers reach, by the number of people that they are set against."""

    people: tuple[int, ...]
    one_in_ten: tuple[float, ...]
    one_in_hundred: tuple[float, ...]

    def surprise(self, scores: Array, people: int) -> Array:
        """Scores on a common scale: one stranger in 10 reaches 1, one in 100 reaches 2, and so on.

        The best of many scores has an exponential tail, so two quantiles fix the rest.
        """
        low, high = (
            float(np.interp(np.log(people), np.log(self.people), quantiles))
            for quantiles in (self.one_in_ten, self.one_in_hundred)
        )
        return 1 + (scores.astype(np.float64) - low) / (high - low)


@dataclass(frozen=True)
class Scale:
    """A score that is a weighted sum of some terms, and what strangers reach in it."""

    weights: tuple[float, ...]
    tail: Tail

    def surprise(self, terms: Array, people: int) -> float:
        return float(self.tail.surprise(np.asarray(terms @ self.weights), people))


def chance(surprise: float, people: int, photos: int) -> float:
    """The share of strangers who would be as surprising, if any of ``photos`` may be their match.

    The surprise was for one photo each of ``people``. More photos give a stranger more tries, but
    not in proportion: a larger gallery also fills the shortlist with stronger rivals.
    """
    expected = 10 ** min(-float(surprise), 10) * sqrt(photos / people)
    return -expm1(-expected)


EMBEDDING = Tail(
    people=(1, 2, 5, 20, 40),
    one_in_ten=(2.1, 2.0, 1.8, 1.4, 1.2),
    one_in_hundred=(3.1, 3.1, 2.8, 2.25, 1.84),
)

# Printed by benchmarks/calibrate_patches.py.
ALONE = Scale(
    weights=(18.9, 15.67, 0.0, -35.63, 0.0, 0.0, -9.8, -4.4),
    tail=Tail(people=(1,), one_in_ten=(12.67,), one_in_hundred=(13.87,)),
)
GLANCE = Scale(
    weights=(19.67, 18.17, 0.61, -24.71, -15.62, -4.82, -17.42, -8.15),
    tail=Tail(
        people=(2, 3, 5, 10),
        one_in_ten=(6.53, 7.15, 8.15, 8.46),
        one_in_hundred=(7.95, 9.2, 10.33, 10.32),
    ),
)
SCRUTINY = Scale(
    weights=(13.21, 10.31, 10.33, 21.54, -9.27, 6.49, 0.61, -37.28, -11.95, -5.61, -16.19, -7.62),
    tail=Tail(
        people=(2, 3, 5, 10, 20, 40),
        one_in_ten=(3.17, 3.93, 4.46, 5.12, 5.36, 5.61),
        one_in_hundred=(5.07, 5.76, 6.55, 6.75, 6.98, 7.23),
    ),
)
PAPER_ALONE = Scale(
    weights=(1.93, 2.37, -6.91),
    tail=Tail(people=(1, 2), one_in_ten=(2.04, 2.32), one_in_hundred=(3.02, 3.16)),
)
PAPER = Scale(
    weights=(2.46, 5.19, -3.15, -6.19, -10.66),
    tail=Tail(
        people=(3, 5, 10, 20, 40),
        one_in_ten=(2.21, 2.33, 2.34, 2.6, 2.75),
        one_in_hundred=(3.65, 3.75, 3.54, 3.47, 3.71),
    ),
)
