"""Names that a gallery wrote into sidecars or read from them, and those that must not come back."""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterable
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from facefactor.storage.settings import gallery_id
from facefactor.storage.sql import AMONG, delete, listed
from facefactor.text import folded


class Written(NamedTuple):
    """A name as it stands in a sidecar, which may be one that the person no longer has."""

    path: str
    person: int
    name: str


class Imported(NamedTuple):
    """A name as a face's region gave it."""

    face: int
    person: int
    name: str


def read_written(connection: sqlite3.Connection) -> list[Written]:
    rows = connection.execute("SELECT path, person, name FROM sidecars")
    return [Written(os.fsdecode(path), person, name) for path, person, name in rows]


def add_written(connection: sqlite3.Connection, written: Iterable[Written]) -> None:
    """Less those of anyone who has just been removed."""
    insert = "INSERT INTO sidecars SELECT ?1, id, ?3, 0 FROM people WHERE id = ?2"
    new = set(written).difference(read_written(connection))
    connection.executemany(insert, ((os.fsencode(x.path), x.person, x.name) for x in new))


def drop_written(connection: sqlite3.Connection, written: Collection[Written]) -> None:
    keys = listed(f"{os.fsencode(x.path).hex().upper()} {x.person} {x.name}" for x in written)
    delete(connection, "sidecars", f"hex(path) || ' ' || person || ' ' || name {AMONG}", keys)


def mark_telltale(connection: sqlite3.Connection, paths: Iterable[str]) -> None:
    """Note that these sidecars' paths spell the name of someone who was removed."""
    update = f"UPDATE sidecars SET telltale = 1 WHERE hex(path) {AMONG}"
    connection.execute(update, (listed(os.fsencode(path).hex().upper() for path in paths),))


def drop_telltale(connection: sqlite3.Connection, within: Iterable[str]) -> None:
    """Erase such paths within these folders, or beside these photos.

    Other sidecars' paths outlast `forget`, so that a later `remove` can still reach them.
    """
    for path in map(Path, within):
        start = path.with_suffix("") if path.is_file() else path
        delete(
            connection, "sidecars", "telltale AND substr(path, 1, length(?1)) = ?1", bytes(start)
        )


def read_imported(connection: sqlite3.Connection) -> list[Imported]:
    return list(map(Imported._make, connection.execute("SELECT * FROM imports")))


def add_imported(connection: sqlite3.Connection, imported: Iterable[Imported]) -> None:
    connection.executemany("INSERT INTO imports VALUES (?, ?, ?)", imported)


def move(connection: sqlite3.Connection, person: int, to: int, names: Iterable[str]) -> None:
    """Give these names of one person to another, as in a merge."""
    for table in "sidecars", "imports":
        update = f"UPDATE {table} SET person = ? WHERE person = ? AND name {AMONG}"
        connection.execute(update, (to, person, listed(names)))


def of_person(connection: sqlite3.Connection, person: int) -> set[str]:
    """Every spelling under which a person was written or imported."""
    query = """SELECT name FROM sidecars WHERE person = ?1
        UNION SELECT name FROM imports WHERE person = ?1"""
    return {name for (name,) in connection.execute(query, (person,))}


def note_removed(connection: sqlite3.Connection, names: Iterable[str]) -> None:
    rows = [(_digest(gallery_id(connection), name),) for name in names]
    connection.executemany("INSERT OR IGNORE INTO removed VALUES (?)", rows)


def removed_test(connection: sqlite3.Connection) -> Callable[[str], bool]:
    """A function that says whether someone of this name was ever removed."""
    gallery = gallery_id(connection)
    digests = {x for (x,) in connection.execute("SELECT * FROM removed")}
    return lambda name: _digest(gallery, name) in digests


def _digest(gallery: str, name: str) -> bytes:
    """It cannot be read back, though someone who guesses the name can check their guess."""
    spelt = folded(name).encode(errors="replace")
    return blake2b(spelt, digest_size=8, salt=gallery.encode()).digest()
