import numpy as np
import pytest
from numpy.testing import assert_allclose

from facefactor.linalg.gram import as_bytes, centred_gram, times_gram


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


@pytest.mark.parametrize("shape", [(5, 7), (240, 480), (500, 250), (250, 1001)])
def test_products_by_tiles_are_the_plain_products(shape):
    rng = np.random.default_rng(0)
    table, rows = rng.integers(256, size=shape, dtype=np.uint8), rng.normal(size=(3, shape[0]))
    halfway, products = times_gram(table, rows)
    assert_allclose(halfway, rows @ table, rtol=1e-9)
    assert_allclose(products, rows @ table @ table.T, rtol=1e-9)
