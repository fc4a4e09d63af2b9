"""Enrol the rows of a spreadsheet: a name, a photo and optionally an ID."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from facefactor.errors import DataError
from facefactor.gallery.results import Enrolment
from facefactor.spreadsheets import LABELS, PATHS, column_of, read_text, under_header

NAMES = ("name", "fullname", *LABELS)
PHOTOS = ("photo", *PATHS)
IDS = "id", "externalid"


def is_roster(path: str | os.PathLike[str]) -> bool:
    """Whether `Gallery.enroll_many` takes this path for a roster, and not for a photo or folder."""
    return Path(path).suffix.lower() in (".csv", ".tsv") and not Path(path).is_dir()


def enroll_roster(
    path: Path, enroll: Callable[[list[tuple[str, Path, str]]], list[Enrolment]]
) -> list[Enrolment]:
    """A result for each row. Photos are found from the roster's own folder."""
    if not (found := under_header(path, read_text(path), NAMES, PHOTOS)):
        raise DataError(f"{path}: expected a header with the columns 'name' and 'photo'")
    header, rows = found
    if not rows:
        raise DataError(f"{path}: there are no rows under the header")
    columns = [column_of(header, titles) for titles in (NAMES, PHOTOS, IDS)]
    results, wanted = {}, {}
    for line, cells in rows:
        name, photo, external_id = ("" if at < 0 else cells[at] for at in columns)
        if any(cells[len(header) :]):
            problem = 'it has more cells than the header; put a name with a comma in "quotes"'
        elif not (name and photo):
            problem = f"the {'photo' if name else 'name'} is missing"
        else:
            wanted[line] = (
                " ".join(name.split()),
                path.parent / photo.replace("\\", "/"),
                external_id,
            )
            continue
        results[line] = Enrolment(None, name or None, "error", message=problem)
    results |= zip(wanted, enroll(list(wanted.values())) if wanted else [], strict=True)
    return [
        replace(one, message=f"{path}, line {line}: {one.message}") if one.message else one
        for line, one in sorted(results.items())
    ]
