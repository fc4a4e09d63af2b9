"""A coarse scan by YuNet, and more work only on the photos that need it."""

from cmath import phase
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from math import ceil, degrees, pi

import cv2
import numpy as np

from facefactor.images.alignment import as_landmarks, fit_pose
from facefactor.images.detection.base import (
    Box,
    Detection,
    Photo,
    box_around,
    check_min_face,
    square_of,
)
from facefactor.images.detection.yunet.proposals import (
    WIDE,
    Proposal,
    close_ups,
    rescale,
    scan,
    suppress_overlaps,
)
from facefactor.images.detection.yunet.verification import (
    ALL_TURNS,
    CERTAIN,
    FEW_TURNS,
    LIKELY,
    UPRIGHT,
    best_orientation,
    is_face,
    verify,
)
from facefactor.linalg.arrays import Array
from facefactor.linalg.parallel import on_idle_cores
from facefactor.networks.weights import Weights
from facefactor.networks.yunet import STRIDES

COARSE, FINE = 18, 32
"""The width in pixels that the smallest face has in the first scan, and in the scan of a crowd."""
CROWD = 3
"""A photo with this many small faces is likely to have more that are half hidden."""
LARGE = 2
"""A face of so many times the smallest width is tried at every turn, even beside upright ones."""
ACCEPTED = 0.5
"""The least confidence of a face that is reported, from `benchmarks/detection_rates.py fit`."""
FINE_SIDE, RESCAN_SIDE, GLANCE_SIDE = 2048, 1024, 96
"""The longest side of a crowd's scan, of a scan of a photo that seems empty, and of a glance."""
DARK = 40
"""A photo whose mean grey level is lower is brightened by `GAMMA`."""
GAMMA = (255 * np.linspace(0, 1, 256) ** 0.5).astype(np.uint8)


@dataclass(frozen=True)
class YuNet:
    """Finds faces at any tilt, in profile too, with their five landmarks.

    ``min_face`` is the width in pixels of the smallest face to look for: by default 32, rising to
    45 in large photos and falling in thumbnails. ``video`` saves the searches that frames do not
    need: none lies on its side, and a half-hidden face gets other chances.
    """

    weights: Weights
    min_face: int | None = None
    video: bool = False

    def __post_init__(self) -> None:
        check_min_face(self.min_face)

    def detect(self, photo: Photo) -> list[Detection]:
        faces = self._search(photo, 0, [])
        if not _orientations(faces):
            faces = self._search_again(photo, faces)
        turns = _orientations(faces)
        is_on_its_side = len(turns) == 1 and 0 not in turns and not self.video
        if is_on_its_side:
            # What seemed a doubtful upright face is then none.
            faces = [face for face in faces if face.confidence >= LIKELY]
            faces += self._search(photo, turns.pop(), faces)
        # A box's width is a rough measure, so a likely face may fall further short of the smallest.
        return [
            _detection(face, photo)
            for face in suppress_overlaps(faces, nested=0.7)
            if face.width >= self._smallest(photo) * (0.75 if face.confidence >= LIKELY else 0.86)
        ]

    def detect_near(self, photo: Photo, box: Box) -> Detection | None:
        pixels, scale = photo.read_for([square_of(box)])
        face = best_orientation(self.weights, pixels, square := square_of(box).scaled(scale))
        if face is None:  # A profile shows better with its surroundings, as in `verify`.
            [wide] = close_ups(self.weights, pixels, [square], WIDE)
            face = wide if wide and wide.confidence >= ACCEPTED else None
        return _detection(face.moved(1 / scale), photo) if face else None

    def detect_small(self, photo: Photo, widest: float) -> list[Detection]:
        pixels, _ = photo.read(GLANCE_SIDE)
        scale = GLANCE_SIDE / max(photo.shape)
        for face in scan(self.weights, _brightened(rescale(pixels, GLANCE_SIDE))):
            if face.square.width > widest * scale and face.confidence >= ACCEPTED:
                return []
        return [one for one in self.detect(photo) if one.confidence >= CERTAIN]

    def is_sure(self, photo: Photo, detection: Detection) -> bool:
        square = square_of(detection.box)
        pixels, scale = photo.read_for([square])
        tilted = square.turned(degrees(phase((detection.pose or square).span)))
        return is_face(self.weights, pixels, tilted.scaled(scale), detection.confidence)

    def _search(self, photo: Photo, quarter_turns: int, known: list[Proposal]) -> list[Proposal]:
        """The faces in one coarse scan, or in a finer one if that shows a crowd."""
        smallest = self._smallest(photo)
        proposals = self._scan(photo, self._coarse_side(photo), quarter_turns)
        small = sum(one.width < 4 * smallest and one.confidence >= ACCEPTED for one in proposals)
        fine_side = ceil(max(photo.shape) * FINE / smallest)
        if small >= CROWD and fine_side <= FINE_SIDE and not self.video:
            proposals = self._scan(photo, fine_side, quarter_turns)
        return self._verify(photo, proposals, known, ACCEPTED)

    def _search_again(self, photo: Photo, faces: list[Proposal]) -> list[Proposal]:
        """Add what brightened scans show, each way up, until a face is clearly the right way up."""
        side = min(RESCAN_SIDE, self._coarse_side(photo))
        for quarter_turns in range(1 if self.video else 4):
            if any(face.confidence >= UPRIGHT for face in faces):
                break
            proposals = self._scan(photo, side, quarter_turns, brighten=True)
            faces = faces + self._verify(photo, proposals, faces, CERTAIN)
        return faces

    def _scan(
        self, photo: Photo, side: int, quarter_turns: int, brighten: bool = False
    ) -> list[Proposal]:
        """The proposals in a copy with this longer side, placed in the full-size photo."""
        image = np.rot90(rescale(photo.read(side)[0], side), quarter_turns)
        if brighten or image[::8, ::8].mean() < DARK:
            image = _brightened(image)
        factor = max(photo.shape) / side * 1j**quarter_turns
        shift = (complex(*photo.shape[::-1]) - factor * complex(*image.shape[1::-1])) / 2
        proposals = (one.moved(factor, shift) for one in scan(self.weights, image))
        return [one for one in proposals if one.width > 0.64 * self._smallest(photo)]

    def _verify(
        self, photo: Photo, proposals: list[Proposal], known: list[Proposal], least: float
    ) -> list[Proposal]:
        """The faces among the proposals, but for those that are known for certain."""
        pixels, scale = photo.read(1)  # Whatever detail is already decoded will do.
        taken = [face.square for face in known if face.confidence >= CERTAIN]
        left = [one for one in proposals if not any(map(one.square.overlaps, taken))]

        def check(proposal: Proposal, is_upright: bool = True) -> list[Proposal]:
            is_large = not self.video and proposal.width >= LARGE * self._smallest(photo)
            turns = FEW_TURNS if is_upright and not is_large else ALL_TURNS
            face = verify(self.weights, pixels, proposal.moved(scale), turns, least)
            return [face.moved(1 / scale)] if face else []

        # Once a face shows that the photo is upright, the others need fewer turns.
        faces: list[Proposal] = []
        while left and not (self.video or 0 in _orientations(faces, UPRIGHT)):
            faces += check(left.pop(0), is_upright=False)
        return [*faces, *chain.from_iterable(on_idle_cores(check, left))]

    def _smallest(self, photo: Photo) -> float:
        side = max(photo.shape)
        return max(8, self.min_face or min(side / 6, max(32, side / 50), 45))

    def _coarse_side(self, photo: Photo) -> int:
        """The first scan's longer side, in whole cells, since YuNet would pad a part of one."""
        cells = max(photo.shape) * COARSE / self._smallest(photo) / STRIDES[-1]
        return STRIDES[-1] * max(2, round(cells))


def _brightened(image: Array) -> Array:
    """With its shadows lifted, and a margin for a face that overflows it."""
    return cv2.copyMakeBorder(cv2.LUT(image, GAMMA), 16, 16, 16, 16, cv2.BORDER_CONSTANT)


def _orientations(faces: Sequence[Proposal], least: float = CERTAIN) -> set[int]:
    """The tilts of the faces that reach this confidence, in quarter turns clockwise."""
    tilts = (phase(face.square.span) for face in faces if face.confidence >= least)
    return {round(tilt / (pi / 2)) % 4 for tilt in tilts}


def _detection(face: Proposal, photo: Photo) -> Detection:
    box = box_around(face.square.centre, face.size.real, face.size.imag, photo.shape)
    landmarks = as_landmarks(face.points)
    return Detection(box, fit_pose(landmarks), landmarks, face.confidence)
