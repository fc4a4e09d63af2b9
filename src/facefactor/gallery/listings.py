"""What a collection answers."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args, overload

import numpy as np

from facefactor.gallery.labels import IGNORED, Labels
from facefactor.linalg.arrays import Array
from facefactor.storage import files
from facefactor.storage.database import Database
from facefactor.storage.faces import locate

Status = Literal["unknown", "doubtful", "match", "confirmed", "ignored"]
STATUSES = get_args(Status)
"""In the order of their numbers in `Labels.status`."""
PAGE = 20_000
"""So many faces are read at a time. Each reading passes over much of a large file."""


@dataclass(frozen=True)
class Scan:
    """How far a scan has come. All but ``faces`` and ``imported`` count files."""

    total: int = 0
    unchanged: int = 0
    read: int = 0
    moved: int = 0
    """Moved, copied or touched, and so recognised without a search for faces."""
    forgotten: int = 0
    faces: int = 0
    """How many were found in the files that were read."""
    errors: tuple[str, ...] = ()
    passed_over: tuple[Path, ...] = ()
    """Files of kinds that are not read."""
    done: int = 0
    stopped: bool = False
    skipped: Mapping[Path, str] = field(default_factory=dict)
    """The folders and files that were left out, each with the reason."""
    away: Mapping[Path, int] = field(default_factory=dict)
    """The folders that are missing or empty, and how many of their files are kept all the same."""
    tagged: int = 0
    """How many of the new or changed files have named faces in their metadata."""
    imported: int = 0
    """How many faces took their names from there."""
    notes: tuple[str, ...] = ()
    """What was wrong with some metadata, which stopped nothing."""

    def to_dict(self) -> dict[str, Any]:
        """What ``scan --json`` prints."""
        return asdict(self) | {
            "errors": list(self.errors),
            "passed_over": list(map(str, self.passed_over)),
            "skipped": {str(path): reason for path, reason in self.skipped.items()},
            "away": {str(path): count for path, count in self.away.items()},
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class Summary:
    """What a collection holds. Each face is one of named, doubtful, ignored and unnamed."""

    files: int = 0
    faces: int = 0
    named: int = 0
    doubtful: int = 0
    ignored: int = 0
    unnamed: int = 0
    people: Mapping[str, int] = field(default_factory=dict)
    """How many faces each enrolled person has, by their `Person.label`."""

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        return asdict(self)


@dataclass(frozen=True)
class Sidecars:
    """What an export to XMP did."""

    written: tuple[Path, ...]
    """The sidecars that were made or changed."""
    errors: tuple[str, ...]
    conflicts: tuple[str, ...] = ()
    """A message for each face that another program has named otherwise. Its name was kept."""


@dataclass(frozen=True)
class ScannedFace:
    """A face in a photo, or an appearance in a video."""

    id: int
    """It is never given to another face."""
    path: str
    box: tuple[int, int, int, int]
    """x, y, width and height in the upright photo, or in the frame at ``time``."""
    name: str | None
    """For a doubtful face, whose it may be."""
    score: float | None
    """How like the person or the group it is, up to 1."""
    status: Status
    start: float | None = None
    end: float | None = None
    time: float | None = None
    copies: tuple[str, ...] = ()
    """Other paths of the very same file."""
    taken: str | None = None
    """When the photo was taken, in ISO 8601, if it says."""
    external_id: str | None = None
    """The named person's, if they have one."""
    person: int | None = None
    """The named person's `Person.id`."""

    def to_dict(self) -> dict[str, Any]:
        """What ``find --json`` prints."""
        fields = {
            "face": self.id,
            "path": self.path,
            "box": list(self.box),
            "name": self.name,
            "score": self.score,
            "status": self.status,
            "taken": self.taken,
        }
        if self.external_id is not None:
            fields["external_id"] = self.external_id
        if self.time is not None:
            fields |= {"start": self.start, "end": self.end, "time": self.time}
        return fields


class Faces(Sequence[ScannedFace]):
    """Scanned faces, which are read when they are asked for. Any erased since are left out."""

    def __init__(
        self, database: Database, labels: Labels, rows: Array, scores: Array | None = None
    ) -> None:
        self._database, self._labels, self._rows, self._scores = database, labels, rows, scores

    @staticmethod
    def joined(groups: Sequence["Faces"]) -> Sequence[ScannedFace]:
        """The groups of one `Collection.groups` end to end, which are quicker to read so."""
        if not groups:
            return []
        first, rows = groups[0], np.concatenate([group._rows for group in groups])
        return Faces(first._database, first._labels, rows, first._scores)

    @property
    def ids(self) -> list[int]:
        """Their IDs, in order."""
        return list(self._labels.faces[self._rows].tolist())

    def by_date(self) -> "Faces":
        """The same faces, from the oldest photo to the newest. Those without a date come last."""
        contents = self._labels.contents[self._rows].tolist()
        with self._database.read() as connection:
            places = {one: k for k, one in enumerate(files.by_date(connection, contents))}
        order = np.argsort([places.get(one, len(places)) for one in contents], kind="stable")
        return Faces(self._database, self._labels, self._rows[order], self._scores)

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> ScannedFace: ...
    @overload
    def __getitem__(self, index: slice) -> list[ScannedFace]: ...
    def __getitem__(self, index: int | slice) -> ScannedFace | list[ScannedFace]:
        if isinstance(index, slice):
            return self._read(self._rows[index])
        return self._read(self._rows[[index]])[0]

    def __iter__(self) -> Iterator[ScannedFace]:
        for start in range(0, len(self), PAGE):
            yield from self[start : start + PAGE]

    def __repr__(self) -> str:
        return f"<{len(self)} scanned faces>"

    def _read(self, rows: Array) -> list[ScannedFace]:
        if not len(rows):
            return []
        labels = self._labels
        all_scores = labels.names.scores if self._scores is None else self._scores
        columns = labels.faces, labels.names.people, all_scores, labels.status
        ids, numbers, scores, statuses = (column[rows].tolist() for column in columns)
        with self._database.read() as connection:
            located = locate(connection, ids)
        people, found = dict(enumerate(labels.people)), []
        for face, number, score, status in zip(ids, numbers, scores, statuses, strict=True):
            if at := located.get(face):
                who = None if status == IGNORED else people.get(number)
                (path, *copies) = _existing(at.paths)
                person, name, external_id = who or (None, None, None)
                x, y, width, height, time, start, end = at.position
                seen = face, path, (x, y, width, height), name, round(score, 4) or None
                more = start, end, time, tuple(copies), at.taken, external_id, person
                fields: tuple[Any, ...] = (*seen, STATUSES[status], *more)
                found.append(ScannedFace(*fields))
        return found


def _existing(paths: list[str]) -> list[str]:
    """Of a file's copies, those that are there; or all if none is, as its drive may be away."""
    return (len(paths) > 1 and list(filter(os.path.exists, paths))) or paths
