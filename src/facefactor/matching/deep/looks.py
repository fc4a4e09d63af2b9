"""The aligned crops of a face that the network is shown: one at first, and two more if need be.

``benchmarks/accuracy_deep.py ablation`` shows what each step is worth.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from facefactor.caching import cached_property
from facefactor.images.alignment import (
    ALIGNED_SIDE,
    FRAME,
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
FAINT, SEEN = 0.4, 0.55
"""Below the first of YuNet's confidences its landmarks are worse than none, and below the second
they are no better."""
CENTRAL = 0.35
"""A face whose centre is more widths than this from the middle is somebody else's."""
PROFILE = 0.6
"""How much wider a crop is for each unit by which the landmarks miss the frontal template."""
ZOOM = 1.15
"""The third look is this much wider, or closer if the picture has no more to show."""
TIGHT = 1.25
"""It has none if the face's frame is already this many times the picture's size."""
FACELESS, SHARP = 6.0, 12.5
"""The embedding's length at qualities 0 and 1: about the most that objects reach, and the median
of everyday photos. ``benchmarks/calibrate_deep.py`` prints both, which are rounded here."""
PLAUSIBLE = 0.5
"""An enrolled crop in which YuNet has not seen a face needs this quality to count as one."""
CLEAR, POOR = 0.8, 0.6
"""Below these qualities, a picture that came cropped and a detected face may be misaligned."""
LARGE, SURE, MOVED = 80, 0.85, 0.1
"""The latter is checked from this width in pixels, as the small faces of a crowd are poor for good.
It is misaligned if it is found again with this confidence, so many widths from where it was."""

_CURVES = 255 * np.linspace(0, 1, 256) ** np.linspace(0.2, 1, 33)[:, None]
_BORDER = 8


@dataclass(frozen=True, eq=False)
class Looks:
    """What the network makes of one face, as a unit vector and a quality from 0 to 1."""

    weights: Weights
    face: Face

    def glance(self) -> tuple[Array, float]:
        """From one look, by the landmarks that the face came with if it has any."""
        return _fused([self._first])

    def study(self) -> tuple[Array, float]:
        """With a mirror image and another scale too, by landmarks that were found again."""
        pose, confidence = self._found_again
        if confidence < SEEN:
            pose = self._given
        is_tight = confidence < SEEN or pose.width > TIGHT * max(self.face.frame[2:])
        zoom = 1 / ZOOM if self.face.is_whole and is_tight else ZOOM
        crops = self._crop(pose)[:, ::-1], self._crop(_widened(pose, zoom))
        return _fused([self._first, *(run_sface(self.weights, crop) for crop in crops)])

    def template(self) -> tuple[Array, float]:
        """As `study`, but stricter about what is a face, as an object would match itself."""
        vector, quality = self.study()
        is_seen = self.face.landmarks is not None or self._found_again[1] >= SEEN
        return vector, quality if is_seen or quality >= PLAUSIBLE else 0

    def is_misaligned(self) -> bool:
        """Whether the first look may have been poor only because it was badly placed."""
        _, quality = self.glance()
        if self.face.is_whole:
            return quality < CLEAR
        if quality >= POOR or self.face.frame[2] < LARGE:
            return False
        was, (now, confidence) = self._given, self._found_again
        moved = abs(now.centre - was.centre) + abs(now.span - was.span)
        return confidence >= SURE and moved >= MOVED * was.width

    @cached_property
    def _first(self) -> Array:
        pose = self._found_again[0] if self.face.landmarks is None else self._given
        return run_sface(self.weights, self._crop(pose))

    @cached_property
    def _given(self) -> Pose:
        """By the face's own landmarks, or else its frame. A whole picture is scaled to fit."""
        if self.face.landmarks is not None:
            return _framed(self.face.landmarks)
        if not self.face.is_whole:
            return self.face.pose
        square = self._square
        centre = square.at(FRAME.centre / ALIGNED_SIDE - (0.5 + 0.5j))
        return Pose(centre, square.span * FRAME.span / ALIGNED_SIDE)

    @cached_property
    def _found_again(self) -> tuple[Pose, float]:
        """By the mean of the landmarks at two sizes and in a mirror; and the mean confidence."""
        square = self._square
        pixels, moved = self._surrounded(square)
        pictures = [moved.cut(pixels, width, (CANVAS, CANVAS)) for width in WIDTHS]
        seen = propose(self.weights, [*pictures, *(one[:, ::-1] for one in pictures)], FAINT)
        middle, widths = complex(CANVAS, CANVAS) / 2, np.tile(WIDTHS, 2)[seen.image]
        confidence = seen.confidence * (abs(seen.centre - middle) < CENTRAL * widths)
        if not confidence.any():
            return self._given, 0.0
        points = (seen.landmarks - middle) / widths[:, None]
        points = np.where(seen.image[:, None] < len(WIDTHS), points, -points[:, MIRRORED].conj())
        mean = square.centre + square.span * np.average(points, axis=0, weights=confidence**8)
        best = [confidence[seen.image == k].max(initial=0) for k in range(2 * len(WIDTHS))]
        return _framed(as_landmarks(mean)), float(np.mean(best))

    @property
    def _square(self) -> Pose:
        pose = self.face.pose
        return Pose(pose.centre, max(self.face.frame[2:])) if self.face.is_whole else pose

    @cached_property
    def _lit(self) -> Array:
        pixels, (x, y, width, height) = self.face.pixels, self.face.frame
        levels = pixels[y : y + height : 2, x : x + width : 2].ravel()
        if levels.mean() >= DIM:
            return pixels
        means = np.vecdot(_CURVES, np.bincount(levels, minlength=256) / len(levels))
        return cv2.LUT(pixels, _CURVES[np.abs(means - DIM).argmin()].round().astype(np.uint8))

    def _crop(self, pose: Pose) -> Array:
        crop = align(*self._surrounded(pose))
        return crop if crop.ndim == 3 else cv2.cvtColor(crop, cv2.COLOR_GRAY2RGB)

    def _surrounded(self, pose: Pose) -> tuple[Array, Pose]:
        """Black round a picture that came cropped: both networks do worse on a repeated edge."""
        if not self.face.is_whole:
            return self._lit, pose
        pixels = cv2.copyMakeBorder(self._lit, *(_BORDER,) * 4, cv2.BORDER_CONSTANT)
        return pixels, Pose(pose.centre + complex(_BORDER, _BORDER), pose.span)


def _fused(embeddings: list[Array]) -> tuple[Array, float]:
    length = float(np.linalg.norm(embeddings, axis=1).mean())
    quality = min(max((length - FACELESS) / (SHARP - FACELESS), 0), 1)
    return unit_length(unit_length(np.array(embeddings)).sum(axis=0)), quality


def _framed(landmarks: Array) -> Pose:
    """The landmarks of a turned head bunch together, so a plain fit would zoom in on its cheek."""
    points, template = (z - z.mean() for z in (as_points(landmarks), TEMPLATE))
    scatters = np.vdot(points, points).real * np.vdot(template, template).real
    misfit = float(1 - abs(np.vdot(points, template)) ** 2 / scatters)
    return _widened(fit_pose(landmarks), 1 + PROFILE * misfit)


def _widened(pose: Pose, factor: float) -> Pose:
    """About the middle of the landmarks."""
    span, middle = pose.span * factor, TEMPLATE.mean()
    return Pose(pose.at(middle) - span * middle, span)
