"""Apply an estimator to a Dask array, a chunk of samples at a time.

The estimator is one node of the task graph, so it travels to each worker once.
"""

from collections.abc import Callable
from copy import copy
from functools import reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from facefactor.linalg.arrays import Array, blocks, float_type

T = TypeVar("T")


def is_chunked(X: object) -> bool:
    return type(X).__module__.startswith("dask.array")


def head(X: Any) -> Array:
    """The first samples, which are enough to check the shape and type."""
    return np.asarray(X[:2])


def total(function: Callable[[Any, Array], T], estimator: object, X: Any) -> T:
    """The sum of ``function(estimator, chunk)`` over the chunks, added up as a tree."""
    from dask.delayed import delayed

    parts = [part for _, part in _each_chunk(function, estimator, X)]
    while len(parts) > 1:
        parts = [delayed(reduce)(add, parts[group]) for group in blocks(len(parts), 1, 8)]
    result: T = parts[0].compute()
    return result


def map_rows(function: Callable[..., Array], estimator: object, X: Any, width: int) -> Array:
    """The lazy (n, width) array whose chunks are ``function(estimator, chunk)``."""
    import dask.array

    parts = _each_chunk(lambda *given: np.asarray(function(*given)), estimator, X)
    rows: Array = dask.array.concatenate(
        [dask.array.from_delayed(part, (count, width), float_type(X)) for count, part in parts]
    )
    return rows


def _each_chunk(function: Callable[..., Any], estimator: object, X: Any) -> list[tuple[int, Any]]:
    from dask.delayed import delayed

    if X.chunksize[1:] != X.shape[1:]:
        X = X.rechunk(("auto", *X.shape[1:]))
    # A copy, so that fitting again does not change a result that is yet to be computed.
    held = delayed(copy(estimator), traverse=False)
    chunks = zip(X.chunks[0], X.to_delayed().ravel(), strict=True)
    return [(count, delayed(function)(held, chunk)) for count, chunk in chunks if count]
