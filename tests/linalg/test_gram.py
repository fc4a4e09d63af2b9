import numpy as np
import pytest
from numpy.testing import assert_allclose

from facefactor.linalg.gram import as_bytes, centred_gram, leading_eigenpairs


@pytest.mark.parametrize("levels", [range(256), [0, 255], [0, 0, 0, 1]])
def test_bytes_multiply_without_error(levels):
    table = np.random.default_rng(0).choice(levels, (9, 5000)).astype(np.uint8)
    centred = table - table.mean(axis=0)
    assert_allclose(centred_gram(table), centred @ centred.T, rtol=0, atol=1e-6)


@pytest.mark.parametrize("stray", [0.5, -1, 256, 1e300])
def test_only_whole_pixel_values_become_bytes(stray):
    table = np.full((40, 5000), 7.0)
    assert as_bytes(table).dtype == np.uint8
    table[-1, -1] = stray
    assert as_bytes(table) is table


@pytest.mark.parametrize("count", [5, 25, 50, 240])
@pytest.mark.parametrize(
    "spectrum",
    [0.95 ** np.arange(240), np.repeat(0.9 ** np.arange(40), 6), np.r_[3, 2, np.zeros(238)]],
    ids=["distinct", "repeated", "rank 2"],
)
def test_every_solver_finds_a_planted_spectrum(spectrum, count):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(240, 240))).Q
    matrix = basis * spectrum @ basis.T
    values, vectors = leading_eigenpairs(matrix, count, 1e-13)
    assert_allclose(values, spectrum[:count], atol=1e-12)
    assert_allclose(matrix @ vectors, vectors * values, atol=1e-10)
    assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-10)


@pytest.mark.parametrize("matrix", [np.zeros((200, 200)), np.eye(200), np.eye(200) - 1 / 200])
def test_flat_spectra(matrix):
    assert_allclose(leading_eigenpairs(matrix, 10, 1e-13)[0], np.linalg.eigvalsh(matrix)[-10:])
