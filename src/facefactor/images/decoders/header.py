"""What a photo's file says of it, which can be read without decoding a pixel."""

from contextlib import suppress
from typing import NamedTuple

from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag


class Header(NamedTuple):
    shape: tuple[int, int]
    """The upright (rows, cols)."""
    orientation: int
    """How the stored pixels are turned to stand upright, as in EXIF."""
    taken: str
    """When, as EXIF writes it; or empty."""
    xmp: bytes

    @property
    def stored_size(self) -> tuple[int, int]:
        """The width and height before that turn."""
        return self.shape if self.orientation > 4 else self.shape[::-1]


def exif_date(tags: Image.Exif) -> str:
    """With its offset from UTC if there is one. The date of the last edit is no such date."""
    with suppress(Exception):  # Garbled EXIF is no reason to refuse good pixels.
        fields = {**tags, **tags.get_ifd(IFD.Exif)}
        for date, offset in (
            (Tag.DateTimeOriginal, Tag.OffsetTimeOriginal),
            (Tag.DateTimeDigitized, Tag.OffsetTimeDigitized),
        ):
            if str(fields.get(date, "")).strip("\0 :0"):  # An unset clock writes blanks or zeros.
                return f"{fields[date]}{fields.get(offset, '')}".replace("\0", "")
    return ""
