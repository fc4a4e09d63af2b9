import numpy as np
import pytest


@pytest.fixture
def classes():
    """Three noisy views (300, 3, 8) of four classes, independent given the class; and labels."""
    rng = np.random.default_rng(0)
    y = rng.permutation(300) % 4
    return 0.6 * rng.normal(size=(4, 3, 8))[y] + rng.normal(size=(300, 3, 8)), y
