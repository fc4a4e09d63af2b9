"""Unit vectors, whose products are cosines."""

import numpy as np

from facefactor.linalg.arrays import Array, reciprocal


def unit_length(vectors: Array) -> Array:
    """Scale along the last axis to length one. A zero vector stays zero."""
    scaled: Array = vectors * reciprocal(np.sqrt(np.vecdot(vectors, vectors)[..., None]))
    return scaled
