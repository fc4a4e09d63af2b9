"""From a cosine to the chance that a stranger would do as well."""

import numpy as np

from facefactor.linalg.arrays import Array


def pair_chance(cosines: Array, quality: Array | float, other_quality: Array | float) -> Array:
    """The share of pairs of strangers, of these qualities, whose cosine is as high."""
    above = np.asarray(cosines, np.float64) - 0.03 * (2 - quality - other_quality)
    chance: Array = np.minimum(10 ** -(2 + (above - 0.3) / 0.055), 1)
    return chance
