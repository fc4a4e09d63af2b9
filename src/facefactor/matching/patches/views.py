"""Three views of a face, each a map of local features that fails in its own way.

The settings were chosen on the tuning half of the people, by ``benchmarks/accuracy.py rank``.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from facefactor.images.filters import gabor_energy, pool
from facefactor.images.lighting import edges, normalise_lighting
from facefactor.linalg.arrays import Array
from facefactor.matching.patches import subspace

SHAPE = 96, 80
CELLS = 26, 22
ORIENTATIONS = 6
DIRECTIONS = 8


@dataclass(frozen=True, eq=False)
class View:
    """How to map a face, and how to compare two such maps. Lengths are in cells of the map."""

    name: str
    features: Callable[[Array], Array]
    """From a grey image of `SHAPE` to a map, (rows, cols, channels)."""
    size: tuple[int, int]
    """The map's rows and columns."""
    subspace: subspace.Subspace
    step: int
    """The distance between a template's patches."""
    reach: tuple[int, int]
    """How far a patch may move down and across. Heads turn more than they nod."""
    either_side: bool
    """Match the mirror image too: a head turned left shows what one turned right hides."""
    weight: float
    """Its share of the vote."""
    raw_weight: float
    """What its raw similarity adds to a rank. Shape counts against: it is alike whenever pose and
    light are, and then a stranger's texture is more alike too."""


def texture(image: Array) -> Array:
    """Gabor energy at two scales. It ignores which side is lit, and shifts of a pixel or two."""
    even = normalise_lighting(image, 0, 2)
    half = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    fine, coarse = (gabor_energy(level, (3.5,), ORIENTATIONS) for level in (even, half))
    energy = np.concatenate([pool(fine, 1, 2), pool(coarse, 0.5, 1)])
    local = energy.mean(axis=0)
    return _cells(energy / (local + 4 * local.mean() + 1e-3))


def shape(image: Array) -> Array:
    """Histograms of signed edges. They bear a change of pose best, and a change of light worst."""
    return _cells(pool(edges(image, DIRECTIONS), 1.7, 4))


def detail(image: Array) -> Array:
    """The finest marks, pixel by pixel. They tell most, but only if the pose is the same."""
    return np.tanh(normalise_lighting(image))[..., None]


def _cells(channels: Array) -> Array:
    """Roots keep one strong edge from ruling a patch. A rim lets patches reach the very border."""
    return cv2.copyMakeBorder(
        np.sqrt(channels).transpose(1, 2, 0), 1, 1, 1, 1, cv2.BORDER_REPLICATE
    )


TEXTURE = View(
    "texture",
    texture,
    CELLS,
    subspace.of_histograms(
        patch=5,
        components=96,
        decay=0.58,
        spreads=[[0.6, 0.75, 0.57, 0.24, 0.24, 0.12], [0.28, 0.2, 0.2, 0.12, 0.12, 0.08]],
        signed=False,
    ),
    step=3,
    reach=(2, 7),
    either_side=True,
    weight=0.6,
    raw_weight=15,
)
VIEWS = (
    TEXTURE,
    View(
        "shape",
        shape,
        CELLS,
        subspace.of_histograms(
            patch=4,
            components=48,
            decay=0.6,
            spreads=[[0.6, 0.9, 0.9, 0.7, 0.7, 0.25, 0.25, 0.18]],
            signed=True,
        ),
        step=3,
        reach=(2, 6),
        either_side=True,
        weight=0.2,
        raw_weight=-5,
    ),
    View(
        "detail",
        detail,
        SHAPE,
        subspace.of_pixels(patch=12, components=48, decay=0.85),
        step=8,
        reach=(1, 2),
        either_side=False,
        weight=0.25,
        raw_weight=0,
    ),
)
