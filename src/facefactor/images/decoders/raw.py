"""Camera raw files, through LibRaw."""

from contextlib import suppress
from typing import IO, BinaryIO, cast

from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from facefactor.errors import ImageError
from facefactor.images.decoders.arrays import as_uint8
from facefactor.images.decoders.header import Header, exif_date
from facefactor.images.formats import RAW
from facefactor.linalg.arrays import Array

COLOUR_FILTER_ARRAY, LINEAR_RAW = 32803, 34892
ORIENTATIONS = 1, 2, 4, 3, 5, 8, 6, 7
"""The EXIF orientation for each of LibRaw's flip codes."""


def decode(file: IO[bytes], side: int | None) -> tuple[Array, tuple[int, int]]:
    """As `read_reduced`: the sensor's data under the camera's own white balance."""
    import rawpy
    from threadpoolctl import threadpool_limits

    try:
        # OpenMP's threads would outlive the call, and hang a child that is forked later.
        with threadpool_limits(1, "openmp"), rawpy.RawPy() as raw:
            raw.open_buffer(cast(BinaryIO, file))
            rows, cols, sideways = raw.sizes.height, raw.sizes.width, raw.sizes.flip & 4
            RAW.check_size(cols, rows)
            half = side is not None and max(rows, cols) >= 2 * side
            pixels = as_uint8(raw.postprocess(use_camera_wb=True, half_size=half))
    except rawpy.LibRawError:
        raise ImageError("a raw file that is damaged, or of a kind that is not read") from None
    if not half:
        return pixels, pixels.shape[:2]
    return pixels, (cols, rows) if sideways else (rows, cols)


def header(file: IO[bytes]) -> Header:
    import rawpy

    with rawpy.RawPy() as raw:
        raw.open_buffer(cast(BinaryIO, file))
        shape, flip = (raw.sizes.height, raw.sizes.width), raw.sizes.flip & 7
        # The last rawpy with wheels for Intel Macs lacks this.
        taken = raw.other.timestamp if hasattr(rawpy.RawPy, "other") else None
    tags = Image.Exif()
    with suppress(Exception):  # Only a file that is built like a TIFF holds XMP.
        file.seek(0)
        tags.load_from_fp(file)
    date = exif_date(tags) or (taken.isoformat() if taken and taken.timestamp() else "")
    xmp = tags.get(Tag.XMLPacket, b"")
    return Header(
        shape[::-1] if flip & 4 else shape,
        ORIENTATIONS[flip],
        date,
        xmp if isinstance(xmp, bytes) else b"",
    )


def is_raw(tiff: IO[bytes]) -> bool:
    """Whether a file that starts like a TIFF is a raw file, which Pillow reads the thumbnail of."""
    header = tiff.read(8)
    if b"+" in header[:4]:  # BigTIFF's header is twice as long.
        header += tiff.read(8)
    tags = TiffImagePlugin.ImageFileDirectory_v2(header)
    tiff.seek(tags.next)
    tags.load(tiff)
    tiff.seek(0)
    is_thumbnail = tags.get(Tag.NewSubfileType, 0) & 1 or Tag.ImageWidth not in tags
    return bool(
        Tag.DNGVersion in tags
        or tags.get(Tag.PhotometricInterpretation) in (COLOUR_FILTER_ARRAY, LINEAR_RAW)
        or (is_thumbnail and Tag.SubIFDs in tags)
    )
