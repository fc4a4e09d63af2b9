"""Any picture, from a file or from memory, as an upright uint8 array."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
from PIL import ExifTags, Image

from facefactor.errors import ImageError
from facefactor.images.formats import FORMATS, format_of
from facefactor.linalg.arrays import Array

Source: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array
"""A path, a file's bytes, a Pillow image, or an array (rows, cols) or RGB(A) (rows, cols, 3|4)."""

MAX_PIXELS = 64_300_000
"""The most that is ever decoded: a 64-megapixel camera's 9248 × 6944."""
MAX_JPEG_PIXELS = 4 * MAX_PIXELS
"""A JPEG can be decoded at half its width and height."""

UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What undoes each EXIF orientation."""


def read_image(source: Source) -> Array:
    """The upright picture as uint8: (rows, cols) if it is grey, otherwise RGB (rows, cols, 3).

    A JPEG of more than `MAX_PIXELS` comes back at half its size. Raises `ImageError`.
    """
    return read_reduced(source, None)[0]


def read_reduced(source: Source, side: int | None) -> tuple[Array, tuple[int, int]]:
    """As `read_image`, but smaller where that is quicker; and the full picture's (rows, cols).

    The longer side keeps at least ``side`` pixels, if it has them.
    """
    with _blaming(source):
        if isinstance(source, np.ndarray):
            pixels = _from_array(source)
        elif isinstance(source, Image.Image):
            pixels = _from_pillow(source)
        else:
            with _open(source) as file:
                return _decode(file, side)
    return pixels, pixels.shape[:2]


def describe(source: Source) -> str:
    """What to call a source in a message."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "filename", "") or "the image")


@contextmanager
def _blaming(source: Source) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{describe(source)}: {error}") from None
    except Exception as error:  # on damaged data, decoders raise almost any type
        cause = getattr(error, "strerror", None) or f"damaged or unreadable image ({error})"
        raise ImageError(f"{describe(source)}: {' '.join(cause.split())}") from error


def _open(source: str | os.PathLike[str] | bytes) -> IO[bytes]:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if not isinstance(source, str | os.PathLike):
        raise ImageError(
            f"expected a path, bytes, an image or an array, got {type(source).__name__}"
        )
    path = Path(source)
    if path.is_fifo() or path.is_char_device():  # reading could wait for ever
        raise ImageError("not a regular file")
    return path.open("rb")


def _decode(file: IO[bytes], side: int | None) -> tuple[Array, tuple[int, int]]:
    kind = format_of(file)
    if kind is None:
        known = ", ".join(kind.name for kind in FORMATS)
        raise ImageError(f"not an image ({known})" if file.read(1) else "the file is empty")
    image = kind.open(file)
    width, height = size = image.size
    limit = MAX_JPEG_PIXELS if kind.name == "JPEG" else MAX_PIXELS
    if width * height > limit:
        raise ImageError(
            f"{width} × {height} pixels is over the limit of {limit // 10**6} megapixels "
            f"for {kind.name}"
        )
    if kind.name == "JPEG":
        shrink = max(max(size) // (side or max(size)), 1 if width * height <= MAX_PIXELS else 2)
        image.draft(None, (max(1, width // shrink), max(1, height // shrink)))
    whole = image.size == size
    pixels = _from_pillow(image)
    if whole:
        return pixels, pixels.shape[:2]
    return pixels, size if _orientation(image) in (5, 6, 7, 8) else size[::-1]


def _from_pillow(image: Image.Image) -> Array:
    _load(image)  # first, because loading turns a TIFF upright and drops its orientation
    if turn := _orientation(image):
        image = image.transpose(UPRIGHT[turn])
    if image.mode[0] not in "IF":  # convert() would clip these deep modes
        if image.has_transparency_data:
            image = image.convert("RGBA")
        elif image.mode not in ("L", "RGB"):
            image = image.convert("RGB")
    return _from_array(np.asarray(image))


def _load(image: Image.Image) -> None:
    # Given a file's name, Pillow maps it into memory, and so scrambles a sideways grey TIFF.
    hidden = {"filename": getattr(image, "filename", "")} if image.format == "TIFF" else {}
    vars(image).update(dict.fromkeys(hidden, ""))
    try:
        image.load()
    finally:
        vars(image).update(hidden)


def _orientation(image: Image.Image) -> int | None:
    with suppress(Exception):  # garbled EXIF is no reason to refuse good pixels
        if (turn := image.getexif().get(ExifTags.Base.Orientation)) in UPRIGHT:
            return int(turn)
    return None


def _from_array(array: Array) -> Array:
    if array.ndim not in (2, 3) or array.shape[2:] > (4,) or not array.size:
        raise ImageError(f"expected shape (rows, cols) or (rows, cols, 3 or 4), got {array.shape}")
    pixels = array if array.dtype == np.uint8 else _eight_bits(array)
    if pixels.ndim == 3:
        if pixels.shape[2] in (2, 4):
            pixels = _on_white(pixels)
        # A sparse sample settles it for nearly every colour photo.
        if _is_grey(pixels[::16, ::16]) and _is_grey(pixels):
            pixels = pixels[..., pixels.shape[2] // 2]
    return np.ascontiguousarray(pixels)


def _eight_bits(array: Array) -> Array:
    if array.dtype.kind not in "buif":
        raise ImageError(f"expected pixels that are numbers, got {array.dtype}")
    low, high = float(array.min()), float(array.max())
    # No type says what white is: scanners put 12 bits in 16, and filters overshoot a little.
    tops, slack = ((1, 255, 65535), 1.5) if array.dtype.kind == "f" else ((1, 255, 4095, 65535), 1)
    white = next((top for top in tops if high <= slack * top), 0)
    if not white or low < -white / 4:
        raise ImageError(f"pixels run from {low:g} to {high:g}; expected 0 to 1, 255 or 65535")
    if white == 4095 and not (array % 257).any():  # a very dark picture, widened from 8 bits
        white = 65535
    scaled = np.multiply(array, 255 / white, dtype=np.float32)
    pixels: Array = np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
    return pixels


def _on_white(pixels: Array) -> Array:
    """What a viewer shows: whatever is hidden under transparency stays hidden."""
    if pixels[..., -1].min() == 255:
        return pixels[..., :-1]
    image = Image.fromarray(pixels)
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image)
    return np.asarray(page)


def _is_grey(pixels: Array) -> bool:
    """Whether the channels differ by no more than a lossy codec's rounding."""
    first, *others = np.moveaxis(pixels, 2, 0)
    return all((np.maximum(first, other) - np.minimum(first, other)).max() <= 2 for other in others)
