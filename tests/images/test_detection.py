import io
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from facefactor.datasets import make_faces
from facefactor.errors import FaceFactorError, NoFaceError
from facefactor.images.detection import Whole, find_faces, main_face
from facefactor.images.reading import read_image

FACES = make_faces(6, 1)[0]


def scene(shape, *places, faces=FACES):
    """A photo with a face at each (x, y, scale, degrees)."""
    photo = np.full(shape, 110, np.uint8)
    for face, (x, y, scale, degrees) in zip(faces, places, strict=False):
        matrix = cv2.getRotationMatrix2D((46, 56), degrees, scale)
        matrix[:, 2] += x - 46, y - 56
        cv2.warpAffine(face, matrix, shape[::-1], photo, borderMode=cv2.BORDER_TRANSPARENT)
    return photo


def distance(found, x, y):
    left, top, width, height = found.box
    return np.hypot(left + width / 2 - x, top + height / 2 - y) / width


def likeness(one, other):
    return np.corrcoef(*(found.face.grey((32, 32)).ravel() for found in (one, other)))[0, 1]


def test_a_group_comes_largest_first():
    places = (480, 300, 2.2, 0), (150, 330, 1.5, 20), (300, 100, 1.0, -20), (70, 70, 0.7, 0)
    found = find_faces(scene((480, 640), *places))
    assert len(found) == len(places)
    for one, (x, y, *_) in zip(found, places, strict=True):
        assert distance(one, x, y) < 0.15
        assert all(type(value) is int for value in one.box)


@pytest.mark.parametrize("place", [(90, 110, 1, 20), (200, 130, 1.6, -20), (160, 120, 0.8, 10)])
def test_the_crop_does_not_depend_on_place_size_or_tilt(place):
    level = main_face(scene((240, 320), (160, 120, 1.2, 0)))
    assert likeness(main_face(scene((240, 320), place)), level) > 0.9


def test_the_crop_has_colour_and_a_margin_and_is_not_enlarged():
    for scale, least, most in (1, 120, 200), (3, 256, 256):
        grey = scene((480, 640), (320, 240, scale, 0))
        face = main_face(np.dstack([grey, grey, grey // 2])).face
        side = len(face.pixels)
        assert least <= side <= most
        assert face.pixels.shape == (side, side, 3)
        assert face.frame == (side // 4, side // 4, side // 2, side // 2)


def test_a_small_face_in_a_sideways_phone_photo_keeps_its_place_and_detail():
    upright = scene((4000, 3000), (700, 3100, 1.6, 0))
    tags, file = Image.Exif(), io.BytesIO()
    tags[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(file, "JPEG", quality=95, exif=tags)
    [found] = find_faces(file.getvalue())
    assert distance(found, 700, 3100) < 0.15
    assert found.face.frame[2] > 100
    assert likeness(found, main_face(upright)) > 0.95


def test_a_dim_photo():
    assert distance(main_face(scene((240, 320), (80, 90, 1, 0)) // 8), 80, 90) < 0.15


def test_a_box_stays_within_the_photo():
    x, _, width, _ = main_face(scene((240, 320), (33, 120, 1, 0))).box
    assert 0 <= x < x + width < 100


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (2500, 3), (30, 30), (240, 320, 3)])
def test_no_face_in_blanks_or_noise(shape):
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert find_faces(noise) == []
    with pytest.raises(NoFaceError, match="no face found"):
        main_face(np.zeros(shape))


def test_the_main_face_must_dominate():
    bystander = scene((300, 480), (240, 150, 1.6, 0), (60, 100, 1.0, 0))
    assert distance(main_face(bystander), 240, 150) < 0.15
    for columns in (120, 360), (80, 240, 400):
        with pytest.raises(NoFaceError, match=f"{len(columns)} faces"):
            main_face(scene((300, 480), *((x, 150, 1.3, 0) for x in columns), faces=FACES[[0] * 3]))


def test_a_cropped_picture_is_taken_whole():
    found = main_face(FACES[0], Whole())
    assert found.box == found.face.frame == (0, 0, 92, 112)
    assert (found.face.pixels == FACES[0]).all()
    [large] = find_faces(cv2.resize(FACES[0], (920, 1120)), Whole())
    assert (large.box, large.face.pixels.shape) == ((0, 0, 920, 1120), (256, 210))


def test_threads_do_not_disturb_each_other():
    photos = [scene((160, 200), (70 + 5 * i, 80, 1, 3 * i - 18)) for i in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for photo, found in zip(photos, pool.map(main_face, photos), strict=True):
            assert np.array_equal(found.face.pixels, main_face(photo).face.pixels)


def test_the_wrong_opencv_wheel_is_named(monkeypatch):
    monkeypatch.delattr(cv2, "CascadeClassifier")
    with ThreadPoolExecutor(1) as fresh, pytest.raises(FaceFactorError, match="opencv-contrib"):
        fresh.submit(find_faces, FACES[0]).result()


def test_every_first_lfw_photo_has_a_main_face(data):
    photos = sorted(data.glob("lfw158/*/*_0001.jpg"))
    assert len(photos) == 158
    assert max(distance(main_face(photo), 125, 125) for photo in photos) < 0.4


def test_real_faces_tilted_by_twenty_degrees(data):
    alike = []
    for i, path in enumerate(sorted(data.glob("lfw158/*/*_0001.jpg"))[:40]):
        photo = read_image(path)
        tilted = Image.fromarray(photo).rotate(20 * (-1) ** i, Image.Resampling.BICUBIC)
        alike.append(likeness(main_face(photo), main_face(tilted)))
    assert np.median(alike) > 0.95
