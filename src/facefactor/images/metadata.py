"""When a photo or video was taken, and who is tagged in it, by its metadata and its sidecars."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from facefactor.errors import ImageError
from facefactor.images.decoders.header import Header
from facefactor.images.reading import read_header
from facefactor.images.sources import blaming, open_file
from facefactor.images.video import creation_time
from facefactor.images.xmp import MAX_BYTES, Packet, Region

DATE = re.compile(
    r"(\d{4})(?:[-:](\d\d)(?:[-:](\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)[.\d]*(Z|[-+]\d\d:?\d\d)?)?)?)?"
)
"""As EXIF, XMP and videos write it. XMP may give only a year, or a year and a month."""
NO_CLOCK = "1904-01-01T00:00:00", "1970-01-01T00:00:00"
"""What a video says if its camera did not know the time."""


@dataclass(frozen=True)
class Metadata:
    taken: str | None = None
    """In ISO 8601."""
    regions: Sequence[Region] = ()
    """The named faces, each once."""
    header: Header | None = None
    """None for a video."""
    problems: Sequence[str] = ()
    """A message for each packet of XMP that could not be read."""


def read_metadata(path: str, sidecars: Sequence[str], is_video: bool) -> Metadata:
    """A sidecar outranks the file, since it is where people's corrections go.

    Raises `ImageError` if the file itself cannot be read.
    """
    header = None if is_video else read_header(path)
    dates, regions, problems = [], list[Region](), []
    for source in (*sidecars, path):
        if source is path:
            dates.append(header.taken if header else creation_time(path))
        try:
            with blaming(source, "metadata that cannot be read"):
                content = read_sidecar(source) if source is not path else header and header.xmp
                if content:
                    dates += (packet := Packet(content)).dates()
                    regions += _new_names(packet.regions(), regions)
        except ImageError as error:
            problems.append(str(error))
    taken = next(filter(None, map(iso_date, dates)), None)
    return Metadata(taken, regions, header, problems)


def read_sidecar(path: str | os.PathLike[str]) -> bytes:
    """Its content, or just enough of it to show that it is over the limit."""
    if os.path.isfile(path) and not os.path.getsize(path):  # noqa: PTH113, PTH202
        return b""
    with open_file(path) as file:
        return file.read(MAX_BYTES + 1)


def sidecar_names(path: str) -> list[str]:
    """Where a file's sidecar may be: ``photo.jpg.xmp``, and then ``photo.xmp``."""
    stem = os.path.splitext(path)[0]  # noqa: PTH122 (a Path for each file would slow a rescan)
    return [f"{path}.xmp", f"{path}.XMP", f"{stem}.xmp", f"{stem}.XMP"]


def iso_date(text: str) -> str | None:
    """None unless the text starts with a date that exists."""
    if found := DATE.match(text.strip()):
        year, month, day, time, offset = found.groups()
        with suppress(ValueError):
            whole = datetime.fromisoformat(
                f"{year}-{month or '01'}-{day or '01'}T{time or '00'}{offset or ''}"
            )
            iso = whole.isoformat() if time else "-".join(filter(None, (year, month, day)))
            return None if iso.startswith(NO_CLOCK) else iso
    return None


def _new_names(regions: Iterable[Region], known: Sequence[Region]) -> list[Region]:
    """The named regions, less those of a face that has a name already."""
    new: list[Region] = []
    for region in regions:
        if region.name and not any(region.is_at(other.area) for other in (*known, *new)):
            new.append(Region(region.name, region.area, region.gallery))
    return new
