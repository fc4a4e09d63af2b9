"""The sets of faces on which `multiview` and `2dfa` are fitted and measured.

The tuning half of each is every second person, starting with the first.
"""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from deep_sets import covered, lfw158, orl, umist, yale
from harness import data

from facefactor.datasets import make_faces
from facefactor.evaluation import central_face
from facefactor.images.detection import find_faces
from facefactor.images.face import Face, to_grey
from facefactor.images.reading import read_image

REAL = "ORL", "Yale B", "LFW-158", "UMIST"
FAULTS = "blurred", "soft", "tiny", "dark", "noisy", "compressed", "masked", "sunglasses"
FAULTS += "masked with grain", "sunglasses with grain"


@dataclass(frozen=True, eq=False)
class Faces:
    """Each person's faces, or None where none was found. Fold k enrols face k of everyone."""

    photos: list
    folds: int = 1
    probes: list | None = None
    """Altered copies of the photos, to probe with."""
    eyes: float = 0.46
    """How far down the frame the eyes are."""

    def split(self, fold):
        enrolled = [(person, own[fold]) for person, own in enumerate(self.photos) if own[fold]]
        everyone = enumerate(self.probes or self.photos)
        return enrolled, [(p, x) for p, own in everyone for k, x in enumerate(own) if k != fold]


@cache
def load(name):
    rng = np.random.default_rng(0)
    match name:
        case "ORL":
            return Faces(_each(_whole, orl()), folds=10)
        case "Yale B":
            return Faces(_each(_whole, yale()), eyes=0.27)
        case "UMIST":
            return Faces(_each(_whole, umist()))
        case "LFW-158":
            return Faces(_each(detected, lfw158()), eyes=0.4)
        case "make_faces":
            return Faces(_each(Face.whole, make_faces(120, 4)[0].reshape(120, 4, 112, 92)))
        case "ORL, a fifth covered" | "ORL, tilted":
            alter = _tilt if "tilted" in name else covered
            probes = _each(lambda face: Face.whole(alter(face.pixels, rng)), load("ORL").photos)
            return replace(load("ORL"), probes=probes)
        case "32 px":
            return _small_and_mixed(rng)


def lfw_strangers(part):
    return list(filter(None, map(detected, sorted(data("lfw-strangers").glob("*.jpg"))[part])))


def detected(file):
    """The labelled face of an LFW photo."""
    found = find_faces(file)
    return central_face(found, file).face if found else None


def spoil(face, fault, eyes, rng):
    """A face with one of the `FAULTS`."""
    x, y, width, height = face.frame
    grey = to_grey(face.pixels)
    image = grey.astype(np.float32)

    def near(*points):
        jitter = rng.normal(0, 0.025 * width, np.shape(points))
        return np.int32(np.add(points, [0, eyes]) * [width, height] + [x, y] + jitter)

    match fault.removesuffix(" with grain"):
        case "blurred" | "soft":
            image = cv2.GaussianBlur(image, (0, 0), width * (0.018 if fault == "soft" else 0.035))
        case "tiny":
            small = cv2.resize(image, None, None, 20 / width, 20 / width, cv2.INTER_AREA)
            image = cv2.resize(small, image.shape[::-1])
        case "dark":
            image = 0.08 * image + rng.normal(0, 1, image.shape)
        case "noisy":
            image = image + rng.normal(0, 25, image.shape)
        case "compressed":
            image = cv2.imdecode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 6])[1], 0)
        case "masked":
            top = (0.14, 0.17), (0.5, 0.1), (0.86, 0.17)
            outline = near(*top, (0.8, 0.45), (0.5, 0.62), (0.2, 0.45))
            cv2.fillPoly(image, [outline], rng.uniform(40, 240))
        case "sunglasses":
            across, down = near((0.5, 0))[0].tolist()
            for lens in across - 0.2 * width, across + 0.2 * width:
                cv2.ellipse(image, ((lens, down), (0.34 * width, 0.22 * width), 0), 15, -1)
    if fault.endswith("grain"):
        image += rng.normal(0, 3, image.shape)
    return Face(image.clip(0, 255).astype(np.uint8), face.frame)


def odd_kinds(name, people, rng):
    """For each way to differ from a set, a face each of these people or of another set's."""
    faces = load(name)
    firsts = [faces.photos[person][0] for person in people if faces.photos[person][0]]
    for fault in FAULTS:
        yield fault, [spoil(face, fault, faces.eyes, rng) for face in firsts]
    for other in (other for other in REAL if other != name):
        photos = load(other).photos[people[0] % 2 :: 2][: len(people)]
        yield "another camera", [own[0] for own in photos if own[0]]


def _each(function, people):
    return [list(map(function, own)) for own in people]


def _whole(file):
    return Face.whole(read_image(file))


def _tilt(image, rng):
    """Turn by up to 20°, scale by up to 15% and shift by up to 6 pixels."""
    matrix = cv2.getRotationMatrix2D((46, 56), rng.uniform(-20, 20), rng.uniform(0.85, 1.15))
    matrix[:, 2] += rng.uniform(-6, 6, 2)
    return cv2.warpAffine(image, matrix, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def _small_and_mixed(rng):
    """Twelve random lightings of Yale B's people, and twelve poses of UMIST's under such lights."""
    lit_people, posed_people = load("Yale B").photos, load("UMIST").photos

    def small(image):
        return cv2.resize(to_grey(image), (32, 32), interpolation=cv2.INTER_AREA)

    def relit(face):
        own = lit_people[rng.integers(len(lit_people))]
        lit, even = (
            cv2.GaussianBlur(small(one.pixels) + 8.0, (0, 0), 1.5)
            for one in (own[rng.integers(len(own))], own[0])
        )
        image = small(face.pixels[22:106, 8:84]) * lit / even + rng.normal(0, 1, lit.shape)
        return Face.whole(image.clip(0, 255).astype(np.uint8))

    def twelve(people):
        return [[own[k] for k in rng.permutation(len(own))[:12]] for own in people]

    lightings = _each(lambda face: Face.whole(small(face.pixels)), twelve(lit_people))
    return Faces(lightings + _each(relit, twelve(posed_people)), folds=3)
