"""A face's picture as a row of the table ``crops``."""

import hashlib
from typing import NamedTuple, Self
from zlib import crc32

import cv2
import numpy as np

from facefactor.images.face import Face, shrink

LOSSLESS_BYTES = 40_000
"""A crop of up to so many bytes is kept exactly, as a PNG. A larger one becomes a JPEG."""
QUALITY = 95
THUMBNAIL_SIDE, THUMBNAIL_BYTES = 144, 4800
THUMBNAIL_MARGIN = 0.25
"""In face widths. It holds all that a network looks at."""


class Crop(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    landmarks: bytes | None
    image: bytes
    crc: int = 0

    @classmethod
    def of(cls, face: Face, *, exact: bool = False) -> Self:
        """Compress a face."""
        if exact or face.pixels.size <= LOSSLESS_BYTES:
            return cls._encoded(face, ".png")
        return cls._encoded(face, ".jpg", cv2.IMWRITE_JPEG_QUALITY, QUALITY)

    @classmethod
    def thumbnail(cls, face: Face) -> Self:
        """A small JPEG, which is enough to show a face, to enrol it and to embed it again."""
        x, y, width, height = face.frame
        margin = round(THUMBNAIL_MARGIN * width)
        left, top = max(0, x - margin), max(0, y - margin)
        part = face.pixels[top : y + height + margin, left : x + width + margin]
        pixels = shrink(part, THUMBNAIL_SIDE)
        scale = np.divide(pixels.shape[1::-1], part.shape[1::-1])
        frame = np.rint(np.multiply([(x - left, y - top), (width, height)], scale)).astype(int)
        landmarks = None if face.landmarks is None else (face.landmarks - (left, top)) * scale
        small = Face(pixels, tuple(frame.ravel().tolist()), landmarks)
        for quality in 85, 75, 65, 50, 30, 10:
            options = cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1
            crop = cls._encoded(small, ".jpg", *options)
            if len(crop.image) <= THUMBNAIL_BYTES:
                break
        return crop

    @classmethod
    def _encoded(cls, face: Face, suffix: str, *options: int) -> Self:
        """Compress a face in this format, with OpenCV's options for it."""
        image = cv2.imencode(suffix, _swapped(face.pixels), options)[1]
        landmarks = None if face.landmarks is None else face.landmarks.astype("<f4").tobytes()
        x, y, width, height = map(int, face.frame)
        crop = cls(x, y, width, height, landmarks, image.tobytes())
        return crop._replace(crc=crop._checksum())

    def is_intact(self) -> bool:
        try:
            return self.crc == self._checksum()
        except (TypeError, ValueError, OverflowError):
            return False

    def face(self) -> Face:
        pixels = cv2.imdecode(np.frombuffer(self.image, np.uint8), cv2.IMREAD_UNCHANGED)
        assert pixels is not None
        landmarks = np.frombuffer(self.landmarks, "<f4").reshape(-1, 2) if self.landmarks else None
        return Face(_swapped(pixels), (self.x, self.y, self.width, self.height), landmarks)

    def _checksum(self) -> int:
        return crc32(np.array(self[:4], "<i4").tobytes() + (self.landmarks or b"") + self.image)


def digest(face: Face) -> bytes:
    """A photo's identity, taken before compression."""
    header = np.array([*face.frame, *face.pixels.shape], "<i4")
    return hashlib.sha256(header.tobytes() + face.pixels.tobytes()).digest()


def _swapped(pixels: "cv2.typing.MatLike") -> "cv2.typing.MatLike":
    """OpenCV's codecs work in BGR."""
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
