"""Every photo format but raw, through Pillow, with a workaround for each file that it misreads.

Unlike ``Image.open``, this imports one plugin only, registers none, and applies our own limit on
pixels, so that the host program's Pillow accepts and refuses what it did before.
"""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import IO, cast

import numpy as np
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from facefactor.images.decoders.arrays import as_uint8
from facefactor.images.decoders.header import Header, exif_date
from facefactor.images.decoders.jpeg import open_jpeg
from facefactor.images.formats import MAX_PIXELS, Format
from facefactor.linalg.arrays import Array
from facefactor.linalg.threads import cores

PLUGINS = {
    "PNG": "Png",
    "GIF": "Gif",
    "BMP": "Bmp",
    "PGM": "Ppm",
    "WebP": "WebP",
    "AVIF": "Avif",
    "JPEG 2000": "Jpeg2K",
    "PSD": "Psd",
}
WHITE_IS_ZERO, BLACK_IS_ZERO = 0, 1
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


def decode(kind: Format, file: IO[bytes], side: int | None) -> tuple[Array, tuple[int, int]]:
    """As `read_reduced`. Only a JPEG is quicker to decode at a smaller size."""
    image = _open(kind, file)
    width, height = image.size
    kind.check_size(width, height)
    if kind.name == "JPEG":
        needed = 1 if width * height <= MAX_PIXELS else 2
        factor = max(needed, max(width, height) // side if side else 1)
        image.draft(None, (max(1, width // factor), max(1, height // factor)))
    is_reduced = image.size != (width, height)
    pixels = upright_pixels(image)
    if not is_reduced:
        return pixels, pixels.shape[:2]
    is_sideways = _exif_orientation(image) > 4
    return pixels, (width, height) if is_sideways else (height, width)


def header(kind: Format, file: IO[bytes]) -> Header:
    image = _open(kind, file)
    width, height = image.size
    # A PNG's own method would decode it all, in case more metadata follows the pixels.
    tags, orientation = Image.Exif(), 1
    with suppress(Exception):
        tags = Image.Image.getexif(image)
    if kind.name == "HEIC":
        orientation = _heic_orientation(image)
    elif (orientation := _exif_orientation(image, tags)) > 4 and kind.name != "TIFF":
        width, height = height, width  # The other two decoders give the upright size.
    xmp = image.info.get("xmp") or b""
    return Header(
        (height, width), orientation, exif_date(tags), xmp.encode() if isinstance(xmp, str) else xmp
    )


def is_animated(kind: Format, file: IO[bytes]) -> bool:
    return bool(getattr(_open(kind, file), "is_animated", False))


def upright_pixels(image: Image.Image) -> Array:
    _load(image)  # This comes first, because it turns a TIFF upright and drops its orientation.
    is_deep = image.mode[0] in "IF"
    # Pillow inverts a negative only up to 8 bits.
    photometric = getattr(image, "tag_v2", {}).get(Tag.PhotometricInterpretation)
    is_negative = is_deep and photometric == WHITE_IS_ZERO
    if (turn := _exif_orientation(image)) in UPRIGHT:
        image = image.transpose(UPRIGHT[turn])
    if not is_deep:  # convert() would clip those.
        if image.has_transparency_data:
            image = image.convert("RGBA")
        elif image.mode not in ("L", "RGB"):
            image = image.convert("RGB")
    pixels = as_uint8(np.asarray(image))
    return 255 - pixels if is_negative else pixels


def _open(kind: Format, file: IO[bytes]) -> Image.Image:
    if kind.name == "JPEG":
        return open_jpeg(kind, file)
    if kind.name == "TIFF":
        return _Tiff(file)
    if kind.name == "HEIC":
        import pillow_heif

        pillow_heif.options.DECODE_THREADS = cores()
        return pillow_heif.HeifImageFile(file)  # type: ignore[no-untyped-call]
    plugin = import_module(f"PIL.{PLUGINS[kind.name]}ImagePlugin")
    if kind.name == "AVIF":
        vars(plugin)["DEFAULT_MAX_THREADS"] = cores()
    if kind.name == "PNG":
        file = _without_bulky_text(file, plugin.MAX_TEXT_CHUNK)
    return cast(Image.Image, getattr(plugin, f"{PLUGINS[kind.name]}ImageFile")(file))


def _load(image: Image.Image) -> None:
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        image.load()
        return
    # Given a file's name, Pillow maps it into memory, and so scrambles a sideways grey TIFF.
    name, image.filename = image.filename, ""
    try:
        image.load()
    finally:
        image.filename = name


def _heic_orientation(image: Image.Image) -> int:
    """HEIC's readers turn it as its container says, whatever its EXIF does."""
    stored = turned = Image.frombytes("L", (3, 2), bytes(range(6)))
    for name, value, *_ in vars(image)["_heif_file"][image.tell()]._c_image.transformations:
        if name == "irot":
            turned = turned.rotate(value, expand=True)
        elif name == "imir":
            turned = turned.transpose(UPRIGHT[2 if value else 4])
    return next((turn for turn in UPRIGHT if stored.transpose(UPRIGHT[turn]) == turned), 1)


def _exif_orientation(image: Image.Image, tags: Image.Exif | None = None) -> int:
    with suppress(Exception):  # Garbled EXIF is no reason to refuse good pixels.
        tags = image.getexif() if tags is None else tags
        if image.format == "AVIF":  # Its container says how to turn it, whatever stale XMP says.
            tags = Image.Exif()
            tags.load(image.info.get("exif", b""))
        if (turn := tags.get(Tag.Orientation)) in UPRIGHT:
            return int(turn)
    return 1


class _Tiff(TiffImagePlugin.TiffImageFile):
    def _setup(self) -> None:
        """Pillow refuses a big-endian 16-bit negative, so it is set up as a positive."""
        tags, key = self.tag_v2, Tag.PhotometricInterpretation
        if tags.get(key) != WHITE_IS_ZERO or tags.get(Tag.BitsPerSample) != (16,):
            return super()._setup()
        tags[key] = BLACK_IS_ZERO
        super()._setup()
        tags[key] = WHITE_IS_ZERO
        return None


def _without_bulky_text(png: IO[bytes], limit: int) -> IO[bytes]:
    """Pillow refuses metadata that unpacks past ``limit``. Of that, keep only the orientation."""
    bulky = list(_bulky_chunks(png, limit))
    png.seek(0)
    if not bulky:
        return png
    parts = []
    for start, end, orientation in bulky:
        chunk = b"tEXt" + (b"XML:com.adobe.xmp\0" + orientation if orientation else b"Comment\0")
        size, check = struct.pack(">I", len(chunk) - 4), struct.pack(">I", zlib.crc32(chunk))
        parts += [png.read(start - png.tell()), size, chunk, check]
        png.seek(end)
    return io.BytesIO(b"".join([*parts, png.read()]))


def _bulky_chunks(png: IO[bytes], limit: int) -> Iterator[tuple[int, int, bytes]]:
    """Where each such chunk starts and ends, and the XMP orientation in it."""
    start = png.seek(8)
    while len(header := png.read(8)) == 8 and header[4:].isalpha():
        length, name = struct.unpack(">I4s", header)
        end = start + length + 12
        if name in (b"iTXt", b"zTXt", b"iCCP"):
            body = png.read(length)
            if preamble := re.match(rb"[^\0]*\0(\0|\x01\0[^\0]*\0[^\0]*\0)", body):
                with suppress(zlib.error):  # It was not compressed.
                    text = zlib.decompressobj().decompress(body[preamble.end() :], limit)
                    if len(text) == limit:
                        found = re.search(rb'tiff:Orientation(="|>)\d', text)
                        yield start, end, found[0] if found else b""
        start = png.seek(end)
