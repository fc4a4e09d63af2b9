"""The scanned files, their contents, and the patterns that scans leave out.

A path often holds a name, so it is kept only while its file has a face. Every file is known by its
place: a hash of each step of its path, end to end, so that a folder's place begins its files'.
"""

import os
import sqlite3
from collections.abc import Collection, Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.storage.settings import changed
from facefactor.storage.sql import AMONG, delete, integers, listed

STEP = 8
"""The bytes of a place for each step of a path."""
DEFAULT_SEARCH = 0
"""``contents.searched`` after a search with no ``min_face``. It is NULL before any search."""
HAS_FACE = "EXISTS (SELECT 1 FROM faces WHERE faces.content = {} AND scanned)"


class File(NamedTuple):
    place: bytes
    volume: int
    """How many bytes of its place name the drive or link that it is on."""
    stamp: str
    """Its size and the time of its last change."""
    content: int
    path: bytes | None
    sidecar_stamp: str | None = None
    """The same for its sidecars, when its date was read. None if it never was."""
    taken: str | None = None
    """In ISO 8601."""


@lru_cache(64)
def place_of(path: str) -> bytes:
    """The place of an absolute path."""
    folder, name = os.path.split(path)
    above = place_of(folder) if name else b""
    return above + blake2b(above + os.fsencode(name or folder), digest_size=STEP).digest()


def read(connection: sqlite3.Connection, where: str = "1", *values: object) -> list[File]:
    """Those that meet an SQL condition."""
    query = f"SELECT {', '.join(File._fields)} FROM files WHERE {where}"
    return list(map(File._make, connection.execute(query, values)))


def within(connection: sqlite3.Connection, place: bytes) -> list[File]:
    return read(connection, "substr(place, 1, length(?1)) = ?1", place)


def count(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT count(*) FROM files").fetchone()[0])


def replace(connection: sqlite3.Connection, old: Collection[File], new: Collection[File]) -> None:
    """Erase files and add others. `erasure.release` then sees to the contents of the old ones."""
    if old:
        places = listed(file.place.hex().upper() for file in old)
        delete(connection, "files", f"hex(place) {AMONG}", places)
    path = f"CASE WHEN {HAS_FACE.format('?4')} THEN ?5 END"
    insert = f"INSERT OR IGNORE INTO files VALUES (?1, ?2, ?3, ?4, {path}, ?6, ?7, ?8)"
    connection.executemany(insert, ((*file, _stem(file.path)) for file in new))
    if old or new:
        changed(connection, "faces")


def erase_faceless_paths(connection: sqlite3.Connection, contents: Iterable[int]) -> None:
    """Erase the paths of those of these contents that have no face left."""
    update = f"""UPDATE files SET path = NULL, stem = NULL
        WHERE content {AMONG} AND NOT {HAS_FACE.format("files.content")}"""
    connection.execute(update, (listed(contents),))


def taken_between(connection: sqlite3.Connection, since: str, until: str) -> Array:
    """The contents that were taken within these ISO 8601 times, each of which may be cut short."""
    query = """SELECT group_concat(content) FROM files
        WHERE substr(taken, 1, length(?1)) >= substr(?1, 1, length(taken))
        AND substr(taken, 1, length(?2)) <= ?2"""
    return integers(connection.execute(query, (since, until)).fetchone()[0])


def by_date(connection: sqlite3.Connection, contents: Iterable[int]) -> list[int]:
    """Those of these contents that have a date, the oldest first."""
    query = f"SELECT content FROM files WHERE content {AMONG} AND taken NOT NULL ORDER BY taken"
    return list(dict.fromkeys(row[0] for row in connection.execute(query, (listed(contents),))))


def read_moments(connection: sqlite3.Connection) -> Array:
    """(3, files): the content, a number for the path less its suffix, and the second or else 0."""
    second = "CASE WHEN length(taken) >= 19 THEN strftime('%s', substr(taken, 1, 19)) END"
    query = f"""SELECT group_concat(content), group_concat(stem),
            group_concat(coalesce({second}, 0))
        FROM files WHERE stem NOT NULL"""
    return np.array([integers(text) for text in connection.execute(query).fetchone()])


def read_searched(connection: sqlite3.Connection) -> list[tuple[int, bytes, int]]:
    """The ID, digest and ``min_face`` of each content whose faces are stored."""
    query = "SELECT id, digest, searched FROM contents WHERE searched NOT NULL"
    return connection.execute(query).fetchall()


def searched_content(connection: sqlite3.Connection, digest: bytes) -> int | None:
    query = "SELECT id FROM contents WHERE digest = ? AND searched NOT NULL"
    row = connection.execute(query, (digest,)).fetchone()
    return row[0] if row else None


def content_of(connection: sqlite3.Connection, digest: bytes) -> int:
    """The ID of a content, which is added if it is new."""
    row = connection.execute("SELECT id FROM contents WHERE digest = ?", (digest,)).fetchone()
    insert = "INSERT INTO contents (digest) VALUES (?)"
    return int(row[0] if row else connection.execute(insert, (digest,)).lastrowid or 0)


def set_searched(connection: sqlite3.Connection, content: int, searched: int | None) -> None:
    connection.execute("UPDATE contents SET searched = ? WHERE id = ?", (searched, content))


def read_exclusions(connection: sqlite3.Connection) -> list[str]:
    return [pattern for (pattern,) in connection.execute("SELECT * FROM exclusions ORDER BY 1")]


def change_exclusions(
    connection: sqlite3.Connection, added: Iterable[str], dropped: Iterable[str]
) -> None:
    connection.executemany("INSERT OR IGNORE INTO exclusions VALUES (?)", ([one] for one in added))
    delete(connection, "exclusions", f"pattern {AMONG}", listed(dropped))


def _stem(path: bytes | None) -> int | None:
    """Equal for the files of one shot, such as a raw file and its JPEG, or a Live Photo's two."""
    return None if path is None else crc32(path.rpartition(b".")[0] or path)
