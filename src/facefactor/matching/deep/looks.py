"""The aligned crops of a face that the network is shown: one at first, and two more if need be.

``benchmarks/accuracy_deep.py ablation`` shows what each of them is worth.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from facefactor.images.alignment import (
    MIRRORED,
    TEMPLATE,
    align,
    as_landmarks,
    as_points,
    fit_pose,
)
from facefactor.images.face import Face
from facefactor.images.pose import Pose
from facefactor.linalg.arrays import Array, unit_length
from facefactor.networks.sface import run_sface
from facefactor.networks.weights import Weights
from facefactor.networks.yunet import propose

DIM = 90
"""A face that is darker on average is brought up to this grey level by a gamma."""
WIDTHS, CANVAS = (112, 90), 160
"""The widths in pixels at which YuNet is shown the face, and the side of the picture round it."""
FAINT = 0.4
"""Below this confidence, YuNet's landmarks are worse than none."""
CENTRAL = 0.35
"""A face whose centre is more widths than this from the middle is somebody else's."""
PROFILE = 0.6
"""How much wider a crop is for each unit by which the landmarks miss the frontal template."""
WIDER = 1.15
BORDER = 8
FACELESS, SHARP = 6.0, 12.5
"""The embedding's length at qualities 0 and 1: the most that blanks, noise and objects reach,
and the median of everyday photos."""
SEEN, PLAUSIBLE = 0.6, 0.5
"""An enrolled crop is no face unless it reaches this confidence of YuNet's, or this quality."""

_CURVES = 255 * np.linspace(0, 1, 256) ** np.linspace(0.2, 1, 33)[:, None]


@dataclass(frozen=True, eq=False)
class Looks:
    """What the network makes of one face. No look is taken before it is needed, or twice."""

    weights: Weights
    face: Face

    def glance(self) -> tuple[Array, float]:
        """The unit vector and the quality of the first look."""
        return self._fused([self._first])

    def study(self) -> tuple[Array, float]:
        """The same with a mirror image and a wider crop, by landmarks that were found again."""
        landmarks, _ = self._steady
        crops = self._crop(landmarks)[:, ::-1], self._crop(landmarks, WIDER)
        return self._fused([self._first, *(run_sface(self.weights, crop) for crop in crops)])

    def template(self) -> tuple[Array, float]:
        """As `study`, but stricter about what is a face, as one object is much like the next."""
        vector, quality = self.study()
        is_face = self.face.landmarks is not None or self._steady[1] >= SEEN or quality >= PLAUSIBLE
        return vector, quality * is_face

    def _fused(self, embeddings: list[Array]) -> tuple[Array, float]:
        length = float(np.linalg.norm(embeddings, axis=1).mean())
        quality = min(max((length - FACELESS) / (SHARP - FACELESS), 0), 1)
        return unit_length(unit_length(np.array(embeddings)).sum(axis=0)), quality

    @cached_property
    def _first(self) -> Array:
        landmarks = self._steady[0] if self.face.landmarks is None else self.face.landmarks
        return run_sface(self.weights, self._crop(landmarks))

    @cached_property
    def _lit(self) -> Face:
        x, y, width, height = self.face.frame
        levels = self.face.pixels[y : y + height : 2, x : x + width : 2].ravel()
        if levels.mean() >= DIM:
            return self.face
        means = np.vecdot(_CURVES, np.bincount(levels, minlength=256) / len(levels))
        curve = _CURVES[np.abs(means - DIM).argmin()].round().astype(np.uint8)
        return replace(self.face, pixels=cv2.LUT(self.face.pixels, curve))

    @cached_property
    def _steady(self) -> tuple[Array | None, float]:
        """The mean of the landmarks seen at two sizes and in a mirror, and the mean confidence."""
        square = self.face.pose
        if self.face.is_whole:
            square = Pose(square.centre, max(self.face.frame[2:]))
        pixels, bordered = self._surrounded(square)
        pictures = [bordered.cut(pixels, width, (CANVAS, CANVAS)) for width in WIDTHS]
        seen = propose(self.weights, [*pictures, *(one[:, ::-1] for one in pictures)], FAINT)
        middle, widths = complex(CANVAS, CANVAS) / 2, np.tile(WIDTHS, 2)[seen.image]
        confidence = seen.confidence * (abs(seen.centre - middle) < CENTRAL * widths)
        if not confidence.any():
            return self.face.landmarks, 0.0
        points = (seen.landmarks - middle) / widths[:, None]
        points = np.where(seen.image[:, None] < len(WIDTHS), points, -points[:, MIRRORED].conj())
        mean = square.centre + square.span * np.average(points, axis=0, weights=confidence**8)
        best = [confidence[seen.image == k].max(initial=0) for k in range(2 * len(WIDTHS))]
        return as_landmarks(mean), float(np.mean(best))

    def _crop(self, landmarks: Array | None, zoom: float = 1) -> Array:
        if landmarks is None:
            return self._lit.aligned()
        pose = fit_pose(landmarks)
        # The landmarks of a turned head bunch together, which would zoom in on its cheek.
        span = pose.span * zoom * (1 + PROFILE * _misfit(landmarks))
        middle = TEMPLATE.mean()
        crop = align(*self._surrounded(Pose(pose.at(middle) - span * middle, span)))
        return crop if crop.ndim == 3 else cv2.cvtColor(crop, cv2.COLOR_GRAY2RGB)

    def _surrounded(self, pose: Pose) -> tuple[Array, Pose]:
        """Black round a picture that came cropped: both networks do worse on a repeated edge."""
        if not self.face.is_whole:
            return self._lit.pixels, pose
        pixels = cv2.copyMakeBorder(self._lit.pixels, *[BORDER] * 4, cv2.BORDER_CONSTANT)
        return pixels, Pose(pose.centre + complex(BORDER, BORDER), pose.span)


def _misfit(landmarks: Array) -> float:
    """The share of the landmarks' scatter that the template leaves unexplained (Procrustes)."""
    points, template = (z - z.mean() for z in (as_points(landmarks), TEMPLATE))
    scatters = np.vdot(points, points).real * np.vdot(template, template).real
    return float(1 - abs(np.vdot(points, template)) ** 2 / scatters)
