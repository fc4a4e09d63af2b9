"""Which files in a folder are photos, and of whom."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from facefactor.images.formats import SUFFIXES, format_of

JUNK = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})
"""Folders of thumbnails and deleted files. Names that start with a dot are skipped too."""


def image_files(path: str | os.PathLike[str]) -> list[Path]:
    """The photos at any depth in a folder, in natural order: 2.png comes before 10.png.

    A broken file with an image's suffix is listed, so that reading it reports the fault. So is a
    ``path`` that is no folder, whether or not it exists.
    """
    path = Path(path)
    return list(_walk(path, set())) if path.is_dir() else [path]


def named_files(path: str | os.PathLike[str]) -> list[tuple[str, Path]]:
    """Each photo with its person: ``Ada.jpg`` and ``Ada/any/depth.jpg`` both name Ada."""
    named = []
    for file in image_files(path):
        parts = file.relative_to(path).parts
        name = parts[0] if len(parts) > 1 else file.stem
        named.append((unicodedata.normalize("NFC", name), file))
    return named


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts names with their numbers by value, and the same way on every file system."""
    parts = re.split(r"(\d+)", unicodedata.normalize("NFC", name).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: natural_key(entry.name))
    except OSError:
        yield folder
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name in JUNK:
            continue
        path = folder / entry.name
        if path.is_dir():
            yield from _walk(path, seen)
        elif path.suffix.lower() in SUFFIXES or _holds_image(path):
            yield path


def _holds_image(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return format_of(file) is not None
    except OSError:
        return True  # it may be one, and reading will say what is wrong
