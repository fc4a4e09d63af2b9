"""Decide what became of the stored files that a scan did not come across.

A drive that is unplugged leaves an empty folder or none, and looks much like a deletion. So a file
counts as gone only if the place where it was is plainly still in use. Otherwise it is away, and
keeps its faces.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path

from facefactor.gallery.scanning.listing import EXCLUDED, NOMEDIA, OnDisk, Spelling
from facefactor.images.folders import COPIES, JUNK
from facefactor.storage.files import STEP, File, place_of


class Absence:
    """``moves`` gives the new path of each old path that this scan found elsewhere."""

    def __init__(self, listing: OnDisk, moves: Mapping[str, str]) -> None:
        self._listing, self._spelling = listing, Spelling()
        self._missing_from = cache(_missing_from)
        self._volumes = {
            place_of(root): {file.place[: file.volume] for file in files if file.stamp}
            for root, files in listing.roots.items()
        }
        self._empty = {place_of(str(folder)) for folder in listing.empty}
        self._skipped = {place_of(str(path)): why for path, why in listing.skipped.items()}
        self._renamed: dict[Path, Path] = {}
        """The new name of each folder that is no more, and whose files were found under another."""
        for old, new in moves.items():
            if (folder := self._missing_from(Path(old).parent)) and not folder.exists():
                rest = Path(old).relative_to(folder).parts
                if Path(new).parts[-len(rest) :] == rest:
                    self._renamed[folder] = Path(new).parents[len(rest) - 1]

    def sort(
        self, unlisted: Iterable[File], seen: Collection[int]
    ) -> tuple[list[File], dict[Path, int]]:
        """The files that are gone, and how many are away in each folder.

        ``seen`` are the contents that the scan came across.
        """
        gone, away = [], Counter[Path]()
        for file in unlisted:
            path = os.fsdecode(file.path or b"")
            if self._is_gone(file, path, file.content in seen):
                gone.append(file)
            elif path and (folder := self._missing_from(os.path.dirname(path))):  # noqa: PTH120
                away[folder] += 1
        return gone, dict(away)

    def _is_gone(self, file: File, path: str, has_copy: bool) -> bool:
        above = [file.place[:end] for end in range(STEP, len(file.place) + 1, STEP)]
        if reasons := {self._skipped[place] for place in above if place in self._skipped}:
            return bool(reasons & {EXCLUDED, NOMEDIA, COPIES})
        if roots := [place for place in above if place in self._volumes]:
            # A folder is listed as a file only when it cannot be read.
            is_hidden = any(one in self._listing.files or one in self._empty for one in above)
            is_plugged_in = any(file.place[: file.volume] in self._volumes[one] for one in roots)
            return is_plugged_in and not is_hidden and not (path and self._spelling.is_there(path))
        # Outside the scan, a file may only have been moved. It is gone if its content is safe in
        # a copy, or if the rest of its folder has turned up without it.
        if not path or not (has_copy or self._renamed):
            return False
        folder = self._missing_from(Path(path).parent)
        if not has_copy:
            new = self._renamed.get(folder) if folder else None
            if not (folder and new) or os.path.lexists(new / Path(path).relative_to(folder)):
                return False
        drive = Path(*Path(path).parts[: file.volume // STEP])
        is_in_use = not (folder and folder.exists()) and not self._missing_from(drive)
        return is_in_use and not self._spelling.is_there(path)


def _missing_from(folder: str | Path) -> Path | None:
    """The highest folder on this path that is missing or empty, or None if this one is in use."""
    missing = None
    for step in Path(folder), *Path(folder).parents:
        try:
            with os.scandir(step) as entries:
                return missing if any(not JUNK.fullmatch(one.name) for one in entries) else step
        except (OSError, ValueError):
            missing = step
    return missing
