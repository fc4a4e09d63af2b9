"""A person is in a photo only once, unless there is a mirror in it or it is a collage."""

import numpy as np

from facefactor.linalg.arrays import Array

BEYOND_DOUBT = 1e-5
"""Under this stranger's chance, a second face in a photo may share a name."""


def seen_together(scenes: Array, start: Array, end: Array) -> Array:
    """(2, pairs): the rows that share a scene, at times that overlap."""
    order = np.lexsort((start, scenes))
    pairs, first = [np.empty((2, 0), np.intp)], np.arange(len(order))
    # In this order, a row overlaps an unbroken run of those that follow it.
    for gap in range(1, len(order)):
        first = first[first + gap < len(order)]
        one, other = order[first], order[first + gap]
        overlap = (scenes[one] == scenes[other]) & (start[other] <= end[one])
        if not overlap.any():
            break
        pairs.append(np.array([one[overlap], other[overlap]]))
        first = first[overlap]
    return np.hstack(pairs)
