"""A CSV list of paths and labels, as a spreadsheet saves it."""

import csv
import io
from pathlib import Path

from facefactor.errors import DataError

PATHS = ("path", "filepath", "imagepath", "file", "filename", "image", "photo")
LABELS = ("label", "class", "person", "subject", "identity", "name")

Rows = list[tuple[int, list[str]]]


def read_list(path: Path) -> list[tuple[str, str, Path]]:
    """Each row's path as written, its label, and its file, found from the list's own folder.

    Rows above the header and empty rows are passed over. Without a header, every row is a path
    and then a label, as in OpenCV's face recognition tutorial.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
        rows = _paths_and_labels([_rows(text, delimiter) for delimiter in ",;\t|"])
    except UnicodeDecodeError:
        raise DataError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise DataError(f"{path}: {error}") from None
    if rows is None:
        raise DataError(f"{path}: expected a header with the columns 'path' and 'label'")
    entries = []
    for line, (name, label) in rows:
        if not (name and label):
            raise DataError(f"{path}, line {line}: the {'label' if name else 'path'} is missing")
        name = name.replace("\\", "/")
        entries.append((name, label, path.parent / name))
    return entries


def _rows(text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def _paths_and_labels(readings: list[Rows]) -> Rows | None:
    """The two columns, from whichever reading of the file has them."""
    for rows in readings:
        for start, (_, header) in enumerate(rows):
            titles = ["".join(filter(str.isalpha, cell.lower())) for cell in header]
            columns = [[titles.index(t) for t in known if t in titles] for known in (PATHS, LABELS)]
            if all(columns):
                return [
                    (line, [cells[at[0]] if at[0] < len(cells) else "" for at in columns])
                    for line, cells in rows[start + 1 :]
                    if cells != header
                ]
    for rows in readings:
        if rows and all(len(cells) == 2 for _, cells in rows) and Path(rows[0][1][0]).suffix:
            return rows
    return None
