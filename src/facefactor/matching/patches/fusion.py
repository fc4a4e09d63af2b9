"""From the similarities of patches to one score per candidate.

A patch's similarity says little alone: a smooth cheek is like everyone's. What counts is how far it
stands above the same patch of the other candidates, the cohort. A patch in shadow or behind a hand
favours nobody, and so does a whole view that is out of its depth, so the rest decide.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.matching.patches import elastic
from facefactor.matching.patches.template import LEVELS, FaceMaps
from facefactor.matching.patches.views import PatchView

LEAST_SPREAD = 0.04
"""The least standard deviation that votes are taken to have. A cohort with less is too uniform to
judge by."""


@dataclass(frozen=True, eq=False)
class PatchScores:
    """A probe against some candidates, in one view."""

    view: PatchView
    templates: Array
    """(candidates, rows, cols, components): their patches, as unit vectors."""
    similarity: Array
    """(candidates, rows, cols): each patch's best cosine in the probe."""
    typicality: Array
    """Its cosine with the same patch of all the candidates, on average."""
    mean: Array
    """(candidates,): the mean similarity."""


def compare(view: PatchView, probe: FaceMaps, details: Array) -> PatchScores:
    templates = np.multiply(details[view.name], 1 / LEVELS, dtype=np.float32)
    similarity = elastic.similarities(view, probe.patches(view), templates)
    typicality = np.vecdot(templates, templates.sum(axis=0) / len(templates))
    return PatchScores(view, templates, similarity, typicality, view.mean(similarity))


def z_scores(views: Sequence[PatchScores]) -> Array:
    """How far each candidate's votes stand above the others'. All must be different people."""
    weights = np.array([one.view.weight for one in views])
    votes = weights @ [_votes(one) for one in views] / weights.sum()
    return z_norm(votes, max(LEAST_SPREAD, 1 / len(votes)))


def z_norm(values: Array, floor: float) -> Array:
    """Each value's lead over the others, in their standard deviations, of at least ``floor``."""
    count = len(values)
    centred = values - values.mean()
    lead = centred * (count / max(1, count - 1))
    variance = np.maximum(centred @ centred - centred * lead, 0) / max(1, count - 2)
    standardised: Array = lead / np.sqrt(variance + floor**2)
    return standardised


def _votes(scores: PatchScores) -> Array:
    usual = scores.similarity.mean(axis=0)
    lead = scores.similarity - usual
    # A typical nose is near everybody's. How much that helps depends on the probe, so regress.
    typical = scores.typicality - scores.typicality.mean(axis=0)
    slope = np.vdot(lead, typical) / (np.vdot(typical, typical) + 0.01)
    lead -= min(max(slope, 0), 1.5) * typical
    lead /= np.sqrt(np.mean(lead * lead, axis=0) + 1e-4)
    # A striking match is strong evidence, while a bad one may only be a grin or a shadow.
    evidence = lead * (np.maximum(lead, 0) + 1)
    # A patch that is like nobody's is hardly part of a face.
    trust = np.maximum(usual, 0.01) * scores.view.patch_weights
    votes: Array = evidence.reshape(len(lead), -1) @ trust.ravel() / trust.sum()
    return votes
