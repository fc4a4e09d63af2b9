import numpy as np
import pytest

from facefactor.errors import DataError
from facefactor.evaluation import Fold, fixed_gallery, kth_photo, open_set, random_photos

LABELS = np.array(list("babacbacdddd"))


def test_kth_photo_stops_at_the_smallest_class():
    folds = kth_photo(LABELS)
    assert [fold.gallery.tolist() for fold in folds] == [[0, 1, 4, 8], [2, 3, 7, 9]]
    assert folds[0].probes.tolist() == [2, 3, 5, 6, 7, 9, 10, 11]


def test_random_photos_are_seeded_and_balanced():
    folds, again = random_photos(LABELS, 2, 5), random_photos(LABELS, 2, 5)
    assert len({tuple(fold.gallery) for fold in folds}) > 1
    for fold, same in zip(folds, again, strict=True):
        assert "".join(sorted(LABELS[fold.gallery])) == "aabbccdd"
        assert sorted([*fold.gallery, *same.probes]) == list(range(12))


def test_a_fixed_gallery_matches_the_end_of_a_path():
    names = ["a/1.png", "a/11.png", "a/2.png", "b/1.png"]
    [fold] = fixed_gallery(names, "1.png")
    assert (fold.gallery.tolist(), fold.probes.tolist()) == ([0, 3], [1, 2])
    assert fixed_gallery(names, "1.png", "*1.png")[0].probes.tolist() == [1]
    with pytest.raises(DataError, match="No image matches"):
        fixed_gallery(names, "*.jpg")


def test_strangers_are_probes_only():
    for fold in open_set(kth_photo(LABELS), LABELS, 0.5):
        assert (len(set(LABELS[fold.gallery])), len(set(LABELS[fold.probes]))) == (2, 4)


def test_an_image_cannot_be_on_both_sides():
    with pytest.raises(DataError, match="both enrolled and probes"):
        Fold(np.array([0, 1]), np.array([1, 2]))
