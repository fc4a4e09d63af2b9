"""The aligned crops of a face that the network is shown: one at first, and two more if need be.

``benchmarks/ablation.py`` shows what each step is worth.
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
from facefactor.matching.deep.calibration import SFACE
from facefactor.networks.sface import run_sface
from facefactor.networks.weights import Weights
from facefactor.networks.yunet import propose

MIN_GREY = 90
"""A face whose mean grey level is lower is brought up to this one by a gamma."""
LANDMARK_WIDTHS = 112, 90
"""The widths in pixels at which YuNet is shown a face, to find its landmarks again."""
CANVAS = 160
"""The side in pixels of the picture round such a face."""
MIN_CONFIDENCE = 0.4
"""Below this confidence, YuNet's landmarks are worse than none."""
USEFUL_CONFIDENCE = 0.55
"""Below this confidence, they are no better than the alignment that the face came with."""
MAX_OFF_CENTRE = 0.35
"""A face whose centre is more face widths than this from the middle is somebody else's."""
PROFILE_WIDENING = 0.6
"""How much wider a crop is for each unit by which the landmarks miss the frontal template."""
ZOOM = 1.15
"""The third look is wider by this factor, or closer if the picture has no more to show."""
TIGHT_CROP = 1.25
"""A picture has no more to show if the face's square is already this many times its size."""
MIN_UNSEEN_QUALITY = 0.5
"""An enrolled crop in which YuNet sees no face needs this quality to count as one."""
WELL_ALIGNED_QUALITY = 0.8
"""A picture that came cropped and has a lower quality may only be badly aligned."""
POOR_QUALITY = 0.6
"""A detected face of lower quality is checked for bad landmarks."""
MIN_CHECKED_WIDTH = 80
"""Narrower faces, in pixels, are not checked: the small faces of a crowd are poor in any case."""
SURE_CONFIDENCE = 0.85
"""Landmarks that are found again with this confidence overrule the first ones."""
MIN_SHIFT = 0.1
"""They show that the first were bad if they lie so many face widths away."""

_CURVES = 255 * np.linspace(0, 1, 256) ** np.linspace(0.2, 1, 33)[:, None]
_BORDER = 8


@dataclass(frozen=True, eq=False)
class Looks:
    """What the network makes of one face, as a unit vector followed by a quality from 0 to 1."""

    weights: Weights
    face: Face

    def one(self) -> Array:
        """From one look, by the landmarks that the face came with if it has any."""
        return _fused([self._first])

    def three(self) -> Array:
        """With a mirror image and another scale too, by landmarks that were found again."""
        pose, confidence = self._found_again
        if confidence < USEFUL_CONFIDENCE:
            pose = self._given
        is_tight = confidence < USEFUL_CONFIDENCE or pose.width > TIGHT_CROP * max(
            self.face.frame[2:]
        )
        zoom = 1 / ZOOM if self.face.is_whole and is_tight else ZOOM
        crops = self._crop(pose)[:, ::-1], self._crop(_widened(pose, zoom))
        return _fused([self._first, *(run_sface(self.weights, crop) for crop in crops)])

    def template(self) -> Array:
        """As `three`, but stricter about what is a face, as an object would match itself."""
        template = self.three()
        is_seen = self.face.landmarks is not None or self._found_again[1] >= USEFUL_CONFIDENCE
        template[-1] *= is_seen or template[-1] >= MIN_UNSEEN_QUALITY
        return template

    def is_misaligned(self) -> bool:
        """Whether the first look may have been poor only because it was badly placed."""
        quality = float(self.one()[-1])
        if self.face.is_whole:
            return quality < WELL_ALIGNED_QUALITY
        if quality >= POOR_QUALITY or self.face.frame[2] < MIN_CHECKED_WIDTH:
            return False
        was, (now, confidence) = self._given, self._found_again
        moved = abs(now.centre - was.centre) + abs(now.span - was.span)
        return confidence >= SURE_CONFIDENCE and moved >= MIN_SHIFT * was.width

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
        pictures = [moved.cut(pixels, width, (CANVAS, CANVAS)) for width in LANDMARK_WIDTHS]
        seen = propose(
            self.weights, [*pictures, *(one[:, ::-1] for one in pictures)], MIN_CONFIDENCE
        )
        middle, widths = complex(CANVAS, CANVAS) / 2, np.tile(LANDMARK_WIDTHS, 2)[seen.image]
        confidence = seen.confidence * (abs(seen.centre - middle) < MAX_OFF_CENTRE * widths)
        if not confidence.any():
            return self._given, 0.0
        points = (seen.landmarks - middle) / widths[:, None]
        points = np.where(
            seen.image[:, None] < len(LANDMARK_WIDTHS), points, -points[:, MIRRORED].conj()
        )
        mean = square.centre + square.span * np.average(points, axis=0, weights=confidence**8)
        best = [confidence[seen.image == k].max(initial=0) for k in range(2 * len(LANDMARK_WIDTHS))]
        return _framed(as_landmarks(mean)), float(np.mean(best))

    @property
    def _square(self) -> Pose:
        pose = self.face.pose
        return Pose(pose.centre, max(self.face.frame[2:])) if self.face.is_whole else pose

    @cached_property
    def _lit(self) -> Array:
        pixels, (x, y, width, height) = self.face.pixels, self.face.frame
        levels = pixels[y : y + height : 2, x : x + width : 2].ravel()
        if levels.mean() >= MIN_GREY:
            return pixels
        means = np.vecdot(_CURVES, np.bincount(levels, minlength=256) / len(levels))
        return cv2.LUT(pixels, _CURVES[np.abs(means - MIN_GREY).argmin()].round().astype(np.uint8))

    def _crop(self, pose: Pose) -> Array:
        crop = align(*self._surrounded(pose))
        return crop if crop.ndim == 3 else cv2.cvtColor(crop, cv2.COLOR_GRAY2RGB)

    def _surrounded(self, pose: Pose) -> tuple[Array, Pose]:
        """Black round a picture that came cropped: both networks do worse on a repeated edge."""
        if not self.face.is_whole:
            return self._lit, pose
        pixels = cv2.copyMakeBorder(self._lit, *(_BORDER,) * 4, cv2.BORDER_CONSTANT)
        return pixels, Pose(pose.centre + complex(_BORDER, _BORDER), pose.span)


def _fused(embeddings: list[Array]) -> Array:
    """The network gives a poor face a shorter embedding, so the length is the quality."""
    length = float(np.linalg.norm(embeddings, axis=1).mean())
    quality = (length - SFACE.faceless_length) / (SFACE.sharp_length - SFACE.faceless_length)
    vector = unit_length(unit_length(np.array(embeddings)).sum(axis=0))
    return np.append(vector, np.float32(min(max(quality, 0), 1)))


def _framed(landmarks: Array) -> Pose:
    """The landmarks of a turned head bunch together, so a plain fit would zoom in on its cheek."""
    points, template = (z - z.mean() for z in (as_points(landmarks), TEMPLATE))
    scatters = np.vdot(points, points).real * np.vdot(template, template).real
    misfit = float(1 - abs(np.vdot(points, template)) ** 2 / scatters)
    return _widened(fit_pose(landmarks), 1 + PROFILE_WIDENING * misfit)


def _widened(pose: Pose, factor: float) -> Pose:
    """About the middle of the landmarks."""
    span, middle = pose.span * factor, TEMPLATE.mean()
    return Pose(pose.at(middle) - span * middle, span)
