"""The spectrum of a table's scatter, by the way that suits its shape: tall, wide or large."""

from functools import cache, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from facefactor.linalg.arrays import Array, blocks, float_type
from facefactor.linalg.eigen import eigenpairs, noise_level
from facefactor.linalg.gram import centred_gram, times_gram
from facefactor.linalg.lanczos import lanczos
from facefactor.linalg.moments import Moments
from facefactor.linalg.parallel import one_blas_thread, parallel_map


class Spectrum(NamedTuple):
    """Of a table (n, p). Its (n, n) and (p, p) scatter matrices have the same eigenvalues."""

    mean: Array
    trace: float
    values: Array
    vectors: Array
    """Those of either matrix, in columns."""


def spectrum(table: Array, count: int | None = None) -> Spectrum:
    """All of it, or the first ``count`` eigenpairs."""
    n, width = table.shape
    if count and (found := _by_products(table, count)):
        return found
    if n >= width:
        moments = table_moments(table)
        mean, scatter = moments.mean[0], moments.scatter
        precision = noise_level(width, scatter.dtype)
    else:
        mean = table.sum(axis=0, dtype=np.uint32 if table.dtype == np.uint8 else float) / n
        scatter, precision = centred_gram(table), noise_level(n, table.dtype)
    return Spectrum(mean, scatter.trace(), *eigenpairs(scatter, precision, count))


def table_moments(table: Array) -> Moments:
    """Always in float64, because the columns of a table may differ hugely in their units."""
    parts = blocks(len(table), table.shape[1], 1 << 21)
    return reduce(add, (Moments.of(np.asarray(table[rows, None], float)) for rows in parts))


def _by_products(table: Array, count: int) -> Spectrum | None:
    """Without forming a matrix, if the table is so large that some passes over it are quicker."""
    (n, width), size = table.shape, min(table.shape)
    precision = noise_level(size, table.dtype)
    measured = cache(lambda: _mean_and_trace(table))
    mixtures, mixed = [], []

    def multiply(rows: Array) -> Array:
        if n >= width:
            mean = measured()[0]
            return np.asarray(times_gram(table.T, rows)[1] - n * np.outer(rows @ mean, mean))
        samples, products = times_gram(table, rows - rows.mean(axis=1, keepdims=True))
        mixtures.append(rows)
        mixed.append(samples)
        return np.asarray(products - products.mean(axis=1, keepdims=True))

    # The matrix costs as much as so many vectors. That of bytes is made in float32, at half price.
    worth = size // (14 if table.dtype == np.uint8 else 7)
    with one_blas_thread():
        pairs = lanczos(multiply, size, count, precision, worth)
    if pairs is None:
        return None
    (values, vectors), (mean, trace) = pairs, measured()
    # The table was not centred first, so its rounding errors are a share of its whole size.
    if values[-1] <= 100 * precision * (trace + n * mean @ mean):
        return None
    if mixed:  # The axes lie among the samples' mixtures so far, so they need no further pass.
        weights = np.concatenate(mixtures) @ (vectors / np.sqrt(values))
        vectors = (weights.T.astype(float_type(table)) @ np.concatenate(mixed)).T
    return Spectrum(mean, trace, values, vectors)


def _mean_and_trace(table: Array) -> tuple[Array, float]:
    """Measured from a rough mean, so that a large one costs no digits."""
    origin = table[:: 1 + len(table) // 64].mean(axis=0, dtype=float_type(table))

    def sums(table: Array, rows: slice) -> Array:
        part = table[rows] - origin
        return np.append(part.sum(axis=0), np.vecdot(part, part).sum(dtype=float))

    parts = parallel_map(sums, blocks(len(table), table.shape[1], 1 << 20), shared=table)
    shift, [squares] = np.split(reduce(np.add, parts) / len(table), [-1])
    return origin + shift, len(table) * float(squares - shift @ shift)
