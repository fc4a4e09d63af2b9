"""Whether the best candidate is the probe's person, or only a photo of the same kind.

Two photos from one camera, or with one blur or mask, are alike whoever they show. So standing out
from the cohort counts only as far as the cohort is of the candidate's own kind. Each match is also
judged as if it had no cohort, which is all that is left for a photo unlike the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log10
from statistics import fmean, median_high

import numpy as np

from facefactor.images.sharpness import SHARP
from facefactor.linalg.arrays import Array
from facefactor.matching import calibration
from facefactor.matching.calibration import Scale
from facefactor.matching.patches import elastic, fusion, shortlist
from facefactor.matching.patches.fusion import Comparison
from facefactor.matching.patches.template import LEVELS, Probe
from facefactor.matching.patches.views import TEXTURE, VIEWS, View

SAME_KIND = 0.25
"""Photos that differ by more in sharpness are of different kinds."""
BARE = 0.06
"""Even the flattest part of a bare face has about this much fine energy."""
BAND = 0.4
"""The share of a face's height that counts as its top, and as its bottom."""
COARSE = 32
"""The first components of a patch follow pose, light and camera more than the person."""
MOST_LAYOUT = 0.3
"""Hardly any two people's coarse components are more alike, so more is not held against a match."""
USUAL_TYPICALITY = 0.12
"""How alike two photos of one kind are in place, until a cohort shows better."""
TYPICAL = 0.8
"""A candidate is an outlier below this share of its cohort's typicality."""
MOST_Z = 6
"""Beyond this, a z-score tells of a uniform cohort and no longer of the person."""
NAMESAKE = 1.7
"""The surprise at which a rival is taken for the same person under another name."""
HOPELESS = 0.5
FEW = 8
"""Except among so few people, one such rival cannot push a match under `HOPELESS`."""
SURE = 2.7
"""A surprise that needs no closer look. One stranger in 500 reaches it."""


@dataclass(frozen=True)
class Evidence:
    """What speaks for and against one candidate. A `Scale` weighs the `terms`."""

    leads: Sequence[float]
    """In each view, the lead over the cohort in the top or the bottom of the face, whichever is
    less. A mask or sunglasses on both faces can only raise the other."""
    similarities: Sequence[float]
    """In each view, the mean over all patches."""
    z: float
    layout: float
    """The similarity of the coarse components, with no patch moved."""
    concentration: float
    """How far the lead of the best row of texture patches exceeds twice the whole face's."""
    outlier: float
    """From 0 to 1: how unlike its cohort the candidate's photo is."""
    blur: float
    """How much less sharp both photos are than most of the lineup, or if alone than `SHARP`."""
    cover: float
    """From 0 to 1: how surely both faces have a part covered, where the cohort's are bare."""
    people: int
    """The size of the cohort, with the candidate."""

    @property
    def terms(self) -> Array:
        against = self.layout, self.concentration, self.outlier, self.blur, self.cover
        return np.array([*self.leads, *self.similarities, self.z, *against])


@dataclass(frozen=True)
class Stage:
    """How closely a probe is examined, and what the evidence is then worth."""

    views: Sequence[View]
    length: int
    """The number of photos on the shortlist."""
    scale: Scale

    def surprise(self, alone: Evidence, in_cohort: Evidence) -> float:
        """The better of two verdicts. A stranger has a try alone at each photo of this kind."""
        tries = 1 + (in_cohort.people - 1) * max(0, 1 - 2 * in_cohort.outlier)
        found = calibration.ALONE.surprise(alone.terms, 1) - log10(tries)
        if in_cohort.people == 1:
            return found
        return max(found, self.scale.surprise(in_cohort.terms, in_cohort.people))


GLANCE = Stage((TEXTURE,), 10, calibration.GLANCE)
SCRUTINY = Stage(VIEWS, shortlist.LENGTH, calibration.SCRUTINY)


@dataclass(frozen=True, eq=False)
class Lineup:
    """A probe against one photo each of some people."""

    probe: Probe
    details: Array
    comparisons: Sequence[Comparison]
    z: Array

    @classmethod
    def of(cls, probe: Probe, details: Array, comparisons: Sequence[Comparison]) -> "Lineup":
        return cls(probe, details, comparisons, fusion.z_scores(comparisons))

    def own_kind(self, candidate: int) -> Array:
        """Which photos are not much sharper, or much less sharp, than both this and the probe."""
        values = self.details["sharpness"]
        low, high = sorted([float(values[candidate]), self.probe.sharpness])
        near: Array = (low - SAME_KIND < values) & (values < high + SAME_KIND)
        return near

    def surprise(self, stage: Stage, candidate: int) -> float:
        """The candidate's score on the common scale."""
        cohort = self.own_kind(candidate)
        found = stage.surprise(*self.evidence(candidate, cohort))
        # One person under two names would be their own rival. So if the nearest rival is a match
        # but for the candidate, it leaves the cohort.
        rivals = _without(cohort, candidate)
        in_doubt = found < SURE and (found > HOPELESS or len(cohort) < FEW)
        if in_doubt and rivals.sum() > 1:
            nearest = int(np.argmax(np.where(rivals, self.z, -np.inf)))
            if stage.surprise(*self.evidence(nearest, rivals)) > NAMESAKE:
                unrivalled = self.evidence(candidate, _without(cohort, nearest))
                return max(found, stage.surprise(*unrivalled))
        return found

    def evidence(self, candidate: int, cohort: Array) -> tuple[Evidence, Evidence]:
        """As if the candidate were alone, by texture, and then in a cohort that includes it."""
        sharpness, energy = self.details["sharpness"], self.details["least energy"]
        sharper = max(float(sharpness[candidate]), self.probe.sharpness)
        barer = max(float(energy[candidate]), self.probe.least_energy)
        similarities = [float(one.mean[candidate]) for one in self.comparisons]
        alone = Evidence(
            leads=[_weaker_band(_rows(TEXTURE, self.comparisons[0].similarity[candidate]))],
            similarities=similarities[:1],
            z=0,
            layout=self._layout(candidate),
            concentration=0,
            outlier=0,
            blur=max(0, SHARP - sharper),
            cover=max(0, 1 - barer / BARE),
            people=1,
        )
        rivals = _without(cohort, candidate)
        if not rivals.any():
            return alone, alone
        z = self.z[candidate]
        if not cohort.all():
            within = [one.of(cohort) for one in self.comparisons]
            z = fusion.z_scores(within)[cohort[:candidate].sum()]
        shares = rivals.astype(np.float32) / np.count_nonzero(rivals)
        leads = [
            _rows(one.view, one.similarity[candidate] - shares @ one.similarity)
            for one in self.comparisons
        ]
        return alone, Evidence(
            leads=list(map(_weaker_band, leads)),
            similarities=similarities,
            z=min(z, MOST_Z),
            layout=alone.layout,
            concentration=max(0, max(leads[0]) - 2 * fmean(leads[0])),
            outlier=self._outlier(candidate),
            blur=max(0, median_high(sharpness.tolist()) - SAME_KIND / 2 - sharper),
            cover=max(0, min(1, float(shares @ energy) / BARE) - barer / BARE),
            people=int(np.count_nonzero(cohort)),
        )

    def _layout(self, candidate: int) -> float:
        probe = elastic.in_place(TEXTURE, self.probe.patches(TEXTURE))[..., :COARSE]
        template = self.details[TEXTURE.name][candidate, ..., :COARSE]
        return min(MOST_LAYOUT, float(np.vecdot(probe, template).mean()) / LEVELS)

    def _outlier(self, candidate: int) -> float:
        # Each typicality is a mean over everyone, so take out the photo's cosine with itself.
        count, typicality = len(self.details), self.comparisons[0].typicality.mean(axis=1)
        sums = count * typicality - 1
        others = sums.sum() - 2 * sums[candidate]
        usual = (others + 2 * USUAL_TYPICALITY) / ((count - 1) * (count - 2) + 2)
        share = sums[candidate] / (count - 1) / max(usual, 0.02)
        return min(1, max(0, TYPICAL - float(share)))


def _without(cohort: Array, member: int) -> Array:
    rest = cohort.copy()
    rest[member] = False
    return rest


def _rows(view: View, patches: Array) -> list[float]:
    """The mean of each row of the grid."""
    rows, cols = map(len, elastic.grid(view))
    return list((patches.reshape(rows, cols).sum(axis=1) / cols).tolist())


def _weaker_band(rows: Sequence[float]) -> float:
    size = round(BAND * len(rows))
    return min(fmean(rows[:size]), fmean(rows[-size:]))
