"""Tell when a photo that was given under a name is clearly of somebody else."""

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.matching.known import SAME_LOOK
from facefactor.matching.rule import Rule
from facefactor.matching.sets import FaceSets

UNLIKE_SCORE = 0.24
"""Below this score, two good photos show two people. 97% of strangers are below it."""
GOOD_QUALITY = 0.5
"""A poorer photo, such as a profile, may be unlike its own person, so it is never a stray."""


def strays(rule: Rule, photos: FaceSets, own: FaceSets | None) -> Array:
    """Which of these photos are good, yet unlike all that is known of the person.

    ``own`` are the person's sets so far. If there are none, the photos that agree with the most
    typical one stand for them.
    """
    is_good = photos.quality >= GOOD_QUALITY
    if own is None or not (own.quality >= GOOD_QUALITY).any():
        agree = rule.compare_all(photos, photos).score >= SAME_LOOK
        core = np.union1d(
            np.flatnonzero(agree[leader := np.argmax(agree.sum(axis=1) * is_good)]), [leader]
        )
        pooled = photos[core].pooled(np.zeros(len(core), np.intp))
        own = pooled if own is None else FaceSets.joined([own, pooled])
    return np.asarray(is_good & (rule.compare_all(photos, own).score.max(axis=1) < UNLIKE_SCORE))
