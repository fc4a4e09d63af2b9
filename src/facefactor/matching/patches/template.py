"""From a face to what is compared: a template if it is enrolled, and `FaceMaps` if not."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np

from facefactor.images.face import Face, to_grey
from facefactor.images.registration import Canvas
from facefactor.linalg.arrays import Array
from facefactor.matching.method import Templates
from facefactor.matching.patches import elastic, shortlist
from facefactor.matching.patches.views import (
    CELLS,
    ORIENTATIONS,
    PIXELS,
    TEXTURE,
    VIEWS,
    PatchView,
    equalised,
    gabor_channels,
)

LEVELS = 127
"""Patches and maps are stored in 8 bits, as multiples of one part in so many."""
DETAILS = np.dtype(
    [
        *((view.name, "i1", view.template_shape) for view in VIEWS),
        ("texture map", "u1", (*CELLS, 2 * ORIENTATIONS)),
    ]
)
"""Each view's patches, then what it takes to use an enrolled photo as a probe."""
PROBE_TILT = np.radians(8)
"""Patches bear a smaller tilt than this. A probe that has more is tried levelled as well."""
TEMPLATE_TILT = np.radians(18)
"""An enrolled photo is levelled only from this tilt, since it is not tried both ways."""
CLEAR_TILT = 0.07
"""From 0 to 1. Edges that agree less than this on a tilt are those of shadows."""
RAISE = 0.11
"""A face that was found in a photo is viewed so far above its frame's centre, in widths of the
view. The brow tells people apart better than the chin, which moves as they talk."""


@dataclass(frozen=True, eq=False)
class FaceMaps:
    """A face in one position. The views other than texture are computed only if they are needed."""

    texture: Array
    image: Array | None = None
    _patches: dict[PatchView, Array] = field(default_factory=dict)

    def features(self, view: PatchView) -> Array:
        if view is TEXTURE:
            return self.texture
        assert self.image is not None
        return view.features(self.image)

    def patches(self, view: PatchView) -> Array:
        if view not in self._patches:
            self._patches[view] = elastic.probe_patches(view, self.features(view))
        return self._patches[view]


def positions(face: Face, least_tilt: float = PROBE_TILT) -> list[FaceMaps]:
    """The face as it is, and then levelled if it seems to be tilted."""
    image = _turned(face, 0)
    channels = gabor_channels(image)
    as_it_is, angle = FaceMaps(equalised(channels), image), tilt(channels)
    if abs(angle) <= least_tilt:
        return [as_it_is]
    levelled = _turned(face, angle)
    return [as_it_is, FaceMaps(TEXTURE.features(levelled), levelled)]


def encode(faces: Sequence[Face]) -> Templates:
    sketches, details = [], np.zeros(len(faces), DETAILS)
    for face, record in zip(faces, details, strict=True):
        probe = positions(face, TEMPLATE_TILT)[-1]
        for view in VIEWS:
            patches = elastic.template_patches(view, probe.features(view))
            record[view.name] = np.rint(LEVELS * patches)
        record["texture map"] = np.rint(LEVELS * probe.texture).clip(0, 255)
        sketches.append(shortlist.sketch(probe.texture))
    return Templates(np.array(sketches), details)


def as_probe(record: Array) -> FaceMaps:
    """An enrolled photo, from its `DETAILS`."""
    return FaceMaps(record["texture map"] / np.float32(LEVELS))


def tilt(channels: Array) -> float:
    """Radians clockwise, up to 45° either way. A level face's edges are mostly level or upright."""
    votes = np.square(channels).reshape(len(channels), -1) @ _middle(*channels.shape[1:]).ravel()
    angles = np.pi / ORIENTATIONS * np.arange(2 * ORIENTATIONS)
    resultant = votes @ np.exp(4j * angles)
    return float(np.angle(resultant)) / 4 if abs(resultant) > CLEAR_TILT * votes.sum() else 0


def _turned(face: Face, angle: float) -> Array:
    """The grey image of `PIXELS` that the views see."""
    has_margin = face.frame[2:] != face.pixels.shape[1::-1]
    if angle or has_margin:
        return Canvas.of(face, PIXELS).cut(np.array([0, -RAISE * has_margin, 0, angle]))
    # A linear enlargement leaves kinks between pixels, which fine filters take for texture.
    method = cv2.INTER_AREA if face.frame[2] > PIXELS[1] else cv2.INTER_CUBIC
    return cv2.resize(to_grey(face.pixels), PIXELS[::-1], interpolation=method)


@cache
def _middle(rows: int, cols: int) -> Array:
    """Weights that favour eyes, nose and mouth over hair and background."""
    y, x = np.linspace(-0.51, 0.41, rows)[:, None], np.linspace(-0.45, 0.45, cols)
    return np.asarray(np.exp(-0.5 * ((x / 0.2) ** 2 + (y / 0.25) ** 2)), np.float32)
