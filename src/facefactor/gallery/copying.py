"""Put photos into one folder, as copies or links, without ever replacing a file."""

import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from facefactor.errors import ImageError
from facefactor.gallery.listings import ScannedFace
from facefactor.gallery.recogniser import Location
from facefactor.images.folders import in_apple_library
from facefactor.images.sources import blaming, describe
from facefactor.progress import Progress


@dataclass(frozen=True)
class Copies:
    """What `Collection.copy` did."""

    made: tuple[Path, ...]
    present: tuple[Path, ...]
    """Those that an earlier run made."""
    errors: tuple[str, ...]


def copy_photos(
    faces: Iterable[ScannedFace], folder: Location, link: bool, progress: Progress
) -> Copies:
    """Of several copies of one file, one is taken."""
    target, made, present, errors = Path(folder).absolute(), [], [], []
    if in_apple_library(str(target / "photo")):
        raise ImageError(f"{describe(folder)}: nothing is written inside an Apple Photos library")
    target.mkdir(parents=True, exist_ok=True)
    photos = sorted({Path(face.path) for face in faces})
    for photo in progress(photos, "Linking" if link else "Copying", len(photos)):
        try:
            with blaming(photo, "cannot be copied"):
                photo.stat()  # A link to a file that is away would lead nowhere.
                path = next(
                    x for x in _names(target, photo) if not os.path.lexists(x) or _is_same(x, photo)
                )
                if os.path.lexists(path):
                    present.append(path)
                    continue
                path.symlink_to(photo) if link else _copy(photo, path)
                made.append(path)
        except ImageError as error:
            errors.append(str(error))
    return Copies(tuple(made), tuple(present), tuple(errors))


def _names(folder: Path, photo: Path) -> Iterator[Path]:
    yield folder / photo.name
    yield from (folder / f"{photo.stem} ({number}){photo.suffix}" for number in count(2))


def _is_same(path: Path, photo: Path) -> bool:
    return path.is_file() and (path.samefile(photo) or filecmp.cmp(path, photo, shallow=False))


def _copy(photo: Path, path: Path) -> None:
    """By way of a hidden name, so that a kill leaves no part that looks like a photo."""
    part = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        shutil.copy2(photo, part)
        path.touch(exist_ok=False)  # This fails if another program has just taken the name.
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
