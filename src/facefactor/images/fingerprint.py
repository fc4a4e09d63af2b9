"""Know one spot of one photo again after the photo was resized or saved again.

A fingerprint is a perceptual hash: 120 bits that say where the picture at a face is light or
dark. Another photo of the same person has another one, so it is no way to recognise anybody.
"""

import struct
from collections.abc import Mapping

import cv2
import numpy as np

from facefactor.images.detection.base import Box, square_of
from facefactor.images.face import to_grey
from facefactor.images.pose import Pose
from facefactor.linalg.arrays import Array

SPOT = struct.Struct("<3f")
"""The centre's x and y, and the width, as shares of the photo's longer side."""
SIDE = 48
"""The picture at a face is reduced to so many pixels a side."""
FREQUENCIES = 11
"""The hash has a bit for each of so many horizontal and vertical frequencies, less the mean."""
MAX_DIFFERENT_BITS = 14
"""A resized copy differs in fewer bits, and another photo in twice as many."""
MAX_SHIFT = 0.25
"""How far a face may be found from its spot in such a copy, in face widths."""


def fingerprint(pixels: Array, shape: tuple[int, int], box: Box) -> bytes:
    """``pixels`` are the photo at any size. The box is in the full size, which has ``shape``."""
    square = square_of(box).scaled(1 / max(shape))
    spot = SPOT.pack(square.centre.real, square.centre.imag, square.width)
    return spot + _hash(pixels, spot)


class Fingerprints:
    """Some fingerprints, each under a number."""

    def __init__(self, fingerprints: Mapping[int, bytes]) -> None:
        self._items = list(fingerprints.items())
        spots = [SPOT.unpack_from(one) for one in fingerprints.values()]
        self._spots = np.reshape(spots, (-1, 3))

    def matching(self, pixels: Array, shape: tuple[int, int], box: Box) -> tuple[int, ...]:
        """The numbers of those that were taken of this very face in this very photo."""
        square = square_of(box).scaled(1 / max(shape))
        here = square.centre.real, square.centre.imag, square.width
        is_near = (abs(self._spots - here) < MAX_SHIFT * square.width).all(axis=1)
        near = (self._items[row] for row in np.flatnonzero(is_near))
        return tuple(key for key, one in near if _distance(pixels, one) <= MAX_DIFFERENT_BITS)


def _distance(pixels: Array, known: bytes) -> int:
    hashes = _hash(pixels, known), known[SPOT.size :]
    return (int.from_bytes(hashes[0]) ^ int.from_bytes(hashes[1])).bit_count()


def _hash(pixels: Array, spot: bytes) -> bytes:
    x, y, width = SPOT.unpack_from(spot)
    square = Pose(complex(x, y), width).scaled(max(pixels.shape[:2]))
    grey = to_grey(square.cut(pixels, SIDE, (SIDE, SIDE)))
    waves = cv2.dct(grey.astype(np.float32))[:FREQUENCIES, :FREQUENCIES].ravel()[1:]
    return np.packbits(waves > 0).tobytes()
