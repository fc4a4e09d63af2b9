import numpy as np
import pytest

from facefactor.datasets import Dataset, make_faces
from facefactor.errors import DataError
from facefactor.evaluation import explore


def test_reconstructions_improve_with_m():
    data = Dataset.of(*make_faces(6, 4, shape=(24, 20)))
    for steps in explore(data).reconstructions.values():
        errors = [np.linalg.norm(image - data.images[0]) for image in steps.values()]
        assert list(steps) == [1, 2, 5, 10, 20]
        assert errors == sorted(errors, reverse=True)


def test_rotation_finds_planted_regions():
    patterns = np.random.default_rng(0).integers(256, size=(60, 30, 3), dtype=np.uint8)
    found = explore(Dataset.of(patterns.repeat(4, axis=2), np.zeros(60)), components=3)
    regions = np.abs(found.rotated.loadings_) > 0.2 * found.rotated.loadings_.max()
    assert (
        sorted(np.flatnonzero(r).tolist() for r in regions.T)
        == np.arange(12).reshape(3, 4).tolist()
    )


def test_identical_images_teach_nothing():
    with pytest.raises(DataError, match="differ"):
        explore(Dataset.of(np.ones((5, 8, 8)), np.arange(5)))
