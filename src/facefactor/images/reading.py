"""Any photo, from a file or from memory, as an upright uint8 array."""

from contextlib import suppress
from pathlib import PurePath
from typing import IO, BinaryIO, cast

import numpy as np
from PIL import ExifTags, Image

from facefactor.errors import ImageError
from facefactor.images import decoders
from facefactor.images.formats import BY_SUFFIX, PHOTOS, RAW, UNREAD, VIDEO, Format, format_of
from facefactor.images.sources import Source as Source
from facefactor.images.sources import blaming, open_file, path_of
from facefactor.images.sources import describe as describe
from facefactor.linalg.arrays import Array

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
    with blaming(source):
        if isinstance(source, np.ndarray):
            pixels = _from_array(source)
        elif isinstance(source, Image.Image):
            pixels = _from_pillow(source)
        else:
            with open_file(source) as file:
                kind = _photo_format(file, path_of(source) or "")
                return _develop(file, side) if kind is RAW else _decode(kind, file, side)
    return pixels, pixels.shape[:2]


def read_orientation(source: Source) -> int:
    """How a file's stored pixels are turned to stand upright, as an EXIF orientation."""
    with blaming(source), open_file(source) as file:
        kind = _photo_format(file, path_of(source) or "")
        if kind is RAW:
            import rawpy

            with rawpy.RawPy() as raw:
                raw.open_buffer(cast(BinaryIO, file))
                return (1, 2, 4, 3, 5, 8, 6, 7)[raw.sizes.flip & 7]
        image = decoders.open_image(kind, file)
        return image.info.get("original_orientation") or _orientation(image) or 1


def _photo_format(file: IO[bytes], name: str) -> Format:
    kind, by_name = format_of(file), BY_SUFFIX.get(PurePath(name).suffix.lower())
    if kind is VIDEO:
        raise ImageError("expected a photo, got a video")
    if kind is UNREAD or (kind is None and by_name is UNREAD):
        raise ImageError(f"{UNREAD.name}; save it as JPEG or PNG")
    if kind is None:
        known = ", ".join(kind.name for kind in PHOTOS)
        raise ImageError(f"not an image ({known})" if file.read(1) else "the file is empty")
    return RAW if kind.name == "TIFF" and (by_name is RAW or decoders.is_raw(file)) else kind


def _check_size(kind: Format, width: int, height: int) -> None:
    limit = MAX_JPEG_PIXELS if kind.name == "JPEG" else MAX_PIXELS
    if width * height > limit:
        raise ImageError(
            f"{width} × {height} pixels is over the limit of {limit // 10**6} megapixels "
            f"for {kind.name}"
        )


def _develop(file: IO[bytes], side: int | None) -> tuple[Array, tuple[int, int]]:
    """A raw file's sensor data, under the camera's own white balance."""
    import rawpy
    from threadpoolctl import threadpool_limits

    try:
        # OpenMP's threads would outlive the call, and hang a child that is forked later.
        with threadpool_limits(1, "openmp"), rawpy.RawPy() as raw:
            raw.open_buffer(cast(BinaryIO, file))
            rows, cols, sideways = raw.sizes.height, raw.sizes.width, raw.sizes.flip & 4
            _check_size(RAW, cols, rows)
            half = side is not None and max(rows, cols) >= 2 * side
            pixels = _from_array(raw.postprocess(use_camera_wb=True, half_size=half))
    except rawpy.LibRawError:
        raise ImageError("a raw file that is damaged, or of a kind that is not read") from None
    if not half:
        return pixels, pixels.shape[:2]
    return pixels, (cols, rows) if sideways else (rows, cols)


def _decode(kind: Format, file: IO[bytes], side: int | None) -> tuple[Array, tuple[int, int]]:
    image = decoders.open_image(kind, file)
    width, height = size = image.size
    _check_size(kind, width, height)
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
    negative = decoders.is_negative(image)
    if turn := _orientation(image):
        image = image.transpose(UPRIGHT[turn])
    if image.mode[0] not in "IF":  # convert() would clip these deep modes
        if image.has_transparency_data:
            image = image.convert("RGBA")
        elif image.mode not in ("L", "RGB"):
            image = image.convert("RGB")
    pixels = _from_array(np.asarray(image))
    return 255 - pixels if negative else pixels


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
        tags = image.getexif()
        if image.format == "AVIF":  # Its container says how to turn it, whatever stale XMP says.
            tags = Image.Exif()
            tags.load(image.info.get("exif", b""))
        if (turn := tags.get(ExifTags.Base.Orientation)) in UPRIGHT:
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
