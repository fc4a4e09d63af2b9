"""Which files in a folder are photos or videos, and of whom."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from facefactor.errors import ImageError
from facefactor.images.formats import BY_SUFFIX, PHOTOS, UNREAD, VIDEO, Format, format_of
from facefactor.images.sources import open_file

JUNK = re.compile(
    r"""\..*                                                    # hidden, as on Unix
    | [#@$]?recycle[ ._]?bin | [#@$]recycle | recycle[rd] | trash(box)?
    | [#@](snapshots?|eadir|tmp|sharebin|sharesnap|syno\w+)     # Synology
    | @recently-snapshot | @transcode | @__thumb                # QNAP
    | @gmt-[\d.-]+ | ~snapshots? | ~snapsht                     # Samba, NetApp
    | system\ volume\ information | found\.\d{3}                # Windows
    | __macosx | network\ trash\ folder | temporary\ items | backups\.backupdb
    | lost\+found | lost\.dir                                   # Linux, Android
    | .*\.lr(data|cat-data)                                     # Lightroom's previews
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
"""Bins, snapshots and caches of thumbnails."""
APPLE_LIBRARIES = ".photoslibrary", ".photolibrary", ".aplibrary", ".migratedphotolibrary"
"""The folders of Apple's Photos, iPhoto and Aperture."""
APPLE_ORIGINALS = "originals", "masters"
"""Within one of those, all other folders hold only copies."""

HIDDEN, BIN, COPIES = "hidden", "a bin, snapshot or cache", "a photo library's own copies"
"""Why a folder is skipped."""

SIDECARS = frozenset({".aae", ".dop", ".json", ".lrv", ".pp3", ".thm"})
"""Notes and previews that lie beside photos, often one for each."""

INACCESSIBLE = PHOTOS[0]
"""What cannot be opened is listed as a photo, so that reading it reports the fault."""


@dataclass(frozen=True)
class Listing:
    """What `list_files` found in a folder."""

    files: list[Path]
    """What to read, in natural order: 2.png comes before 10.png."""
    passed_over: list[Path]
    """Other pictures: formats that are not read, such as JPEG XL, and videos if not asked for."""
    skipped: dict[Path, str] = field(default_factory=dict)
    """The folders that were not entered and the files that were left out, each with the reason."""
    sidecars: set[str] = field(default_factory=set)
    """The paths of XMP files."""
    empty: list[Path] = field(default_factory=list)
    """The folders with nothing to be seen in them, as a drive leaves when it is unplugged."""


def list_files(
    path: str | os.PathLike[str],
    *,
    videos: bool = False,
    skip: Callable[[os.DirEntry[str]], str | None] = lambda _: None,
) -> Listing:
    """The photos, and the videos if asked, at any depth in a folder.

    Hidden files, sidecars, bins and snapshots are left out, and so is whatever ``skip`` gives a
    reason for. A broken file with an image's suffix is listed, so that reading it reports the
    fault. So is a ``path`` that is no folder, whether or not it exists.
    """
    path = Path(path)
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        return Listing([path], [])
    listing = Listing([], [])
    for file, kind in _walk(path, [path.resolve()], skip, listing):
        wanted = kind is not UNREAD and (videos or kind is not VIDEO)
        (listing.files if wanted else listing.passed_over).append(file)
    return listing


def in_apple_library(path: str) -> bool:
    """Only Apple's own programs may write within one."""
    return any(part.lower().endswith(APPLE_LIBRARIES) for part in Path(path).parent.parts)


def image_files(path: str | os.PathLike[str], *, videos: bool = False) -> list[Path]:
    """The files of `list_files`."""
    return list_files(path, videos=videos).files


def named_files(path: str | os.PathLike[str]) -> list[tuple[str, Path]]:
    """Each photo with its person."""
    return [(person_in(path, file), file) for file in image_files(path)]


def person_in(folder: str | os.PathLike[str], file: str | os.PathLike[str]) -> str:
    """Whose a photo is: within the folder, ``Ada.jpg`` and ``Ada/any/depth.jpg`` both name Ada."""
    file = Path(file)
    parts = file.relative_to(folder).parts
    name = parts[0] if len(parts) > 1 else file.name.removesuffix(_suffix(file.name))
    return unicodedata.normalize("NFC", name)


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts names with their numbers by value, and the same way on every file system."""
    parts = re.split(r"(\d+)", unicodedata.normalize("NFC", name).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def _walk(
    folder: Path,
    trees: list[Path],
    skip: Callable[[os.DirEntry[str]], str | None],
    notes: Listing,
) -> Iterator[tuple[Path, Format]]:
    """``trees`` are the real folders being walked: the first, and those that links have added."""
    try:
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: natural_key(entry.name))
    except OSError:
        yield folder, INACCESSIBLE
        return
    if all(JUNK.fullmatch(entry.name) for entry in entries):
        notes.empty.append(folder)
    is_library = folder.name.lower().endswith(APPLE_LIBRARIES)
    for entry in entries:
        name, is_folder = entry.name, _is_folder(entry)
        if JUNK.fullmatch(name):
            if is_folder:
                notes.skipped[folder / name] = HIDDEN if name.startswith(".") else BIN
        elif is_library and name.lower() not in APPLE_ORIGINALS:
            notes.skipped[folder / name] = COPIES
        elif not is_folder and name.lower().endswith(".xmp"):
            notes.sidecars.add(entry.path)
        elif reason := skip(entry):
            notes.skipped[folder / name] = reason
        elif not is_folder:
            if kind := _kind(path := folder / name):
                yield path, kind
        elif not entry.is_symlink():
            yield from _walk(folder / name, trees, skip, notes)
        elif not any(_are_nested((folder / name).resolve(), tree) for tree in trees):
            trees.append((folder / name).resolve())
            yield from _walk(folder / name, trees, skip, notes)


def _suffix(name: str) -> str:
    """Unlike `Path.suffix`, this finds none in ``Dr. Ada``."""
    stem, _, ending = name.rpartition(".")
    return f".{ending}" if stem and ending and " " not in ending else ""


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself, or to a forbidden place.
        return False


def _are_nested(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _kind(path: Path) -> Format | None:
    """By its suffix if that is known, so that most files need not be opened."""
    suffix = _suffix(path.name).lower()
    if suffix in BY_SUFFIX or suffix in SIDECARS:
        return BY_SUFFIX.get(suffix)
    try:
        with open_file(path) as file:
            return format_of(file)
    except ImageError:
        return None
    except OSError:
        return INACCESSIBLE
