"""Send photos as one ZIP file, which is written while it is sent and never stored."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from urllib.parse import quote
from zipfile import ZipFile, ZipInfo

from fastapi.responses import StreamingResponse

from facefactor.text import printable

CHUNK = 2**20
"""So many bytes of a photo are read at a time."""
LEFT_OUT = "Left out.txt"


def download(title: str, paths: Iterable[str], folders: Sequence[Path]) -> StreamingResponse:
    """A link that leads out of one of the server's ``folders`` is left out, as in its scans."""
    name = quote(f"{_file_name(title)[:100]}.zip", safe="")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    chunks = _zipped(map(Path, dict.fromkeys(paths)), folders)
    return StreamingResponse(chunks, media_type="application/zip", headers=headers)


class _Pipe(io.RawIOBase):
    """Holds what was written until it is taken."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, part: bytes) -> int:  # type: ignore[override]
        self._parts.append(bytes(part))
        return len(part)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def _zipped(photos: Iterable[Path], folders: Sequence[Path]) -> Iterator[bytes]:
    pipe, taken, left_out = _Pipe(), {LEFT_OUT.casefold()}, []
    with ZipFile(pipe, "w") as archive:
        for photo in photos:
            if _leads_out(photo, folders) or not os.path.isfile(photo):  # noqa: PTH113
                left_out.append(f"{photo}: it is gone, or is a link that leads outside")
                continue
            try:
                entry = ZipInfo.from_file(photo, _free_name(photo, taken), strict_timestamps=False)
                with photo.open("rb") as source, archive.open(entry, "w") as target:
                    while chunk := source.read(CHUNK):
                        target.write(chunk)
                        yield pipe.take()
            except OSError as error:
                left_out.append(f"{photo}: {error.strerror}")
        if left_out:
            archive.writestr(LEFT_OUT, "".join(f"{printable(line)}\n" for line in left_out))
    yield pipe.take()


def _leads_out(photo: Path, folders: Sequence[Path]) -> bool:
    holders = [os.path.realpath(folder) for folder in folders if photo.is_relative_to(folder)]
    return bool(holders) and not any(map(Path(os.path.realpath(photo)).is_relative_to, holders))


def _free_name(photo: Path, taken: set[str]) -> str:
    """A second ``a.jpg`` becomes ``a (2).jpg``, whatever the capitals."""
    endings = (f" ({number})" if number > 1 else "" for number in count(1))
    names = (_file_name(f"{photo.stem}{ending}{photo.suffix}") for ending in endings)
    name = next(name for name in names if name.casefold() not in taken)
    taken.add(name.casefold())
    return name


def _file_name(text: str) -> str:
    """Without what any system would take for a folder, or refuse."""
    return re.sub(r'[\\/:*?"<>|\u202a-\u202e\u2066-\u2069]|^\.', "_", printable(text))
