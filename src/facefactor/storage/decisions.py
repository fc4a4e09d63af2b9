"""What people have said of scanned faces."""

import sqlite3
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.storage.settings import changed
from facefactor.storage.sql import AMONG, integers, listed

Verdict = Literal["is", "not", "ignore", "apart", "erased"]


class Decision(NamedTuple):
    face: int
    verdict: Verdict
    """``erased`` is a tombstone: it keeps any scan from storing that face again."""
    person: int | None = None
    """For ``is`` and ``not``."""
    mark: int | None = None
    """For ``ignore``, the highest face ID at the time, which tells the faces that came later. For
    ``apart``, a number for the faces that were taken out of a group, and its negative for the rest.
    """


def read(connection: sqlite3.Connection, where: str, *values: object) -> list[Decision]:
    """Those that meet an SQL condition."""
    rows = connection.execute(f"SELECT * FROM decisions WHERE {where}", values)
    return list(map(Decision._make, rows))


def of_faces(connection: sqlite3.Connection, faces: Iterable[int]) -> list[Decision]:
    return read(connection, f"face {AMONG}", listed(faces))


def read_pairs(connection: sqlite3.Connection, verdict: Verdict) -> Array:
    """(2, decisions): each one's face, and its person or else its mark. They are in order."""
    query = """SELECT group_concat(face), group_concat(coalesce(person, mark, 0))
        FROM decisions WHERE verdict = ?"""
    pairs = np.array([integers(text) for text in connection.execute(query, (verdict,)).fetchone()])
    return pairs[:, np.lexsort(pairs[::-1])]


def put(connection: sqlite3.Connection, decisions: Collection[Decision]) -> None:
    if decisions:
        connection.executemany("INSERT INTO decisions VALUES (?, ?, ?, ?)", decisions)
        changed(connection, "decisions")


def drop(connection: sqlite3.Connection, faces: Iterable[int]) -> None:
    """A plain DELETE, which keeps a click quick. The rows hold nothing but numbers."""
    if connection.execute(f"DELETE FROM decisions WHERE face {AMONG}", (listed(faces),)).rowcount:
        changed(connection, "decisions")
