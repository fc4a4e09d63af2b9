"""A face's crop as a row of the table ``crops``."""

import hashlib
from typing import NamedTuple, Self
from zlib import crc32

import cv2
import numpy as np

from facefactor.images.face import Face

LOSSLESS_BYTES = 40_000
"""A crop of up to so many bytes is kept exactly, as a PNG. A larger one becomes a JPEG."""
QUALITY = 95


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
            return cls.encoded(face, ".png")
        return cls.encoded(face, ".jpg", cv2.IMWRITE_JPEG_QUALITY, QUALITY)

    @classmethod
    def encoded(cls, face: Face, suffix: str, *options: int) -> Self:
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
