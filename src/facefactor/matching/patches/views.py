"""Three views of a face, each a map of local features that fails in its own way.

The settings were chosen by their accuracy on the tuning half of the people, which
``benchmarks/accuracy.py`` leaves out in its brackets.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from facefactor.caching import cached_property
from facefactor.images.filters import gabor_energy, pool
from facefactor.images.lighting import edges, normalise_lighting
from facefactor.linalg.arrays import Array
from facefactor.matching.patches.subspace import Kernel, Subspace

PIXELS = 96, 80
"""The rows and columns of pixels that a face is scaled to."""
CELLS = 26, 22
"""The rows and columns of a coarse map: a cell for each square of 4 pixels, and a rim."""
ORIENTATIONS = 6
"""The number of Gabor filters at each scale, over half a turn."""
DIRECTIONS = 8
"""The number of directions of edges, over a whole turn."""
WAVELENGTH = 4
"""Of the finer Gabor filters, in pixels. The coarser ones have twice that."""
FOCUS = 0.45
"""A patch counts most this far down the face, as a share of its height: about at the eyes."""
FOCUS_SPREAD = 0.9, 0.6
"""How slowly a patch's weight falls from there, as standard deviations in heights and widths of the
face. The corners are often background."""


@dataclass(frozen=True, eq=False)
class PatchView:
    """How to map a face, and how to compare two such maps. Lengths are in cells of the map."""

    name: str
    features: Callable[[Array], Array]
    """From a grey image of `PIXELS` to a map, (rows, cols, channels)."""
    size: tuple[int, int]
    """The map's rows and columns."""
    subspace: Subspace
    step: int
    """The distance between a template's patches."""
    reach: int
    """How far a patch may move."""
    bears_turning: bool
    """If so, a patch may also move any distance across, and be mirrored: a head turned left shows
    what one turned right hides."""
    weight: float
    """Its share of the vote."""

    @cached_property
    def grid(self) -> tuple[slice, ...]:
        """The rows and the columns at which a template's patches start, centred on the map."""
        lasts = (side - self.subspace.patch for side in self.size)
        return tuple(slice(last % self.step // 2, last + 1, self.step) for last in lasts)

    @property
    def template_shape(self) -> tuple[int, ...]:
        rows, cols = ((side - self.subspace.patch) // self.step + 1 for side in self.size)
        return rows, cols, self.subspace.components

    @cached_property
    def patch_weights(self) -> Array:
        """(rows, cols), which sum to 1."""
        y, x = (np.linspace(0, 1, count) for count in self.template_shape[:2])
        squares = ((y[:, None] - FOCUS) / FOCUS_SPREAD[0]) ** 2 + ((x - 0.5) / FOCUS_SPREAD[1]) ** 2
        weights = np.exp(-squares / 2)
        return np.asarray(weights / weights.sum(), np.float32)

    def mean(self, patches: Array) -> Array:
        """The weighted mean of (..., rows, cols) over its patches."""
        return np.asarray(patches.reshape(*patches.shape[:-2], -1) @ self.patch_weights.ravel())


def texture(image: Array) -> Array:
    """Gabor energy at two scales. It ignores which side is lit, and shifts of a pixel or two."""
    return equalised(gabor_channels(image))


def gabor_channels(image: Array) -> Array:
    """The energy at each scale and orientation, without the lighting: (channels, rows, cols)."""
    even = normalise_lighting(image, 0, 2)
    half = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    fine, coarse = (gabor_energy(level, WAVELENGTH, ORIENTATIONS) for level in (even, half))
    return np.concatenate([pool(fine, 0.7, 2), pool(coarse, 0.35, 1)])


def equalised(channels: Array) -> Array:
    """A map whose channels have one mean, since a lens or a shake weakens some throughout."""
    return _cells(channels / (5 * channels.mean(axis=(1, 2), keepdims=True) + 1e-3))


def shape(image: Array) -> Array:
    """Histograms of signed edges. They bear a change of pose best, and a change of light worst."""
    return _cells(pool(edges(image, DIRECTIONS), 1.7, 4))


def detail(image: Array) -> Array:
    """The finest marks, pixel by pixel. They bear any light, but hardly a change of pose."""
    return np.tanh(normalise_lighting(image))[..., None]


def _cells(channels: Array) -> Array:
    """Roots keep one strong edge from ruling a patch. A rim lets patches reach the very border."""
    return cv2.copyMakeBorder(
        np.sqrt(channels).transpose(1, 2, 0), 1, 1, 1, 1, cv2.BORDER_REPLICATE
    )


# benchmarks/fit_patch_kernels.py prints these three.
TEXTURE_KERNELS = (
    Kernel(down=1.116, across=1.123, concentration=1.014, amplitudes=(0.099, 0.031)),
    Kernel(down=1.117, across=1.137, concentration=2.667, amplitudes=(-0.001, 0.087)),
    Kernel(down=3.02, across=2.628, concentration=0.598, amplitudes=(0.1, 0.139)),
)
SHAPE_KERNELS = (
    Kernel(down=1.133, across=1.168, concentration=2.264, amplitudes=(0.141,)),
    Kernel(down=3.256, across=2.818, concentration=1.555, amplitudes=(0.144,)),
)
DETAIL_KERNELS = (Kernel(down=1.501, across=1.509, concentration=0.0, amplitudes=(0.471,)),)

TEXTURE = PatchView(
    "texture",
    texture,
    CELLS,
    Subspace(patch=5, components=128, kernels=TEXTURE_KERNELS, directions=ORIENTATIONS),
    step=3,
    reach=2,
    bears_turning=True,
    weight=0.6,
)
SHAPE = PatchView(
    "shape",
    shape,
    CELLS,
    Subspace(patch=5, components=64, kernels=SHAPE_KERNELS, directions=DIRECTIONS, signed=True),
    step=4,
    reach=2,
    bears_turning=True,
    weight=0.27,
)
DETAIL = PatchView(
    "detail",
    detail,
    PIXELS,
    Subspace(patch=16, components=80, kernels=DETAIL_KERNELS),
    step=13,
    reach=2,
    bears_turning=False,
    weight=0.18,
)
VIEWS = TEXTURE, SHAPE, DETAIL
