"""Read a CSV file as a spreadsheet saves it: any delimiter, notes above the header, empty rows."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from facefactor.errors import DataError

PATHS = ("path", "filepath", "imagepath", "file", "filename", "image", "photo")
LABELS = ("label", "class", "person", "subject", "identity", "name")
DELIMITERS = ",;\t|"

Rows = list[tuple[int, list[str]]]
"""Each row's line number and cells."""


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def readings(path: Path, text: str) -> Iterator[Rows]:
    """The rows that are not empty, as each delimiter would split them."""
    for delimiter in DELIMITERS:
        if delimiter in text:
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            try:
                rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
            except csv.Error as error:
                raise DataError(f"{path}: {error}") from None
            yield [(line, cells) for line, cells in rows if any(cells)]


def under_header(path: Path, text: str, *wanted: Sequence[str]) -> tuple[list[str], Rows] | None:
    """The first row that has a title of each kind wanted, and the rows below it, at its width."""
    for rows in readings(path, text):
        for start, (_, header) in enumerate(rows):
            titles = set(map(plain_title, header))
            if len(header) > 1 and all(titles.intersection(kind) for kind in wanted):
                return header, [
                    (line, cells + [""] * (len(header) - len(cells)))
                    for line, cells in rows[start + 1 :]
                    if cells != header
                ]
    return None


def plain_title(cell: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", cell).lower()))


def column_of(header: list[str], known: Sequence[str]) -> int:
    """The column of the first of these titles that the header has, or -1."""
    titles = list(map(plain_title, header))
    return next((titles.index(title) for title in known if title in titles), -1)
