"""Three ways of looking at a face, each a map of local features that fails in its own way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facefactor.images.face import resize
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
    mirror: Array | None
    """The order of the channels in a mirror image, if that is to be matched too."""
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
    return np.tanh(normalise_lighting(resize(image, (80, 64))))[..., None]


def _cells(channels: Array) -> Array:
    """Roots keep one strong edge from ruling a patch. A rim lets patches reach the very border."""
    return np.pad(np.sqrt(channels).transpose(1, 2, 0), ((1, 1), (1, 1), (0, 0)), "edge")


_UNSIGNED = -_TURNS % DIRECTIONS
VIEWS = (
    View("texture", texture, np.r_[_UNSIGNED, _UNSIGNED + DIRECTIONS], 4, 2, (2, 5), 80, 0.53, 1),
    View("shape", shape, (DIRECTIONS // 2 - _TURNS) % DIRECTIONS, 4, 3, (2, 5), 48, 0.21, -0.35),
    View("detail", detail, None, 12, 6, (2, 2), 56, 0.26, 0),
)


def mirrored(view: View, features: Array) -> Array:
    """The map of the face's mirror image."""
    assert view.mirror is not None
    return features[:, ::-1].take(view.mirror, axis=2)
