"""The two stages at which a shortlist is examined, and what a candidate's evidence is worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log10

from facefactor.matching import calibration
from facefactor.matching.calibration import Scale
from facefactor.matching.patches import shortlist
from facefactor.matching.patches.evidence import Cohort
from facefactor.matching.patches.views import TEXTURE, VIEWS, PatchView


@dataclass(frozen=True)
class Stage:
    """How closely a probe is examined."""

    views: Sequence[PatchView]
    length: int
    """The number of photos on the shortlist."""
    scales: Sequence[Scale]
    """The ways to weigh the evidence. A match needs to convince only one."""

    def calibrated(self, cohort: Cohort, candidate: int) -> float:
        """The candidate's calibrated score: among its rivals or alone, whichever is better.

        Rivals say nothing for a photo that is unlike them all, and speak against one whose person
        is also enrolled under another name. A close enough match is then named on its own merit.
        """
        alone, in_cohort = cohort.evidence(candidate)
        people = len(cohort.z)
        # A stranger has a try at each photo.
        if_alone = calibration.ALONE.calibrated(alone.terms, 1) - log10(people)
        if in_cohort is None:
            return if_alone
        return max(if_alone, *(scale.calibrated(in_cohort.terms, people) for scale in self.scales))


QUICK = Stage((TEXTURE,), 10, (calibration.QUICK,))
"""The first stage, which settles most faces that will be named at all."""
FULL = Stage(VIEWS, shortlist.LENGTH, (calibration.FULL, calibration.RELIT))
"""The second stage, which takes about as long again."""
