import numpy as np
import pytest

from facefactor.datasets import make_faces
from facefactor.images.detection import find_faces


def test_photos_come_person_by_person():
    images, labels = make_faces(3, 2, shape=(40, 30))
    assert (images.shape, images.dtype) == ((6, 40, 30), np.uint8)
    assert labels.tolist() == [0, 0, 1, 1, 2, 2]


def test_a_person_depends_only_on_the_seed_and_their_index():
    few, many = make_faces(2, 2)[0], make_faces(3, 4)[0]
    np.testing.assert_array_equal(few, many[[0, 1, 4, 5]])
    assert not np.array_equal(few, make_faces(2, 2, seed=1)[0])


@pytest.mark.parametrize("change", ["light", "pose", "occlusion"])
def test_each_change_spares_the_first_photo(change):
    still = {"light": 0, "pose": 0, "occlusion": 0, "noise": 0}
    plain = make_faces(1, 2, **still)[0].astype(int)
    changed = make_faces(1, 2, **still | {change: 1})[0].astype(int)
    assert np.abs(plain[1] - plain[0]).max() <= 1
    np.testing.assert_array_equal(changed[0], plain[0])
    assert np.abs(changed[1] - plain[1]).max() > 10


def test_the_detector_takes_them_for_faces():
    for image in make_faces(3, 1)[0]:
        assert len(find_faces(np.pad(image, 60, constant_values=110))) == 1
