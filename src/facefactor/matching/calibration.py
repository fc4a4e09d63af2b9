"""From a score to the chance that a stranger would do as well.

Every method's score is built to mean the same on any photos, so a few measured quantiles of
strangers' scores serve every gallery. They follow the hardest of ORL, Yale B and LFW at each size,
so on easier photos the chance errs on the high side. ``benchmarks/accuracy.py`` checks them.

With under five people, no rivals show how alike these particular faces are anyway. There `PATCHES`
follows `make_faces`, whose people are more alike than those of any real set.
"""

from dataclasses import dataclass
from math import expm1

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


def chance(surprise: float, people: int, photos: int) -> float:
    """The share of strangers who would be as surprising, if any of ``photos`` may be their match.

    The surprise was for one photo each of ``people``. More photos give a stranger more tries, but
    not in proportion: a larger gallery also fills the shortlist with stronger rivals.
    """
    share = photos / people
    expected = 10 ** min(-float(surprise), 10) * min(share**0.75, share**0.5)
    return -expm1(-expected)


PATCHES = Tail(
    people=(1, 2, 3, 5, 10, 20, 40),
    one_in_ten=(1.45, 2.7, 3.0, 3.5, 4.6, 5.0, 5.2),
    one_in_hundred=(2.0, 3.9, 4.7, 6.3, 7.5, 7.5, 7.9),
)
EMBEDDING = Tail(
    people=(1, 2, 5, 20, 40),
    one_in_ten=(2.1, 2.0, 1.8, 1.4, 1.2),
    one_in_hundred=(3.1, 3.1, 2.8, 2.25, 1.84),
)
PAPER = Tail(
    people=(1, 5, 20, 80),
    one_in_ten=(0.55, 0.62, 0.7, 0.72),
    one_in_hundred=(0.87, 0.9, 0.98, 1.0),
)
