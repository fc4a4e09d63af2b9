"""From the similarities of patches to one score per candidate.

A patch's similarity says little alone: a smooth cheek is like everyone's. What counts is how far it
stands above the same patch of the other candidates. A patch in shadow or behind a hand favours
nobody, and so does a whole view that is out of its depth, which leaves the vote to the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.matching import calibration
from facefactor.matching.patches.views import VIEWS

PLAINNESS = 0.8
"""How much of the advantage of having ordinary features is taken away."""
OUTRIGHT = 22.0
"""What a unit of outright likeness is worth, in standard deviations of the votes."""
STRANGER_LIKENESS = 0.18
LEAST_SPREAD = 0.04
FACE_LIKE = 0.355
"""Pictures of other things stay under this mean similarity, and recognisable faces over it."""
BARELY_FACE_LIKE = 0.28
"""An embedding may know a face that patches cannot, but blanks and noise stay under this too."""
SECOND_OPINION = 0.05
"""The patches' say within an embedding's score: enough to settle a near tie."""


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
    votes = np.array([view.vote for view in VIEWS]) @ [_votes(one) for one in comparisons]
    outright = np.array([view.outright for view in VIEWS]) @ _means(comparisons)
    count = len(votes)
    # Where everybody is alike, as under one studio's lamps, it takes more to be noticed.
    usual = np.maximum(STRANGER_LIKENESS, (outright.sum() - outright) / max(1, count - 1))
    total: Array = standing(votes, max(LEAST_SPREAD, 1 / count)) + OUTRIGHT * (outright - usual)
    return total


def verdict(
    local: Array, alike: Array, people: int, opinions: Sequence[tuple[float, Array]]
) -> tuple[Array, Array]:
    """Join the `scores` of the built-in views with those of embeddings, given with their weights.

    Returns the surprise to rank by, and the surprise that may count towards a match, which leaves
    out whatever is too little ``alike`` to be a face. Averaging the odds against luck lets the
    surest opinion prevail, and accepts no more strangers than each does alone.
    """
    surprises = [calibration.PATCHES.surprise(local, people)]
    weights, credible = [np.ones(len(local))], [alike > FACE_LIKE]
    for weight, score in opinions:
        heard = ~np.isnan(score)
        seconded = np.nan_to_num(score) + SECOND_OPINION * local
        surprises.append(calibration.EMBEDDING.surprise(seconded, max(1, int(heard.sum()))))
        weights.append(weight * heard)
        credible.append(alike > BARELY_FACE_LIKE)
    with np.errstate(divide="ignore"):
        odds = np.log(10) * np.array(surprises) + np.log(weights / np.sum(weights, axis=0))
    ranked, counted = np.logaddexp.reduce([odds, np.where(credible, odds, -np.inf)], axis=1)
    return ranked / np.log(10), counted / np.log(10)


def likeness(comparisons: Sequence[Comparison]) -> Array:
    """Each candidate's mean similarity over all views."""
    mean: Array = _means(comparisons).mean(axis=0)
    return mean


def standing(values: Array, floor: float) -> Array:
    """Each value's lead over the others, in their standard deviations, of at least ``floor``."""
    count = len(values)
    centred = values - values.mean()
    lead = centred * count / max(1, count - 1)
    variance = np.maximum(centred @ centred - centred * lead, 0) / max(1, count - 2)
    standardised: Array = lead / np.sqrt(variance + floor**2)
    return standardised


def _means(comparisons: Sequence[Comparison]) -> Array:
    return np.array([one.alike.mean(axis=1) for one in comparisons])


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
