"""Three ways of looking at a face, each a map of local features that fails in its own way."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from facefactor.images.filters import gabor_energy, pool
from facefactor.images.lighting import edges, normalise_lighting
from facefactor.linalg.arrays import Array

SHAPE = 96, 80
DIRECTIONS = 8
CELL = 4
_TURNS = np.arange(DIRECTIONS)


@dataclass(frozen=True, eq=False)
class View:
    """How to map a face, and how to compare two such maps. Lengths are in cells of the map."""

    name: str
    look: Callable[[Array], Array]
    """From a grey image of `SHAPE` to a map, (rows, cols, channels)."""
    mirror: Array
    """The order of the channels in a mirror image."""
    either_side: bool
    """Match the mirror image too: a head turned left shows what one turned right hides."""
    patch: int
    step: int
    """A patch's side, and the distance between an enrolled face's patches."""
    reach: tuple[int, int]
    """How far a patch may move down and across. Heads turn more than they nod."""
    components: int
    vote: float
    """Its share of the vote between candidates."""
    outright: float
    """Its weight in a candidate's likeness, regardless of the others. Shape counts against: it is
    alike whenever pose and light are, and then a stranger's texture is more alike too."""


def texture(image: Array) -> Array:
    """Gabor energy at two scales. It ignores which side is lit, and shifts of a pixel or two."""
    energy = gabor_energy(normalise_lighting(image, 0, 2), (3.5, 6), DIRECTIONS)
    local = energy.mean(axis=0)
    return _cells(pool(energy / (local + 2 * local.mean() + 1e-3), 1, CELL // 2))


def shape(image: Array) -> Array:
    """Histograms of signed edges. They bear a change of pose best, and a change of light worst."""
    return _cells(pool(edges(image, DIRECTIONS), 1.7, CELL))


def detail(image: Array) -> Array:
    """The finest marks, pixel by pixel. They tell most, but only if the pose is the same."""
    return np.tanh(normalise_lighting(image))[..., None]


def _cells(channels: Array) -> Array:
    """Roots keep one strong edge from ruling a patch. A rim lets patches reach the very border."""
    return cv2.copyMakeBorder(
        np.sqrt(channels).transpose(1, 2, 0), 1, 1, 1, 1, cv2.BORDER_REPLICATE
    )


_UNSIGNED = -_TURNS % DIRECTIONS
VIEWS = (
    View(
        "texture",
        texture,
        mirror=np.r_[_UNSIGNED, _UNSIGNED + DIRECTIONS],
        either_side=True,
        patch=5,
        step=3,
        reach=(2, 7),
        components=112,
        vote=0.53,
        outright=1,
    ),
    View(
        "shape",
        shape,
        mirror=(DIRECTIONS // 2 - _TURNS) % DIRECTIONS,
        either_side=True,
        patch=4,
        step=3,
        reach=(2, 6),
        components=48,
        vote=0.21,
        outright=-0.35,
    ),
    View(
        "detail",
        detail,
        mirror=np.array([0]),
        either_side=False,
        patch=14,
        step=8,
        reach=(1, 2),
        components=48,
        vote=0.26,
        outright=0,
    ),
)


def mirrored(view: View, features: Array) -> Array:
    """The map of the face's mirror image."""
    return features[:, ::-1].take(view.mirror, axis=2)
