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
    return list(_walk(path, [path.resolve()])) if _is_folder(path) else [path]


def named_files(path: str | os.PathLike[str]) -> list[tuple[str, Path]]:
    """Each photo with its person: ``Ada.jpg`` and ``Ada/any/depth.jpg`` both name Ada."""
    named = []
    for file in image_files(path):
        parts = file.relative_to(path).parts
        name = parts[0] if len(parts) > 1 else file.name.removesuffix(_suffix(file))
        named.append((unicodedata.normalize("NFC", name), file))
    return named


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts names with their numbers by value, and the same way on every file system."""
    parts = re.split(r"(\d+)", unicodedata.normalize("NFC", name).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def _walk(folder: Path, trees: list[Path]) -> Iterator[Path]:
    """``trees`` are the real folders being walked: the first, and those that links have added."""
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: natural_key(entry.name))
    except OSError:
        yield folder  # reading it will say what is wrong
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name in JUNK:
            continue
        if not _is_folder(entry):
            if entry.suffix.lower() in SUFFIXES or _holds_image(entry):
                yield entry
        elif not entry.is_symlink():
            yield from _walk(entry, trees)
        elif not any(_nested(entry.resolve(), tree) for tree in trees):
            trees.append(entry.resolve())
            yield from _walk(entry, trees)


def _suffix(path: Path) -> str:
    """``Dr. Ada`` has none."""
    return "" if " " in path.suffix else path.suffix


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises where access is denied)


def _nested(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _holds_image(path: Path) -> bool:
    try:
        if path.exists() and not path.is_file():  # a link to nothing goes on, to be reported
            return False
        with path.open("rb") as file:
            kind = format_of(file)
    except OSError:
        return True  # it may, and reading it will say what is wrong
    # Cameras' raw files (.dng, .nef, .cr2) start like a TIFF, but cannot be read as one.
    return kind is not None and not (kind.name == "TIFF" and _suffix(path))
