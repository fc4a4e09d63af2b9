"""What a gallery asks of a method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array


@dataclass(frozen=True, eq=False)
class Ranking:
    """The people most like one probe, best first."""

    people: Array
    """Their numbers in `Enrolled.names`."""
    scores: Array
    """Higher is more alike."""
    stranger_chance: float
    """The share of strangers who would do as well as the first of them did."""


class Matcher(Protocol):
    """A method, built from an `Enrolled` with at least one photo. Threads may share it."""

    def rank(self, faces: Sequence[Face], top: int, claim: int | None = None) -> list[Ranking]:
        """Rank the best ``top`` people for each face, which is at most all of them.

        With a ``claim``, rank that person alone, as if a stranger had only them to match.
        """
