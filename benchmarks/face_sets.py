"""The sets of faces on which `multiview` and `2dfa` are fitted and measured.

The tuning half of each is every second person, starting with the first.
"""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from damage import spoil
from deep_sets import covered, lfw158, orl, umist, yale
from harness import data

from facefactor.datasets import make_faces
from facefactor.evaluation import central_face
from facefactor.images.detection import find_faces
from facefactor.images.face import Face, to_grey
from facefactor.images.reading import read_image

REAL = "ORL", "Yale B", "LFW-158", "UMIST"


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


def odd_kinds(name, people, rng, kinds):
    """For each of these kinds of damage, a damaged face each of these people of a set."""
    faces = load(name)
    firsts = [faces.photos[person][0] for person in people if faces.photos[person][0]]
    for kind, damage in kinds.items():
        yield kind, [spoil(face, damage, faces.eyes, rng) for face in firsts]


def other_cameras(name, people):
    """The same for faces that differ from a set only in coming from another one."""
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
