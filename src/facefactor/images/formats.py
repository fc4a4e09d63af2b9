"""The kinds of file that hold pictures, known by their first bytes."""

import re
from dataclasses import dataclass
from os import PathLike
from pathlib import PurePath
from typing import IO

from facefactor.errors import ImageError

MAX_PIXELS = 64_300_000
"""The most that is ever decoded: a 64-megapixel camera's 9248 × 6944."""


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: str
    signature: bytes
    """A regular expression."""

    def check_size(self, width: int, height: int) -> None:
        # A JPEG can be decoded at half its width and height.
        limit = 4 * MAX_PIXELS if self.name == "JPEG" else MAX_PIXELS
        if width * height > limit:
            raise ImageError(
                f"{width} × {height} pixels is over the limit of {limit // 10**6} megapixels "
                f"for {self.name}"
            )


RAW = Format(
    "camera raw",
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef "
    ".raf .rw2 .rwl .sr2 .srf .srw",
    rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|II....HEAPCCDR|FUJIFILM|\0MRM|....ftypcrx ",
)
"""Most raw files lack a signature and start like a TIFF. `decoders.raw.is_raw` knows those."""

GIF = Format("GIF", ".gif", rb"GIF8[79]a")
WEBP = Format("WebP", ".webp", rb"RIFF....WEBP")
ANIMATIONS = GIF, WEBP
"""A file of these formats is a video if it has several frames."""

PHOTOS = (
    Format("JPEG", ".jpg .jpeg .jpe .jfif .mpo", rb"\xff\xd8\xff"),
    Format("PNG", ".png", rb"\x89PNG"),
    GIF,
    Format("BMP", ".bmp", rb"BM.{13}\0\0\0"),
    Format("PGM", ".pgm .ppm .pbm .pnm", rb"P[1-6]\s+[#\d]"),
    RAW,
    Format("TIFF", ".tif .tiff", rb"II[*+]\0|MM\0[*+]"),
    WEBP,
    Format("AVIF", ".avif .avifs", rb"....ftyp(....){0,9}avi[fs]"),
    Format("HEIC", ".heic .heics .heif .heifs .hif", rb"....ftyp(he[iv][cxms]|mif1|msf1)"),
    Format("JPEG 2000", ".jp2 .j2k .j2c .jpc .jpf .jpx", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    Format("PSD", ".psd", rb"8BPS\0\x01"),
)
VIDEO = Format(
    "video",
    ".3g2 .3gp .asf .avi .dv .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .vob .webm "
    ".wmv .y4m .h264 .h265 .hevc",
    rb"....(ftyp(?!M4[ABP])|moov|mdat)|RIFF....AVI |\x1aE\xdf\xa3|\0\0\x01\xba|FLV\x01"
    rb"|(....)?G[\0\x40\x1f].{186}(....)?G[\0-\x1f\x40-\x5f]",
)
UNREAD = Format(
    "JPEG XL or another format that is not read",
    ".bpg .dcm .dds .dib .djvu .exr .flif .hdp .hdr .jls .jxl .jxr .pam .pcd .pct .pcx .pfm .pict "
    ".psb .qoi .ras .raw .sgi .tga .wdp .x3f .xcf",
    rb"\xff\x0a|\0\0\0\x0cJXL |II\xbc\x01|qoif|FOVb|v/1\x01|gimp xcf",
)

FORMATS = (*PHOTOS, VIDEO, UNREAD)
BY_SUFFIX = {suffix: kind for kind in FORMATS for suffix in kind.suffixes.split()}


def format_by_name(path: str | PathLike[str]) -> Format | None:
    return BY_SUFFIX.get(PurePath(path).suffix.lower())


def format_of(file: IO[bytes]) -> Format | None:
    """The format of an open file, whatever its name says. The file is left at its start."""
    start = file.read(200)
    file.seek(0)
    return next((kind for kind in FORMATS if re.match(kind.signature, start, re.DOTALL)), None)
