"""Any photo, from a file or from memory, as an upright uint8 array."""

from typing import IO

import numpy as np
from PIL import Image

from facefactor.errors import ImageError
from facefactor.images.decoders import pillow, raw
from facefactor.images.decoders.arrays import as_uint8
from facefactor.images.decoders.header import Header
from facefactor.images.formats import PHOTOS, RAW, UNREAD, VIDEO, Format, format_by_name, format_of
from facefactor.images.sources import Source, blaming, open_file, path_of
from facefactor.linalg.arrays import Array


def read_image(source: Source) -> Array:
    """The upright picture as uint8: (rows, cols) if it is grey, otherwise RGB (rows, cols, 3).

    ``source`` is a path, a file's bytes, an open binary file, a Pillow image or an array. A JPEG
    of more than 64 megapixels comes back at half its size. Raises `ImageError`.
    """
    return read_reduced(source, None)[0]


def read_reduced(source: Source, side: int | None) -> tuple[Array, tuple[int, int]]:
    """As `read_image`, but smaller where that is quicker; and the full picture's (rows, cols).

    The longer side keeps at least ``side`` pixels, if it has them.
    """
    with blaming(source):
        if isinstance(source, np.ndarray):
            pixels = as_uint8(source)
        elif isinstance(source, Image.Image):
            pixels = pillow.upright_pixels(source)
        else:
            with open_file(source) as file:
                kind = _photo_format(file, source)
                return raw.decode(file, side) if kind is RAW else pillow.decode(kind, file, side)
    return pixels, pixels.shape[:2]


def read_header(source: Source) -> Header:
    """A file's size, orientation and metadata, without decoding it."""
    with blaming(source), open_file(source) as file:
        kind = _photo_format(file, source)
        return raw.header(file) if kind is RAW else pillow.header(kind, file)


def _photo_format(file: IO[bytes], source: Source) -> Format:
    kind, by_name = format_of(file), format_by_name(path_of(source) or "")
    if kind is VIDEO:
        raise ImageError("expected a photo, got a video")
    if (kind or by_name) is UNREAD:
        raise ImageError(f"{UNREAD.name}; save it as JPEG or PNG")
    if kind is None:
        known = ", ".join(kind.name for kind in PHOTOS)
        raise ImageError(f"not an image ({known})" if file.read(1) else "the file is empty")
    return RAW if kind.name == "TIFF" and (by_name is RAW or raw.is_raw(file)) else kind
