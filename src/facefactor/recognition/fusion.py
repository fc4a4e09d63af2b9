"""From the similarities of patches to one score per candidate.

A patch's similarity says little alone: a smooth cheek is like everyone's. What counts is how far it
stands above the same patch of the other candidates. A patch in shadow or behind a hand favours
nobody, and so does a whole view that is out of its depth, which leaves the vote to the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.recognition.views import VIEWS

PLAINNESS = 0.8
"""How much of the advantage of having ordinary features is taken away."""
LIKENESS_WEIGHT = 22.0
STRANGER_LIKENESS = 0.18
LEAST_SPREAD = 0.04
FACE_LIKE = 0.365
"""Pictures of other things stay under this mean similarity, and recognisable faces over it."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """A probe against some candidates, in one view. Both arrays are (candidates, patches)."""

    alike: Array
    """How like the probe each patch is."""
    plain: Array
    """How like the usual face it is."""

    def of(self, candidates: Array) -> "Comparison":
        return Comparison(self.alike[candidates], self.plain[candidates])


def scores(comparisons: Sequence[Comparison]) -> Array:
    """How far each candidate stands out from the others, plus how alike it is outright.

    The candidates must be different people. With few of them, only the second part says much.
    """
    votes = sum(view.vote * _votes(one) for view, one in zip(VIEWS, comparisons, strict=True))
    outright = sum(
        view.outright * one.alike.mean(axis=1) for view, one in zip(VIEWS, comparisons, strict=True)
    )
    floor = max(LEAST_SPREAD, 1 / np.size(votes))
    return standing(np.asarray(votes), floor) + LIKENESS_WEIGHT * (outright - STRANGER_LIKENESS)


def likeness(comparisons: Sequence[Comparison]) -> Array:
    """Each candidate's mean similarity over all views."""
    mean: Array = np.mean([one.alike.mean(axis=1) for one in comparisons], axis=0)
    return mean


def standing(values: Array, floor: float) -> Array:
    """Each value's lead over the others, in their standard deviations, of at least ``floor``."""
    count = len(values)
    centred = values - values.mean()
    lead = centred * count / max(1, count - 1)
    variance = np.maximum(centred @ centred - centred * lead, 0) / max(1, count - 2)
    standardised: Array = lead / np.sqrt(variance + floor**2)
    return standardised


def _votes(comparison: Comparison) -> Array:
    usual = comparison.alike.mean(axis=0)
    lead = comparison.alike - usual
    # An ordinary nose is near everybody's. How much that helps depends on the probe, so regress.
    plain = comparison.plain - comparison.plain.mean(axis=0)
    slope = np.vdot(lead, plain) / (np.vdot(plain, plain) + 0.01)
    lead -= PLAINNESS * np.clip(slope, 0, 1.5) * plain
    lead /= np.sqrt(np.mean(lead * lead, axis=0) + 1e-4)
    # A striking match is strong evidence, while a bad one may only be a grin or a shadow.
    evidence = lead * (np.maximum(lead, 0) + 0.5)
    trust = np.maximum(usual, 0.01) ** 2  # a patch that is like nobody's is hardly part of a face
    votes: Array = evidence @ (trust / trust.sum())
    return votes
