"""Inner products between the samples of a table."""

from functools import reduce
from operator import iadd

import numpy as np

from facefactor.linalg.arrays import Array, blocks, float_type
from facefactor.linalg.parallel import cores, parallel_map, shares

EXACT_TERMS = 1024
"""So many products of two signed bytes add up to at most 2²⁴, which float32 holds exactly."""

TILE = 240
"""BLAS multiplies a square of this side by 16 vectors without first copying it."""


def as_bytes(table: Array) -> Array:
    """A float64 table as uint8 if that loses nothing, as with most pixels; otherwise unchanged."""
    if table.dtype != np.float64:
        return table
    narrow = np.empty(table.shape, np.uint8)
    with np.errstate(invalid="ignore"):
        for rows in blocks(len(table), table.shape[1], 1 << 16):
            narrow[rows] = table[rows]
            if not (narrow[rows] == table[rows]).all():
                return table
    return narrow


def centred_gram(table: Array) -> Array:
    """The (n, n) inner products of the centred rows of ``table``, in float64.

    Columns are taken a block at a time, so the table is never copied whole. Bytes are multiplied
    in float32, which is twice as fast as float64 and, in blocks of this size, makes no error.
    """
    n, width = table.shape
    exact = table.dtype == np.uint8
    dtype = np.dtype(np.float32) if exact else float_type(table)

    def product(part: Array) -> Array:
        part = part.astype(dtype)
        part -= 128 if exact else np.full(n, 1 / n, dtype) @ part
        return np.asarray(part @ part.T)

    def total(table: Array, columns: slice) -> Array:
        table, step = table[:, columns], EXACT_TERMS if exact else max(EXACT_TERMS, 2 * n)
        products = (product(table[:, block]) for block in blocks(table.shape[1], 1, step))
        return reduce(iadd, products, next(products).astype(float, copy=False))

    # A share for each core beats BLAS's own threads, but each needs a matrix of its own.
    parts = shares(width) if width > 2 * cores() * n else [slice(width)]
    return double_centre(reduce(iadd, parallel_map(total, parts, shared=table)))


def times_gram(table: Array, rows: Array) -> tuple[Array, Array]:
    """``rows @ table`` and ``rows @ table @ table.T``, in one pass and in the table's precision."""
    vectors = rows.T.astype(float_type(table), order="C")
    halfway = np.empty((table.shape[1], len(rows)), vectors.dtype)
    whole = len(table) - len(table) % TILE

    def product(table: Array, columns: slice) -> Array:
        table, total = table[:, columns], np.zeros_like(vectors)
        for stripe in blocks(table.shape[1], 1, TILE):
            part = table[:, stripe].astype(vectors.dtype, copy=False)
            half = halfway[columns][stripe]
            tiles, rest = part[:whole].reshape(-1, TILE, len(half)), part[whole:]
            np.sum(tiles.mT @ vectors[:whole].reshape(-1, TILE, len(rows)), axis=0, out=half)
            half += rest.T @ vectors[whole:]
            total[:whole] += (tiles @ half).reshape(whole, len(rows))
            total[whole:] += rest @ half
        return total

    products = parallel_map(product, shares(table.shape[1]), shared=table)
    return halfway.T, reduce(iadd, products, np.zeros(vectors.shape)).T


def double_centre(products: Array) -> Array:
    """Move the origin of a symmetric matrix of inner products to the samples' mean, in place."""
    shift = products.mean(axis=0)
    shift -= shift.mean() / 2
    products -= shift
    products -= shift[:, None]
    return products
