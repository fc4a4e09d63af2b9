"""What a gallery derives from its faces. All of it can be lost, and is then made again.

Whatever is stale or damaged reads as missing.
"""

import io
import json
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.storage.sql import AMONG, blank, delete, integers, listed

CURRENT = "(SELECT slot FROM derived WHERE slot = ? AND version = ? AND sample = ?)"
"""Given an `Entry`, its slot; or NULL if the slot holds something else."""
EMBEDDINGS = "scanned"
"""The slot of the scanned faces' templates. It outlasts a change of method."""
RULE = "rule"
"""The slot of what the rule needs from the weights."""
GROUPS = "groups"
"""The slot of a model whose arrays have a row for each scanned face, by the IDs in ``faces``."""


class Entry(NamedTuple):
    """Names a model, or a set of templates. A slot holds one entry at a time."""

    slot: str
    version: str
    sample: str = "[]"
    """What it was fitted on, as JSON: each face's ID, paired with a number for its person."""


class Encoded(NamedTuple):
    """The bytes that a method made of one face."""

    vector: bytes
    details: bytes = b""
    """Empty if the method keeps none."""


def quantised(template: Array) -> Encoded:
    """A unit vector and its quality in a quarter of the room. A cosine moves by about 0.001."""
    vector, quality = template[:-1], template[-1]
    scaled = np.append(vector * 127 / (np.abs(vector).max() or 1), 127 * quality)
    return Encoded(np.rint(scaled).astype(np.int8).tobytes())


def unquantised(rows: Array) -> Array:
    """Templates from rows of `quantised` bytes. The vectors are no longer of unit length."""
    templates = rows.view(np.int8).astype(np.float32)
    templates[:, -1:] /= 127
    return templates


def read_model(connection: sqlite3.Connection, entry: Entry) -> dict[str, Array] | None:
    row = connection.execute(f"SELECT model FROM derived WHERE slot = {CURRENT}", entry).fetchone()
    with suppress(Exception):  # None is stored, or it fails the archive's checksum.
        return dict(np.load(io.BytesIO(row[0]), allow_pickle=False))
    return None


def write_model(connection: sqlite3.Connection, entry: Entry, model: Mapping[str, Array]) -> None:
    file = io.BytesIO()
    np.savez(file, **model)  # type: ignore[arg-type]
    delete(connection, "derived", "slot = ?", entry.slot)
    connection.execute("INSERT INTO derived VALUES (?, ?, ?, ?)", (*entry, file.getvalue()))


def read_templates(
    connection: sqlite3.Connection, entry: Entry, faces: Iterable[int] | None = None
) -> tuple[Array, Array]:
    """The IDs of these faces, or of all, that have a template; and a row of bytes for each.

    SQLite joins each column into one value. That takes half the time of a row at a time, and does
    not fight a busy thread for the interpreter at every row.
    """
    query = f"""SELECT group_concat(face), group_concat(checksum), max(length(vector)),
            CAST(group_concat(vector, '') AS BLOB)
        FROM templates WHERE slot = {CURRENT}"""
    among = () if faces is None else (listed(faces),)
    row = connection.execute(query + f" AND face {AMONG}" * len(among), (*entry, *among)).fetchone()
    with suppress(TypeError, ValueError):  # There are none, or their lengths are damaged.
        ids, checksums = integers(row[0]), integers(row[1])
        rows = np.frombuffer(row[3], np.uint8).reshape(len(ids), row[2])
        is_intact = _checksums(ids, rows) == checksums
        return (ids, rows) if is_intact.all() else (ids[is_intact], rows[is_intact])
    return np.empty(0, np.int64), np.empty((0, 0), np.uint8)


def read_qualities(connection: sqlite3.Connection, faces: Iterable[int]) -> dict[int, int]:
    """By ID, these scanned faces' qualities from 0 to 127."""
    query = f"SELECT face, substr(vector, -1) FROM templates WHERE face {AMONG} AND slot = ?"
    return {face: last[0] for face, last in connection.execute(query, (listed(faces), EMBEDDINGS))}


def read_details(connection: sqlite3.Connection, entry: Entry, face: int) -> bytes | None:
    query = f"SELECT vector, checksum FROM details WHERE face = ? AND slot = {CURRENT}"
    for data, checksum in connection.execute(query, (face, *entry)).fetchall():
        if isinstance(data, bytes) and _checksum(face, data) == checksum:
            return data
    return None


def write_templates(
    connection: sqlite3.Connection, entry: Entry, templates: Mapping[int, Encoded]
) -> None:
    """Store templates by their faces' IDs, in place of any that those had."""
    if not is_current(connection, entry):
        drop(connection, entry.slot)
        connection.execute("INSERT INTO derived VALUES (?, ?, ?, NULL)", entry)
    vectors = {face: one.vector for face, one in templates.items()}
    details = {face: one.details for face, one in templates.items() if one.details}
    for table, column in ("templates", vectors), ("details", details):
        blank(connection, table, f"face {AMONG} AND slot = ?", listed(column), entry.slot)
        rows = ((face, entry.slot, data, _checksum(face, data)) for face, data in column.items())
        connection.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", rows)


def is_current(connection: sqlite3.Connection, entry: Entry) -> bool:
    """Whether its slot holds this very entry."""
    return bool(connection.execute(f"SELECT {CURRENT}", entry).fetchone() != (None,))


def holds(connection: sqlite3.Connection, slot: str) -> bool:
    """Whether anything, however stale, is stored in a slot."""
    return bool(connection.execute("SELECT 1 FROM derived WHERE slot = ?", (slot,)).fetchone())


def forget_enrolled(connection: sqlite3.Connection, faces: Collection[int]) -> None:
    """Erase what methods made of these faces, and all that the faces helped to fit.

    A subspace and the other faces are enough to rebuild a face that helped to fit it.
    """
    for slot, sample in connection.execute("SELECT slot, sample FROM derived").fetchall():
        if _includes(sample, faces):
            drop(connection, slot)
    for table in "templates", "details":
        blank(connection, table, f"face {AMONG} AND slot != ?", listed(faces), EMBEDDINGS)


def forget_scanned(connection: sqlite3.Connection, faces: Collection[int]) -> None:
    """Erase these faces' embeddings, and which groups they were in."""
    blank(connection, "templates", f"face {AMONG} AND slot = ?", listed(faces), EMBEDDINGS)
    query = "SELECT slot, version, sample FROM derived WHERE slot = ?"
    for entry in map(Entry._make, connection.execute(query, (GROUPS,)).fetchall()):
        if groups := read_model(connection, entry):
            kept = ~np.isin(groups["faces"], list(faces))
            write_model(connection, entry, {key: column[kept] for key, column in groups.items()})
        else:
            drop(connection, GROUPS)


def drop_methods(connection: sqlite3.Connection) -> None:
    """Erase all that was made of the enrolled photos."""
    for (slot,) in connection.execute("SELECT slot FROM derived").fetchall():
        if slot not in (EMBEDDINGS, RULE, GROUPS):
            drop(connection, slot)


def drop(connection: sqlite3.Connection, slot: str) -> None:
    for table in "derived", "templates", "details":
        if connection.execute(f"SELECT 1 FROM {table} WHERE slot = ? LIMIT 1", (slot,)).fetchall():
            delete(connection, table, "slot = ? OR slot IS NULL", slot)  # Blank rows go too.


def _includes(sample: str, faces: Collection[int]) -> bool:
    try:
        return any(face in faces for face, _ in json.loads(sample))
    except (TypeError, ValueError):  # A damaged list may have included them.
        return True


def _checksums(faces: Array, rows: Array) -> Array:
    """Each face's ID plus the sum of its bytes, which NumPy takes for 200,000 rows in a moment."""
    return np.asarray(faces + rows.sum(axis=1, dtype=np.uint32))


def _checksum(face: int, data: bytes) -> int:
    return int(_checksums(np.array([face]), np.frombuffer(data, np.uint8)[None])[0])
