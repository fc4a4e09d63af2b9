"""The faces, whether enrolled or scanned: where each was seen, and its crop.

A face has a crop while it is enrolled or in a scanned file. Without one, its row stays only to
hold what was decided about it, in case its file turns up again.
"""

import os
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.storage.crops import Crop
from facefactor.storage.settings import changed
from facefactor.storage.sql import AMONG, blank, integers, listed

POSITION = "x, y, width, height, time, start, end"
ERASED = "SELECT face FROM decisions WHERE verdict = 'erased'"


class Position(NamedTuple):
    """Where a face is in its file. The times are for videos."""

    x: int
    y: int
    width: int
    height: int
    time: float | None = None
    start: float | None = None
    end: float | None = None

    def distance(self, other: "Position") -> float:
        """Between the centres, in face widths. In a video they must share a moment."""
        first, last = (other.time or 0) if other.start is None else other.start, other.end
        if not first <= (self.time or 0) <= (first if last is None else last):
            return float("inf")
        across = self.x - other.x + (self.width - other.width) / 2
        down = self.y - other.y + (self.height - other.height) / 2
        return abs(complex(across, down)) / max(self.width, other.width, 1)


class FaceRow(NamedTuple):
    id: int
    content: int
    position: Position
    is_scanned: bool
    is_erased: bool
    fingerprint: bytes | None


class Located(NamedTuple):
    """A scanned face and its files."""

    content: int
    position: Position
    paths: list[str]
    """Every copy of its file, in order."""
    taken: str | None


class Scanned(NamedTuple):
    """A column for each field of all scanned faces, in the order of their IDs."""

    ids: Array
    contents: Array
    start: Array
    """The millisecond at which an appearance in a video begins, or -1 for a photo."""
    end: Array


def add(
    connection: sqlite3.Connection,
    content: int | None,
    position: Position | None,
    crop: Crop | None,
    fingerprint: bytes | None = None,
    scanned: bool = False,
) -> int:
    """Add a face. Returns its ID."""
    row = content, *(position or [None] * 7), crop and _add_crop(connection, crop), scanned
    insert = "INSERT INTO faces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    face = connection.execute(insert, (*row, fingerprint)).lastrowid or 0
    if scanned:
        changed(connection, "faces")
    return face


def find_again(
    connection: sqlite3.Connection,
    face: int,
    content: int,
    position: Position,
    crop: Crop,
    fingerprint: bytes | None,
) -> None:
    """Note that a scan found a known face here. It keeps any crop that it has."""
    update = f"""UPDATE faces SET (content, {POSITION}, fingerprint, scanned)
        = (?, ?, ?, ?, ?, ?, ?, ?, ?, 1) WHERE id = ? RETURNING crop"""
    if connection.execute(update, (content, *position, fingerprint, face)).fetchall() == [(None,)]:
        set_crop(connection, face, crop)
        # The faces that come back with it get new IDs, and must not pass for later ones.
        update = "UPDATE decisions SET mark = NULL WHERE face = ? AND verdict = 'ignore'"
        connection.execute(update, (face,))
    changed(connection, "faces", "decisions")


def set_crop(connection: sqlite3.Connection, face: int, crop: Crop) -> None:
    blank(connection, "crops", "id = (SELECT crop FROM faces WHERE id = ?)", face)
    connection.execute(
        "UPDATE faces SET crop = ? WHERE id = ?", (_add_crop(connection, crop), face)
    )


def set_fingerprint(connection: sqlite3.Connection, face: int, fingerprint: bytes | None) -> None:
    connection.execute("UPDATE faces SET fingerprint = ? WHERE id = ?", (fingerprint, face))


def read(connection: sqlite3.Connection, where: str, *values: object) -> list[FaceRow]:
    """The faces of known files that meet an SQL condition."""
    query = f"""SELECT id, content, {POSITION}, scanned,
            EXISTS (SELECT 1 FROM decisions WHERE face = id AND verdict = 'erased'),
            fingerprint
        FROM faces WHERE content NOT NULL AND {where} ORDER BY id"""
    return [
        FaceRow(face, content, Position(*position), bool(scanned), bool(erased), fingerprint)
        for face, content, *position, scanned, erased, fingerprint in connection.execute(
            query, values
        )
    ]


def of_contents(connection: sqlite3.Connection, contents: Iterable[int]) -> list[FaceRow]:
    return read(connection, f"content {AMONG}", listed(contents))


def tombstones(connection: sqlite3.Connection) -> list[FaceRow]:
    return read(connection, f"id IN ({ERASED})")


def unprinted_tombstones(
    connection: sqlite3.Connection, content: int | None, times: Iterable[float]
) -> list[FaceRow]:
    """The erased faces with no fingerprint that are of this content, or at one of these times."""
    where = f"(content = ? OR time {AMONG}) AND fingerprint IS NULL AND id IN ({ERASED})"
    return read(connection, where, content, listed(times))


def decided_contents(connection: sqlite3.Connection) -> list[int]:
    """Those with a scanned face that is enrolled, or that something was said of."""
    query = """SELECT DISTINCT content FROM faces
        WHERE scanned AND id IN (SELECT face FROM decisions UNION SELECT face FROM photos)"""
    return [content for (content,) in connection.execute(query)]


def existing(connection: sqlite3.Connection, faces: Iterable[int]) -> list[int]:
    """Those of these IDs that belong to a known file."""
    return [face.id for face in read(connection, f"id {AMONG}", listed(faces))]


def any_scanned(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM faces WHERE scanned").fetchone())


def highest_id(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT max(id) FROM faces").fetchone()[0] or 0)


def scanned_among(connection: sqlite3.Connection, faces: Iterable[int]) -> Array:
    """Those of these IDs that are in a scanned file, in order."""
    query = f"SELECT group_concat(id) FROM faces WHERE id {AMONG} AND scanned"
    return np.sort(integers(connection.execute(query, (listed(faces),)).fetchone()[0]))


def read_scanned(connection: sqlite3.Connection) -> Scanned:
    query = """SELECT group_concat(id), group_concat(content),
            group_concat(id || ',' || CAST(1000 * start AS INT) || ',' || CAST(1000 * end AS INT))
        FROM faces WHERE scanned"""
    ids, contents, appearances = map(integers, connection.execute(query).fetchone())
    times = np.full((2, len(ids)), -1)
    times[:, np.searchsorted(ids, appearances[::3])] = appearances[1::3], appearances[2::3]
    return Scanned(ids, contents, times[0], times[1])


def locate(connection: sqlite3.Connection, faces: Iterable[int]) -> dict[int, Located]:
    """By ID, where those of these faces are that are in a scanned file."""
    query = f"""SELECT id, content, {POSITION}, path, taken FROM faces JOIN files USING (content)
        WHERE id {AMONG} AND scanned AND path NOT NULL"""
    located: dict[int, Located] = {}
    for face, content, *position, path, taken in connection.execute(query, (listed(faces),)):
        paths = [os.fsdecode(path)]
        if copy := located.get(face):
            paths, taken = sorted(copy.paths + paths), copy.taken or taken
        located[face] = Located(content, Position(*position), paths, taken)
    return located


def read_crops(connection: sqlite3.Connection, faces: Iterable[int]) -> dict[int, Crop]:
    """By ID, the crops of those of these faces that have one. They may be damaged."""
    query = f"""SELECT faces.id, crops.* FROM faces LEFT JOIN crops ON crop = crops.id
        WHERE faces.id {AMONG} AND crop NOT NULL"""
    return {face: Crop(*crop) for face, _, *crop in connection.execute(query, (listed(faces),))}


def _add_crop(connection: sqlite3.Connection, crop: Crop) -> int | None:
    return connection.execute(
        "INSERT INTO crops VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", crop
    ).lastrowid
