"""Inner products between samples, and the leading eigenpairs of such a matrix."""

from contextlib import suppress

import numpy as np
from scipy.linalg import LinAlgError, blas, cholesky, eigh
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from facefactor.linalg.arrays import Array, blocks, float_type
from facefactor.linalg.eigen import column_signs
from facefactor.linalg.parallel import one_blas_thread

EXACT_TERMS = 1024
"""So many products of two signed bytes add up to at most 2²⁴, which float32 holds exactly."""


def as_bytes(table: Array) -> Array:
    """A float64 table as uint8 if that loses nothing, as with most pixels; otherwise unchanged."""
    if table.dtype != np.float64:
        return table
    narrow = np.empty(table.shape, np.uint8)
    with np.errstate(invalid="ignore"):
        for rows in blocks(len(table), table.shape[1], 1 << 16):
            narrow[rows] = table[rows]
            if not np.array_equal(narrow[rows].astype(float), table[rows]):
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
    products = np.zeros((n, n))
    for columns in blocks(width, 1, EXACT_TERMS if exact else max(EXACT_TERMS, 2 * n)):
        part = table[:, columns]
        part = np.subtract(part, 128 if exact else part.mean(axis=0), dtype=dtype)
        products += part @ part.T
    return double_centre(products)


def double_centre(products: Array) -> Array:
    """Move the origin of a symmetric matrix of inner products to the samples' mean, in place."""
    shift = products.mean(axis=0)
    shift -= shift.mean() / 2
    products -= shift
    products -= shift[:, None]
    return products


def noise_level(size: int, dtype: np.dtype[np.generic]) -> float:
    """The share of the largest eigenvalue that rounding can explain, for data of this type."""
    if dtype == np.float32:
        return 2 * float(np.finfo(np.float32).eps)
    return max(size, 100) * float(np.finfo(np.float64).eps)


def leading_eigenpairs(matrix: Array, count: int, precision: float) -> tuple[Array, Array]:
    """The first ``count`` of `eigen.eigenpairs`, without paying for the rest."""
    size = len(matrix)
    pairs = None
    # NumPy's threads spin for a while after a product, and SciPy's would wait for their cores.
    with one_blas_thread(size < 1000):
        if size >= 200 and count <= size // 8:
            with suppress(ArpackError, LinAlgError):
                pairs = _lanczos(matrix, count)
        if pairs is None and count <= size // 4:
            pairs = eigh(matrix, subset_by_index=(size - count, size - 1))
    if pairs is None or len(pairs[0]) < count:  # LAPACK's subset can come up short among ties.
        pairs = np.linalg.eigh(matrix)
    values, vectors = pairs[0][::-1][:count], pairs[1][:, ::-1][:, :count]
    values = np.where(values > precision * max(values[0], 0), values, 0)
    return values, vectors * column_signs(vectors)


def _lanczos(matrix: Array, count: int) -> tuple[Array, Array]:
    """Iterate to machine precision from a fixed start, then prove that nothing was missed."""
    size = len(matrix)
    matrix = np.asfortranarray(matrix if matrix.flags.f_contiguous else matrix.T)
    product = LinearOperator(matrix.shape, lambda v: blas.dsymv(1.0, matrix, v), dtype=float)
    start = np.random.default_rng(0).standard_normal(size)
    values, vectors = eigsh(product, count, which="LA", v0=start, maxiter=30)
    if values[0] <= 1e-9 * values[-1]:
        raise LinAlgError("Past the rank, ARPACK restarts from vectors of its own choosing.")
    # Lanczos can overlook one copy of a repeated eigenvalue. If it did, then what is left of the
    # matrix reaches above the smallest value found, and this factorisation fails.
    rest = blas.dsyrk(1.0, vectors * np.sqrt(values), beta=-1.0, c=matrix)
    rest[np.diag_indices(size)] += values[0]
    cholesky(rest, overwrite_a=True, check_finite=False)
    return values, vectors
