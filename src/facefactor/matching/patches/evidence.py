"""What speaks for and against a candidate being the probe's person, and not a photo of its kind.

Two photos with one blur, mask or camera are alike whoever they show. Nothing here knows any such
kind. Instead, a match is charged for the likeness that the enrolled photo's oddness explains, which
shows in two ways:

- Turned upside down, a photo keeps its blur, grain or pattern, but is nobody's face. Whatever it
  still has in common with the probe is not the person. It is turned as a whole, and patch by patch,
  which leaves a mask or a logo where it was.
- Where a photo is unlike everyone else's, the rivals are no fair comparison, so a lead over them
  counts for less.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.matching.patches import elastic
from facefactor.matching.patches.fusion import PatchScores
from facefactor.matching.patches.template import FaceMaps
from facefactor.matching.patches.views import TEXTURE, PatchView

BAND = 0.4
"""The share of a face's height that counts as its top, and as its bottom."""
MOST_UNEVEN = 0.1
"""A cosine. A face's mean is credited with at most this much more than its weaker band, so that a
likeness in one part, such as the same hat, cannot carry a match."""
COARSE = 32
"""So many leading components of a patch follow pose, light and camera more than the person."""
USUAL_LAYOUT = 0.18
"""A cosine. Coarse components that are more alike than this often share a blur or a frame."""
MOST_LAYOUT = 0.3
"""A cosine. Hardly any two people's coarse components are more alike, so more than this is not held
against a match."""
CONTROLS = 5
"""So many rivals are turned upside down too, to show how well any photo does that way."""
UPSIDE_DOWN_NOISE = 0.012
"""A cosine. Upside down, an ordinary photo leads its rivals by up to this much through luck."""
USUAL_UPSIDE_DOWN = 0.28
"""The mean cosine that an ordinary photo reaches upside down. It stands in for missing rivals."""
USUAL_TYPICALITY = 0.12
"""The cosine between two people's patches at one place, until enough rivals show better."""
LEAST_TYPICALITY = 0.05
"""A cosine that is added to the rivals' typicality before dividing by it, as that may be zero."""
MOST_Z = 9
"""In standard deviations. More tells of uniform rivals, and no longer of the person."""


class Alone(NamedTuple):
    """The evidence of the two photos' texture, with nobody to compare. All are mean cosines."""

    similarity: float
    band: float
    """The similarity of the top or the bottom of the face, whichever is less. A chance likeness is
    seldom in both."""
    layout: float
    """The similarity of the coarse components, with no patch moved."""
    upside_down: Sequence[float]
    """For both ways of turning the enrolled photo: how far it exceeds `USUAL_UPSIDE_DOWN`. This
    shrinks to nothing as the similarity nears 1, so that any photo matches itself."""

    @property
    def terms(self) -> Sequence[float]:
        return self.similarity, self.band, self.layout, *self.upside_down


class InCohort(NamedTuple):
    """The evidence of a candidate's leads: how far its patches' cosines exceed its rivals' mean."""

    z: float
    """Its votes, in standard deviations above its rivals'."""
    similarity: float
    layout: float
    """These two are as in `Alone`."""
    excess_layout: float
    """How far ``layout`` exceeds `USUAL_LAYOUT`."""
    atypical: float
    """The part of the texture's lead that comes from patches that are unlike the rivals'."""
    upside_down: Sequence[float]
    """For both ways of turning all the photos: the lead that the texture still has, if any."""
    leads: Sequence[float]
    """In each view, the mean lead."""
    bands: Sequence[float]
    """In each view, the lead in the top or the bottom of the face, whichever is less."""

    @property
    def terms(self) -> Sequence[float]:
        singles = self.z, self.similarity, self.layout, self.excess_layout, self.atypical
        return *singles, *self.upside_down, *self.leads, *self.bands


@dataclass(frozen=True, eq=False)
class Cohort:
    """A probe against one photo each of some people. To each of them, the rest are rivals."""

    probe: FaceMaps
    views: Sequence[PatchScores]
    """Texture comes first."""
    z: Array
    """(people,): see `fusion.z_scores`."""

    def evidence(self, candidate: int) -> tuple[Alone, InCohort | None]:
        """The second is None if the candidate has no rival."""
        texture = self.views[0]
        rivals = [other for other in range(len(self.z)) if other != candidate]
        similarity, band = _mean_and_band(TEXTURE, texture.similarity[candidate])
        turned = self._upside_down([candidate, *rivals[:CONTROLS]])
        alone = Alone(
            similarity=similarity,
            band=band,
            layout=self._layout(candidate),
            upside_down=[max(0, own - USUAL_UPSIDE_DOWN) * (1 - similarity) for own, *_ in turned],
        )
        if not rivals:
            return alone, None
        leads = [_lead(view.similarity, candidate) for view in self.views]
        views = [one.view for one in self.views]
        means, bands = zip(*map(_mean_and_band, views, leads), strict=True)
        return alone, InCohort(
            z=min(float(self.z[candidate]), MOST_Z),
            similarity=similarity,
            layout=alone.layout,
            excess_layout=max(0, alone.layout - USUAL_LAYOUT),
            atypical=float(TEXTURE.mean(np.maximum(leads[0], 0) * self._atypicality(candidate))),
            upside_down=[max(0, own - fmean(rest) - UPSIDE_DOWN_NOISE) for own, *rest in turned],
            leads=means,
            bands=bands,
        )

    def _upside_down(self, people: list[int]) -> list[list[float]]:
        """These people's similarities: with the whole photo flipped, then each patch in place."""
        in_place = self.views[0].templates[people] * TEXTURE.subspace.basis.flipped
        both = np.concatenate([in_place[:, ::-1], in_place])
        means = TEXTURE.mean(elastic.similarities(TEXTURE, self.probe.patches(TEXTURE), both))
        return [half.tolist() for half in means.reshape(2, -1)]

    def _layout(self, candidate: int) -> float:
        is_coarse = TEXTURE.subspace.basis.ranks < COARSE
        in_place = self.probe.patches(TEXTURE)[TEXTURE.grid]
        cosines = np.vecdot(in_place, self.views[0].templates[candidate] * is_coarse)
        return min(MOST_LAYOUT, float(cosines.mean()))

    def _atypicality(self, candidate: int) -> Array:
        """For each patch: 0 if it is as typical as the rivals' are, and more the less it is."""
        count = len(self.z)
        # Each typicality is a mean over everyone, so take out the patch's cosine with itself.
        sums = count * self.views[0].typicality - 1
        among_rivals = sums.sum(axis=0) - 2 * sums[candidate]
        usual = (among_rivals + 2 * USUAL_TYPICALITY) / ((count - 1) * (count - 2) + 2)
        shortfall = np.maximum(usual - sums[candidate] / (count - 1), 0)
        return np.asarray(shortfall / (max(0, TEXTURE.mean(usual).item()) + LEAST_TYPICALITY))


def _lead(values: Array, candidate: int) -> Array:
    """The candidate's values less the mean of the others'."""
    count = len(values)
    return np.asarray((count * values[candidate] - values.sum(axis=0)) / (count - 1))


def _mean_and_band(view: PatchView, patches: Array) -> tuple[float, float]:
    """The mean of the whole face, and of its top or its bottom, whichever is less."""
    rows = round(BAND * len(patches))
    band = float(min(patches[:rows].sum(), patches[-rows:].sum())) / patches[:rows].size
    return min(float(view.mean(patches)), band + MOST_UNEVEN), band
