"""The files that are on disk within the paths of a scan."""

import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from facefactor.caching import cached_property
from facefactor.errors import ImageError
from facefactor.gallery.recogniser import Location
from facefactor.images.folders import list_files
from facefactor.images.metadata import sidecar_names
from facefactor.storage.files import place_of

MAX_DEPTH = 200
"""A path of more steps is some other text, such as a photo in base64."""
EXCLUDED, NOMEDIA, OUTSIDE = "excluded", "marked with .nomedia", "a link that leads outside"
"""Why a scan skips something, besides the reasons that every command has."""


class Listed(NamedTuple):
    """A file on disk."""

    path: str
    place: bytes
    volume: int
    """As `File.volume`."""
    stamp: str
    sidecars: Sequence[str]
    sidecar_stamp: str


@dataclass(frozen=True)
class OnDisk:
    roots: Mapping[str, Sequence[Listed]]
    """The files within each path that was given."""
    passed_over: Sequence[Path]
    skipped: Mapping[Path, str]
    empty: Sequence[Path]

    @cached_property
    def files(self) -> dict[bytes, Listed]:
        """By place."""
        return {file.place: file for files in self.roots.values() for file in files}


class Spelling:
    """Spells paths as the disk does, on a disk that would accept other capitals or accents too."""

    def __init__(self) -> None:
        self._names = cache(_names_in)

    def of(self, path: str) -> str:
        """Whatever is not there stays as it is spelt."""
        folder, name = os.path.split(path)
        if not name:
            return path
        folder = self.of(folder)
        given = os.path.join(folder, name)  # noqa: PTH118
        if name in self._names(folder) or not os.path.lexists(given):
            return given
        same = (one for one in self._names(folder) if caseless(one) == caseless(name))
        return os.path.join(folder, next(same, name))  # noqa: PTH118

    def is_there(self, path: str) -> bool:
        return os.path.lexists(path) and self.of(path) == path


def list_paths(paths: Iterable[Location], exclusions: Sequence[str], follow_links: bool) -> OnDisk:
    @cache
    def volume_of(folder: str) -> int:
        """The `File.volume` of this folder's files."""
        parent, name = os.path.split(folder)
        if not name or os.path.ismount(folder) or os.path.islink(folder):  # noqa: PTH114
            return len(place_of(folder))
        return volume_of(parent)

    def listed(path: str, sidecars: set[str]) -> Listed:
        own = [name for name in sidecar_names(path) if name in sidecars] if sidecars else []
        volume, stamps = volume_of(os.path.split(path)[0]), " ".join(map(stamp_of, own))
        return Listed(path, place_of(path), volume, stamp_of(path), own, stamps)

    roots, spelling = {}, Spelling()
    passed_over, skipped, empty = list[Path](), dict[Path, str](), list[Path]()
    for root in (spelling.of(absolute(path)) for path in paths):
        within = None if follow_links else os.path.realpath(root)
        skip = partial(_reason_to_skip, exclusions, within)
        found = list_files(root, videos=True, skip=skip)
        beside = filter(os.path.isfile, sidecar_names(root))  # The root may be one photo.
        sidecars = {*found.sidecars, *map(spelling.of, beside)}
        roots[root] = [listed(str(file), sidecars) for file in found.files]
        passed_over += found.passed_over
        skipped |= found.skipped
        empty += found.empty
    return OnDisk(roots, passed_over, skipped, empty)


def spellings_of(path: Location, stored: Iterable[str]) -> set[str]:
    """Every way in which the gallery may have spelt this path, given the paths that it holds."""
    spelling, given = Spelling(), absolute(path)
    wanted, depth = caseless(given), len(Path(given).parts)
    alike = (one for one in stored if caseless(one).startswith(wanted))
    others = {str(Path(*Path(one).parts[:depth])) for one in alike}
    # Where the disk tells the two spellings apart, they are two folders.
    same = (
        x
        for x in others
        if caseless(x) == wanted
        and (spelling.of(x) == spelling.of(given) or not any(map(os.path.lexists, (x, given))))
    )
    return {given, spelling.of(given), *same}


def absolute(path: Location) -> str:
    """Links are left as they are, since the drive that one leads to may be away."""
    if (depth := len(Path(path).parts)) > MAX_DEPTH:
        raise ImageError(f"expected a path at most {MAX_DEPTH} folders deep, got {depth}")
    return os.path.abspath(path)  # noqa: PTH100


def stamp_of(path: str) -> str:
    """Empty for a file that cannot be reached. Reading it will say why."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each file would double a rescan's time)
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def caseless(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _reason_to_skip(
    exclusions: Sequence[str], within: str | None, entry: os.DirEntry[str]
) -> str | None:
    """A pattern is matched against the end of a path, whatever the capitals."""
    for pattern in exclusions:
        path = caseless(entry.path).replace(os.sep, "/")
        wanted = caseless(pattern).replace(os.sep, "/").removeprefix("./").rstrip("/")
        if fnmatch(path, wanted) or fnmatch(path, f"*/{wanted}"):
            return EXCLUDED
    if within and entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(within):
        return OUTSIDE
    is_folder = entry.is_symlink() or entry.is_dir()
    return NOMEDIA if is_folder and os.path.lexists(f"{entry.path}/.nomedia") else None


def _names_in(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))  # noqa: PTH208
    except (OSError, ValueError):
        return frozenset()
