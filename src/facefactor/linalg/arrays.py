"""The array type, working precision, slicing into blocks, and divisions that allow for zero."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CACHE_ITEMS = 1 << 17
"""So many numbers stay in a core's cache from one pass over them to the next."""


def float_type(array: Array) -> np.dtype[Any]:
    """The precision to work in: float32 stays float32, and everything else becomes float64."""
    return np.dtype(np.float32 if array.dtype == np.float32 else np.float64)


def blocks(count: int, items_each: int, budget: int = CACHE_ITEMS) -> list[slice]:
    """Cut ``range(count)`` into slices that hold about ``budget`` numbers each."""
    step = max(1, budget // max(1, items_each))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def runs(sizes: Sequence[int]) -> list[slice]:
    """Slices of these sizes, end to end."""
    return [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


def reciprocal(values: Array) -> Array:
    """``1 / values``, except that zero stays zero."""
    inverse: Array = np.divide(1, values, out=np.zeros_like(values), where=values != 0)
    return inverse


def unit_length(vectors: Array) -> Array:
    """Scale along the last axis to length one. A zero vector stays zero."""
    scaled: Array = vectors * reciprocal(np.sqrt(np.vecdot(vectors, vectors)[..., None]))
    return scaled


def descending(values: Array, count: int) -> Array:
    """The indices of the ``count`` highest values, highest first. Ties keep their order."""
    if len(values) <= max(count, 160):  # So few are quicker to sort than to partition.
        return np.argsort(-values, kind="stable")[:count]
    high = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return np.asarray(high[np.argsort(-values[high], kind="stable")[:count]])
