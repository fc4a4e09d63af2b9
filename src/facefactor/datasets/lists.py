"""CSV files with a row for each image, as a spreadsheet saves them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from facefactor.errors import DataError
from facefactor.linalg.arrays import Array
from facefactor.spreadsheets import (
    LABELS,
    PATHS,
    Rows,
    column_of,
    plain_title,
    read_text,
    readings,
    under_header,
)

NOT_A_FEATURE = re.compile(
    rf"({'|'.join((*PATHS, *LABELS, 'target', 'index', 'row'))})?(id)?|unnamed\d+"
)
"""A class's number, or a row's, would give the answer away. pandas calls the latter Unnamed: 0."""


def read_list(path: Path) -> list[tuple[str, str, Path]]:
    """Each row's path as written, its label, and its file, found from the list's own folder.

    Without a header, every row is a path and then a label, as in OpenCV's face recognition
    tutorial.
    """
    text = read_text(path)
    if found := under_header(path, text, PATHS, LABELS):
        header, rows = found
        at = column_of(header, PATHS), column_of(header, LABELS)
        rows = [(line, [cells[i] for i in at]) for line, cells in rows]
    else:
        rows = next(filter(_are_paths_and_labels, readings(path, text)), [])
        if not rows:
            raise DataError(f"{path}: expected a header with the columns 'path' and 'label'")
    entries = []
    for line, (name, label, *_) in rows:
        if not (name and label):
            raise DataError(f"{path}, line {line}: the {'label' if name else 'path'} is missing")
        name = name.replace("\\", "/")
        entries.append((name, label, path.parent / name))
    return entries


def read_column(path: Path, column: str, names: Sequence[str]) -> list[str]:
    """What a column says of each named image, which is empty for one that has no row."""
    found = under_header(path, read_text(path), PATHS, [plain_title(column)])
    if not found:
        raise DataError(f"{path}: expected a header with the columns 'path' and {column!r}")
    at = column_of(found[0], [plain_title(column)])
    return [row[1][at] if row else "" for row in _rows_of(path, *found, names)]


def read_features(path: Path, names: Sequence[str]) -> Array:
    """(images, features): each named image's numbers, less its label and any row number."""
    found = under_header(path, read_text(path), PATHS)
    if not found:
        raise DataError(f"{path}: expected a header with the column 'path', and one per feature")
    header, rows = found
    columns = [
        i
        for i, title in enumerate(header)
        if not NOT_A_FEATURE.fullmatch(plain_title(title))
        and any(re.search(r"\d", cells[i]) for _, cells in rows)
    ]
    table = np.empty((len(names), len(columns)))
    for name, numbers, row in zip(names, table, _rows_of(path, header, rows, names), strict=True):
        if row is None:
            raise DataError(f"{path}: there is no row for {name}")
        numbers[:] = [_number(row[1][i]) for i in columns]
        if not np.isfinite(numbers).all():
            bad = columns[np.isfinite(numbers).argmin()]
            raise DataError(
                f"{path}, line {row[0]}: expected a number such as -1.5 in the column "
                f"{header[bad]!r}, got {row[1][bad]!r:.40}"
            )
    return table


def _are_paths_and_labels(rows: Rows) -> bool:
    if not rows or any(len(cells) < 2 or any(cells[2:]) for _, cells in rows):
        return False
    _, (name, *_) = rows[0]
    return bool(Path(name).suffix)


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _rows_of(
    path: Path, header: list[str], rows: Rows, names: Sequence[str]
) -> Iterator[tuple[int, list[str]] | None]:
    """Each name's row. A table may write its paths from a folder further up, or further down."""
    at = column_of(header, PATHS)
    whole: dict[str, Rows] = {}
    by_end: dict[str, Rows] = {}
    for row in rows:
        ends = _ends(row[1][at])
        whole.setdefault(ends[0], []).append(row)
        for end in ends:
            by_end.setdefault(end, []).append(row)
    for name in names:
        ends = _ends(name)
        shorter = (whole[end] for end in ends if end in whole)
        found = whole.get(ends[0]) or by_end.get(ends[0]) or next(shorter, [])
        if other := next((line for line, cells in found if cells != found[0][1]), None):
            raise DataError(f"{path}: lines {found[0][0]} and {other} could both be {name}")
        yield found[0] if found else None


def _ends(name: str) -> list[str]:
    """``a/b/c``, ``b/c`` and ``c``."""
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return ["/".join(parts[i:]) for i in range(len(parts))]
