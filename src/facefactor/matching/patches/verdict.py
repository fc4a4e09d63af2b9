"""Join what the patches say of each candidate with what the caller's own views say."""

from collections.abc import Sequence

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.matching import calibration

FACE_LIKE = 0.35
"""A mean cosine of patches. Pictures of other things stay under it, and recognisable faces over."""
BARELY_FACE_LIKE = 0.33
"""The same for a match by an embedding, which may know a face that patches cannot. Blanks and noise
stay under this too."""
SECOND_OPINION = 0.1
"""The weight of the patches' calibrated score in an embedding's: enough to settle a near tie."""


def verdict(
    patches: Array, similarity: Array, opinions: Sequence[tuple[float, Array]]
) -> tuple[Array, Array]:
    """The calibrated scores to rank by, and the part of them that may count towards a match.

    That leaves out whatever has too little ``similarity`` to be a face. ``patches`` are calibrated
    scores. An opinion is a weight, and scores that are NaN where it abstains. Averaging the odds
    against luck lets the surest opinion prevail, and accepts no more strangers than each alone.
    """
    if not opinions:
        return patches, np.where(similarity > FACE_LIKE, patches, -np.inf)
    scores, weights, credible = [patches], [np.ones(len(patches))], [similarity > FACE_LIKE]
    for weight, score in opinions:
        heard = ~np.isnan(score)
        seconded = np.nan_to_num(score) + SECOND_OPINION * (patches - patches.mean())
        scores.append(calibration.EMBEDDING.calibrated(seconded, max(1, int(heard.sum()))))
        weights.append(weight * heard)
        credible.append(similarity > BARELY_FACE_LIKE)
    with np.errstate(divide="ignore"):
        odds = np.log(10) * np.array(scores) + np.log(weights / np.sum(weights, axis=0))
    ranked, counted = np.logaddexp.reduce([odds, np.where(credible, odds, -np.inf)], axis=1)
    return ranked / np.log(10), counted / np.log(10)
