"""The ways in which a gallery can tempt a method into a wrong answer."""

import cv2
import numpy as np
import pytest

from facefactor import Gallery
from facefactor.datasets import make_faces
from facefactor.images.face import Face
from facefactor.matching.method import Sample
from facefactor.matching.patches.multiview import Multiview

each_method = pytest.mark.parametrize("method", ["multiview", "2dfa"])
PHOTOS = make_faces(70, 3, seed=1, light=0.3, pose=0.3, occlusion=0)[0].reshape(70, 3, 112, 92)


def gallery_of(photos, method):
    gallery = Gallery(cropped=True, method=method)
    gallery.enroll_many([(str(person), photo) for person, photo in enumerate(photos)])
    return gallery


def names(gallery, probes):
    return [found[0].name for found in gallery.identify_many(list(probes))]


def accepted(gallery, strangers):
    return np.mean([name is not None for name in names(gallery, strangers)])


def shrunk(image, width):
    return cv2.resize(image, (width, width), interpolation=cv2.INTER_AREA)


def masked(image, rng):
    outline = np.array([(10, 68), (46, 62), (82, 68), (74, 100), (46, 111), (18, 100)])
    return cv2.fillPoly(image, [outline + rng.integers(-3, 4, (6, 2))], rng.uniform(40, 240))


def in_sunglasses(image, rng):
    for x in 30, 62:
        cv2.ellipse(image, ((x + rng.normal(), 50 + rng.normal()), (28, 20), 0), 20, -1)
    return image


def behind_bars(image, rng):
    image[:, (np.arange(92) + rng.integers(12)) % 12 < 2] = 30
    return image


FAULTS = {
    "shaken": lambda image, _: cv2.blur(image, (15, 1)),
    "behind bars": behind_bars,
    "blurred": lambda image, _: cv2.GaussianBlur(image, (0, 0), 2.5),
    "tiny": lambda image, _: shrunk(image, 24),
    "dark": lambda image, rng: 0.06 * image + rng.normal(0, 1, image.shape),
    "noisy": lambda image, rng: image + rng.normal(0, 20, image.shape),
    "masked": masked,
    "sunglasses": in_sunglasses,
    "close-up": lambda image, _: image[30:100, 14:78],
}


@each_method
@pytest.mark.parametrize("fault", FAULTS)
def test_an_odd_photo_does_not_attract_strangers_like_it(method, fault):
    rng = np.random.default_rng(0)
    odd = [
        FAULTS[fault](photo.copy(), rng).clip(0, 255).astype(np.uint8) for photo in PHOTOS[30:, 0]
    ]
    with gallery_of([*PHOTOS[:20, 0], odd[0]], method) as gallery:
        assert accepted(gallery, odd[1:]) <= 0.03
        assert names(gallery, [odd[0], PHOTOS[3, 0]]) == ["20", "3"]


@each_method
def test_a_photo_from_another_camera_does_not_attract_its_strangers(data, method):
    usual = [data / "orl" / f"s{person}" / "1.pgm" for person in range(1, 41)]
    newcomer, *strangers = sorted(data.glob("yaleb/*/*_P00A+000E+00.pgm"))
    with gallery_of([*usual, newcomer], method) as gallery:
        assert accepted(gallery, strangers) <= 0.03


@each_method
@pytest.mark.parametrize("count", [1, 2, 4, 20])
def test_a_person_under_two_names_is_pointed_out_and_still_named(method, count):
    with gallery_of(PHOTOS[:count, 0], method) as gallery:
        [twin] = gallery.enroll_many([("twin", PHOTOS[0, 1])])
        assert twin.resembles == ("0",)
        assert names(gallery, [PHOTOS[0, 2]])[0] in ("0", "twin")


@each_method
def test_different_people_and_second_photos_are_not_pointed_out(method):
    with Gallery(cropped=True, method=method) as gallery:
        results = gallery.enroll_many([(str(p), x) for p in range(40) for x in PHOTOS[p, :2]])
    assert sum(bool(result.resembles) for result in results) <= 2


def test_the_papers_method_holds_its_rate_among_five_people():
    rates = []
    for first in range(0, 30, 5):
        with gallery_of(PHOTOS[first : first + 5, 0], "2dfa") as gallery:
            rates.append(accepted(gallery, PHOTOS[30:, 1]))
    assert np.mean(rates) <= 0.02


def test_small_faces_in_mixed_light_are_told_apart():
    photos = make_faces(30, 3, seed=1)[0].reshape(30, 3, 112, 92)
    known, probes = ([shrunk(photo, 32) for photo in photos[:, k]] for k in (1, 2))
    with gallery_of(known, "multiview") as gallery:
        firsts = [found[0].candidates[0].name for found in gallery.identify_many(probes)]
    assert np.mean(np.array(firsts, int) == np.arange(30)) >= 0.85


def test_a_template_depends_on_its_own_photo_alone():
    faces, method = [Face.whole(photo) for photo in PHOTOS[:4, 0]], Multiview()
    together = method.encode(method.fit(Sample([], np.arange(0), faces[1:])), faces)
    alone = method.encode({}, faces[:1])
    assert together.vectors[0].tobytes() == alone.vectors[0].tobytes()
    assert together.details[0].tobytes() == alone.details[0].tobytes()
