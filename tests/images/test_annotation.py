import io

import numpy as np
from PIL import Image

from facefactor.images.annotation import annotate

BLANK = np.zeros((120, 160), np.uint8)


def drawn(label, box=(30, 20, 60, 60)):
    return np.asarray(annotate(BLANK, [(box, label)]))


def test_the_box_is_outlined_and_the_face_left_clear():
    image = drawn("Ada")
    assert image[20, 30:90].any(axis=1).all()
    assert not image[25:75, 35:85].any()
    assert not BLANK.any()


def test_each_letter_has_a_glyph_of_its_own():
    labels = "e", "ë", "é", "ř", "Ж", "λ", "\U0001f9a4"
    assert len({drawn(label).tobytes() for label in labels}) == len(labels)


def test_a_label_in_the_corner_stays_in_the_picture():
    corner = 120, 80, 40, 40
    assert (drawn("Ada Lovelace 1", corner) != drawn("Ada Lovelace 2", corner)).any()


def test_the_copy_is_upright_and_carries_no_metadata():
    tags, file = Image.Exif(), io.BytesIO()
    tags[0x0112], tags[0x013B] = 6, "the photographer"
    Image.fromarray(BLANK).save(file, "JPEG", exif=tags, comment="at home")
    image = annotate(file.getvalue(), [])
    assert (image.size, image.info, dict(image.getexif())) == ((120, 160), {}, {})
