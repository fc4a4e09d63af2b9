"""The image formats that are read, known by their first bytes."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: str
    signature: bytes
    """A regular expression."""
    reader: str
    """Its Pillow plugin's class."""

    def open(self, file: IO[bytes]) -> "Image":
        """Read the header.

        Unlike ``Image.open``, this imports one plugin only, registers nothing, and leaves the limit
        on pixels to the caller, so that Pillow's global settings can stay as they are.
        """
        module, _, name = self.reader.rpartition(".")
        image: Image = getattr(import_module(module), name)(file)
        return image


FORMATS = (
    Format(
        "JPEG", ".jpg .jpeg .jpe .jfif .mpo", rb"\xff\xd8\xff", "PIL.JpegImagePlugin.JpegImageFile"
    ),
    Format("PNG", ".png", rb"\x89PNG", "PIL.PngImagePlugin.PngImageFile"),
    Format("GIF", ".gif", rb"GIF8[79]a", "PIL.GifImagePlugin.GifImageFile"),
    Format("BMP", ".bmp", rb"BM.{13}\0\0\0", "PIL.BmpImagePlugin.BmpImageFile"),
    Format("PGM", ".pgm .ppm .pbm .pnm", rb"P[1-6]\s+[#\d]", "PIL.PpmImagePlugin.PpmImageFile"),
    Format("TIFF", ".tif .tiff", rb"II[*+]\0|MM\0[*+]", "PIL.TiffImagePlugin.TiffImageFile"),
    Format("WebP", ".webp", rb"RIFF....WEBP", "PIL.WebPImagePlugin.WebPImageFile"),
    Format("AVIF", ".avif", rb"....ftyp(....)*avi[fs]", "PIL.AvifImagePlugin.AvifImageFile"),
    Format("HEIC", ".heic .heif .hif", rb"....ftyp(hei[cxms]|mif1)", "pi_heif.HeifImageFile"),
)
SUFFIXES = frozenset(suffix for kind in FORMATS for suffix in kind.suffixes.split())


def format_of(file: IO[bytes]) -> Format | None:
    """The format of an open file, whatever its name says. The file is left at its start."""
    start = file.read(48)
    file.seek(0)
    return next((kind for kind in FORMATS if re.match(kind.signature, start, re.DOTALL)), None)
