"""From a score to the chance that a stranger would do as well."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tail:
    """The best scores that strangers reach, by the number of people they are compared with.

    The best of many scores has a Gumbel distribution, so two of its quantiles fix it.
    """

    people: tuple[int, ...]
    one_in_ten: tuple[float, ...]
    one_in_hundred: tuple[float, ...]

    def chance(self, score: float, people: int, photos: float) -> float:
        """For a stranger who is set among ``people``, and may match any of ``photos``."""
        low, high = (
            np.interp(np.log(people), np.log(self.people), quantiles)
            for quantiles in (self.one_in_ten, self.one_in_hundred)
        )
        expected = 0.01 * 10 ** min((high - score) / (high - low), 10) * photos / people
        return float(-np.expm1(-expected))


MULTIVIEW = Tail(
    (1, 2, 3, 5, 10, 20, 40),
    (0.3, 2.2, 2.8, 4, 4.7, 5.4, 5.4),
    (0.95, 3.5, 4.4, 6.1, 7.4, 7.6, 7.4),
)
