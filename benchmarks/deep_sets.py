"""The photos that the deep method is calibrated and measured on, and ways to spoil them.

A set is a list of people, each a list of photos. The first photo is the one to enrol. Constants
are fitted on every second person, starting with the first.
"""

import hashlib
from functools import cache, partial

import cv2
import numpy as np
from harness import data

from facefactor.datasets import make_faces
from facefactor.evaluation import central_face
from facefactor.images.face import shrink
from facefactor.images.reading import read_image
from facefactor.matching.deep import looks

MASK = np.array([(85, 133), (125, 126), (165, 133), (158, 166), (125, 186), (92, 166)])


def folders(name, pattern):
    people = sorted(one for one in data(name).iterdir() if one.is_dir())
    return [sorted(one.glob(pattern)) for one in people]


@cache
def lfw_open():
    """670 people with several photos, then 1,207 with one, then 500 more strangers."""
    people = sorted(folders("lfw-open", "*.jpg"), key=lambda own: len(own) == 1)
    return people + [[photo] for photo in sorted(data("lfw-strangers").glob("*.jpg"))]


def lfw158():
    return folders("lfw158", "*.jpg")


def orl():
    return [[data("orl") / f"s{p}" / f"{k}.pgm" for k in range(1, 11)] for p in range(1, 41)]


def yale(step=1):
    """The evenly lit photo, then every ``step``-th of the others."""
    people = [
        sorted(own, key=lambda file: "A+000E+00" not in file.name)
        for own in folders("yaleb", "*P00A*.pgm")
    ]
    return [[own[0], *own[1 + k // 2 % step :: step]] for k, own in enumerate(people)]


def umist():
    return [own[::-1] for own in folders("umist", "*.png")]


def synthetic(people, photos):
    return [list(own) for own in make_faces(people, photos)[0].reshape(people, photos, 112, 92)]


def objects():
    angles = range(0, 72, 12)
    return [[data("coil20") / f"obj{k}__{angle}.png" for angle in angles] for k in range(1, 21)]


def spoilt(people, damage):
    """A copy of a set, with each photo damaged in a way that depends on its place alone."""
    return [
        [damage(read_image(photo), np.random.default_rng([p, k])) for k, photo in enumerate(own)]
        for p, own in enumerate(people)
    ]


def covered(image, rng):
    """Lay a square of black, of one grey or of noise anywhere on a fifth of a grey image."""
    side, image = round((image.size / 5) ** 0.5), image.copy()
    y, x = (rng.integers(length - side + 1) for length in image.shape)
    fills = 0, rng.integers(256), rng.integers(256, size=(side, side))
    image[y : y + side, x : x + side] = fills[rng.integers(3)]
    return image


def shrunk(image, rng):
    return shrink(image, 32)


def tiny(image, rng, face=16):
    """An LFW photo, whose face is about 100 pixels wide, shrunk and blown up again."""
    return cv2.resize(shrink(image, round(2.5 * face)), (250, 250), interpolation=cv2.INTER_CUBIC)


def blurred(image, rng, sigma=4):
    return cv2.GaussianBlur(image, (0, 0), sigma)


def masked(image, rng):
    outline = (MASK + rng.normal(0, 3, MASK.shape)).round().astype(np.int32)
    return cv2.fillPoly(image.copy(), [outline], rng.integers(40, 240, 3).tolist())


def sunglasses(image, rng):
    image = cv2.line(image.copy(), (80, 110), (170, 110), (15, 15, 15), 3)
    for x in 104, 146:
        cv2.ellipse(image, (x, 114), (18, 13), 0, 0, 360, (15, 15, 15), cv2.FILLED)
    return image


def dark(image, rng):
    return np.clip(0.12 * image + rng.normal(0, 2, image.shape), 0, 255).astype(np.uint8)


DAMAGE = {
    "blurred": blurred,
    "very blurred": partial(blurred, sigma=6),
    "masked": masked,
    "sunglasses": sunglasses,
    "tiny": partial(tiny, face=10),
    "dark": dark,
}


def remember_embeddings():
    """The same faces meet many galleries, and the network gives the same vector each time."""
    run, vectors = looks.run_sface, {}

    def remembered(weights, crop):
        if (key := hashlib.sha256(crop.tobytes()).digest()) not in vectors:
            vectors[key] = run(weights, crop)
        return vectors[key]

    looks.run_sface = remembered


def central(found):
    """Of the faces or answers for an LFW photo, the labelled one, if there is any."""
    boxed = [one for one in found if one.box]
    return central_face(boxed, np.zeros((250, 250), np.uint8)) if boxed else None
