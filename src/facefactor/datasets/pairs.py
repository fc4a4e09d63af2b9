"""Pairs of photos that show one person or two, as LFW lists them."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from facefactor.datasets.dataset import Dataset, list_images, read_images
from facefactor.errors import DataError
from facefactor.linalg.arrays import Array
from facefactor.progress import Progress, silent
from facefactor.spreadsheets import read_text

FOLDS = 10

Photo = tuple[str, int]
"""A person's name, and which of their photos."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of photos to verify, each in a fold."""

    data: Dataset
    """The photos. A pair shows one person if its two labels are equal."""
    indices: Array
    """(pairs, 2), into ``data``."""
    folds: Array
    """(pairs,): the number of each pair's fold."""
    missing: Sequence[Photo] = ()
    """The photos that were listed, but are absent or unreadable."""
    left_out: int = 0
    """How many pairs that cost."""

    @property
    def same(self) -> Array:
        first, second = self.data.labels[self.indices.T]
        return np.asarray(first == second)


def load_pairs(
    data: str | os.PathLike[str],
    pairs: str | os.PathLike[str],
    *,
    pattern: str | None = None,
    shape: tuple[int, int] | None = None,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> Pairs:
    """Read a file such as LFW's ``pairs.txt``, and from ``data`` only the photos that it names.

    ``Ada 1 4`` pairs two photos of Ada, and ``Ada 1 Bo 2`` two people. Photo 4 of Ada is a file
    ``Ada_0004``, or else a file of the class Ada whose name ends in 4. The other parameters are
    those of `load_images`.
    """
    listed, folds = _read_pairs(Path(pairs))
    wanted = {photo for pair in listed for photo in pair}
    entries, photos = {}, {}
    for name, label, source in list_images(Path(data), pattern, shape):
        photo = next((photo for photo in _could_be(name, label) if photo in wanted), None)
        if photo and photo not in entries:
            entries[photo], photos[name] = (name, photo[0], source), photo
    if not entries:
        person, number = listed[0][0]
        raise DataError(f"{data}: has no photo that {pairs} names, such as {person}_{number:04}")
    images = read_images(Path(data), list(entries.values()), shape, skip_bad, progress)
    place = {photos[name]: i for i, name in enumerate(images.names)}
    indices = np.array([[place.get(photo, -1) for photo in pair] for pair in listed])
    whole = (indices >= 0).all(axis=1)
    if not whole.any():
        raise DataError(f"{data}: has both photos of no pair that {pairs} names")
    used, indices = np.unique(indices[whole], return_inverse=True)
    missing, left_out = sorted(wanted - place.keys()), len(listed) - int(whole.sum())
    return Pairs(images.take(used), indices.reshape(-1, 2), folds[whole], missing, left_out)


def _could_be(name: str, label: str) -> list[Photo]:
    """A numbered file is a photo of whoever its name starts with, or else of its class."""
    found = re.fullmatch(r"(.*?)_?(\d{1,9})", PurePosixPath(name).stem)
    if not found:
        return []
    return [(unicodedata.normalize("NFC", person), int(found[2])) for person in (found[1], label)]


def _read_pairs(path: Path) -> tuple[list[tuple[Photo, Photo]], Array]:
    """The pairs, and the fold of each. A first line ``10 300`` means ten folds of 2 × 300."""
    listed: list[tuple[Photo, Photo]] = []
    counts: list[int] = []
    for line, text in enumerate(unicodedata.normalize("NFC", read_text(path)).splitlines(), 1):
        cells = re.split(r"[\t,;]" if re.search(r"[\t,;]", text) else r"\s", text)
        cells = list(filter(None, (cell.strip().strip('"') for cell in cells)))
        photos = [cells[0], cells[1], cells[0], cells[2]] if len(cells) == 3 else cells
        if len(photos) == 4 and _is_count(photos[1]) and _is_count(photos[3]):
            listed.append(((photos[0], int(photos[1])), (photos[2], int(photos[3]))))
        elif cells and listed:
            raise DataError(f"{path}, line {line}: expected 'Ada 1 4' or 'Ada 1 Bo 2'")
        elif cells and all(map(_is_count, cells)):
            counts = list(map(int, cells))
    if not listed:
        raise DataError(f"{path}: expected lines such as 'Ada 1 4' and 'Ada 1 Bo 2'")
    if len(counts) == 2 and counts[0] > 1:
        if len(listed) != 2 * counts[0] * counts[1]:
            raise DataError(
                f"{path}: the first line promises {counts[0]} folds of {2 * counts[1]} pairs, but "
                f"{len(listed)} pairs follow; correct that line or delete it"
            )
        return listed, np.arange(len(listed)) // (2 * counts[1])
    # Each kind is cut into runs, which gives a file in LFW's order the folds of its first line.
    same = np.array([first[0] == second[0] for first, second in listed])
    folds = np.empty(len(listed), int)
    for kind in same, ~same:
        folds[kind] = np.linspace(0, FOLDS, kind.sum(), endpoint=False).round(9).astype(int)
    return listed, folds


def _is_count(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 10
