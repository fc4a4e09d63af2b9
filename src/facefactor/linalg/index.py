"""Exact nearest neighbours."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from facefactor.linalg.arrays import Array, blocks, float_type
from facefactor.linalg.eigen import eigenpairs
from facefactor.linalg.parallel import parallel_map

TILE = 1 << 20
"""Query-vector pairs screened at a time, which bounds the memory of a search."""
QUERIES = 256
"""The most queries in a tile."""
SAMPLE = 2048
"""How many vectors the principal axes are estimated from."""
KEPT_VARIANCE = 0.99
"""With less, the screen is quicker, but lets through more than that saves."""


class Index:
    """Exact k-nearest-neighbour search by Euclidean distance, in (n, d) vectors.

    The quick way to distances, |q|² + |x|² − 2q·x, loses the small ones to cancellation. So it
    only screens: one float32 product over the vectors' leading principal components gives a lower
    bound on every distance, with room for rounding. The few vectors that the bound cannot rule
    out are then subtracted from the query in float64.

    The vectors are not copied, so do not change them afterwards.
    """

    def __init__(self, vectors: ArrayLike) -> None:
        self.vectors = _checked(vectors, "vectors")
        count, width = self.vectors.shape
        if count == 0:
            raise ValueError("Expected at least one vector.")
        self._scale = max(float(self.vectors.max()), -float(self.vectors.min())) or 1.0
        sample = self.vectors[:: 1 + count // SAMPLE]
        self._centre = sample.mean(axis=0, dtype=float_type(sample))
        self._slack = 4 * (width + 8) * float(np.finfo(np.float32).eps)
        self._axes = (
            _leading_axes(self._centred(sample)) if count > 2 * max(SAMPLE, width) else None
        )
        parts = blocks(count, width)
        self._sketch = np.empty((count, self._sketched(sample[:1]).shape[1]), np.float32)
        for part in parts:
            self._sketch[part] = self._sketched(self.vectors[part])

    def __len__(self) -> int:
        return len(self.vectors)

    def search(self, queries: ArrayLike, k: int = 5) -> tuple[Array, Array]:
        """The squared distances and indices, both (queries, k), of each query's nearest vectors.

        They come nearest first, and of equally near vectors the one with the lower index is first.
        """
        queries = _checked(queries, "queries")
        width = self.vectors.shape[1]
        if queries.shape[1] != width:
            raise ValueError(f"Expected queries of shape (n, {width}), got {queries.shape}.")
        if not isinstance(k, Integral) or not 1 <= k <= len(self):
            raise ValueError(f"Expected k from 1 to {len(self)}, the number of vectors; got {k!r}.")
        dtype = np.result_type(float_type(queries), float_type(self.vectors))
        distances = np.empty((len(queries), k), dtype)
        indices = np.empty((len(queries), k), np.intp)
        parts = blocks(len(queries), max(k, TILE // QUERIES), TILE)
        found = parallel_map(lambda q, part: self._search(q[part], k), parts, shared=queries)
        for part, result in zip(parts, found, strict=True):
            distances[part], indices[part] = result
        return distances, indices

    def _search(self, queries: Array, k: int) -> tuple[Array, Array]:
        sketch = self._sketched(queries)
        own = sketch[:, -1].astype(np.float64)
        sketch *= -2
        sketch[:, -1] = 1  # Now sketch @ self._sketch.T + own bounds the distances from below.

        def limit(distances: Array) -> Array:
            scaled: Array = distances / self._scale / self._scale - own + 1e-30
            return np.minimum(scaled, 1e38).astype(np.float32)[:, None]

        count = len(queries)
        best, found = np.full((count, k), np.inf), np.full((count, k), len(self))
        for tile in blocks(len(self), count, TILE):
            bounds = sketch @ self._sketch[tile].T
            near = bounds <= limit(best[:, -1])
            if np.count_nonzero(near) > 32 * k * count:
                # Too many are in the running: any k of them give a distance to beat.
                least = np.argpartition(bounds, k - 1)[:, :k] if k > 1 else bounds.argmin(axis=1)
                likely = least.ravel() + tile.start
                tried = self._distances(queries, np.arange(count).repeat(k), likely)
                near &= bounds <= limit(tried.reshape(count, k).max(axis=1))
            rows, columns = np.divmod(np.flatnonzero(near), near.shape[1])
            columns += tile.start
            _merge(best, found, rows, columns, self._distances(queries, rows, columns))
        return best, found

    def _distances(self, queries: Array, rows: Array, columns: Array) -> Array:
        distances = np.empty(len(rows))
        for part in blocks(len(rows), 4 * queries.shape[1]):
            difference = self.vectors[columns[part]].astype(np.float64, copy=False)
            difference -= queries[rows[part]]
            distances[part] = np.vecdot(difference, difference)
        return distances

    def _centred(self, vectors: Array) -> Array:
        # Clipping keeps a wild query within float32, and only brings it nearer to every vector.
        centred: Array = np.clip((vectors - self._centre) / self._scale, -1e9, 1e9)
        return centred.astype(np.float32, copy=False)

    def _sketched(self, vectors: Array) -> Array:
        """Each vector's leading components, the length of the rest, and its squared length."""
        centred = self._centred(vectors)
        squared = np.vecdot(centred, centred)
        head = centred if self._axes is None else centred @ self._axes
        rest = np.sqrt(np.maximum(squared - np.vecdot(head, head), 0) + self._slack * squared)
        return np.column_stack([head, rest, (1 - self._slack) * squared])


def _leading_axes(sample: Array) -> Array | None:
    """The principal axes that hold nearly all the variance, if that saves enough to pay."""
    if sample.shape[1] > len(sample):
        return None
    values, vectors = eigenpairs((sample.T @ sample).astype(np.float64))
    kept = int(np.searchsorted(np.cumsum(values), KEPT_VARIANCE * values.sum())) + 1
    return vectors[:, :kept].astype(np.float32) if kept < 0.7 * len(values) else None


def _merge(best: Array, found: Array, rows: Array, columns: Array, distances: Array) -> None:
    """Fold newly measured pairs, whose columns are later than any so far, into each row's best."""
    better = distances < best[rows, -1]
    rows, columns, distances = rows[better], columns[better], distances[better]
    changed, k = np.unique(rows), best.shape[1]
    rows = np.concatenate([changed.repeat(k), rows])
    columns = np.concatenate([found[changed].ravel(), columns])
    distances = np.concatenate([best[changed].ravel(), distances])
    order = np.lexsort((distances, rows))
    top = order[np.searchsorted(rows[order], changed)[:, None] + np.arange(k)]
    best[changed], found[changed] = distances[top], columns[top]


def _checked(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] == 0 or array.dtype.kind not in "biuf":
        raise ValueError(
            f"Expected {name} as real numbers of shape (n, d), got {array.dtype} {array.shape}."
        )
    if array.size and not -1e150 < float(array.min()) <= float(array.max()) < 1e150:
        raise ValueError(f"Expected finite {name} under 1e150 in size, got NaN, infinity or more.")
    return array
