"""The people, and the decisions to enrol faces as photos of them."""

import sqlite3
from collections.abc import Collection, Iterable
from typing import NamedTuple

from facefactor.storage.settings import changed
from facefactor.storage.sql import AMONG, delete, is_sound, listed, rebuild


class Who(NamedTuple):
    """A row of the table ``people``."""

    id: int
    name: str
    external_id: str | None = None

    @property
    def label(self) -> str:
        """The name, spelt so that it cannot be a namesake's."""
        return self.name if self.external_id is None else f"{self.name} [{self.external_id}]"


class PhotoRow(NamedTuple):
    """A face that is enrolled."""

    id: int
    face: int
    person: int | None
    """None for the background."""
    digest: bytes
    """Of the face's crop."""
    added: int | None
    """In Unix time."""
    file: str | None


def are_sound(connection: sqlite3.Connection) -> bool:
    """Whether every name, and every link from a photo to its person, is undamaged."""
    return is_sound(connection, "people") and is_sound(connection, "photos")


def read_people(connection: sqlite3.Connection, where: str = "1", *values: object) -> list[Who]:
    """Those who meet an SQL condition, by name."""
    query = f"SELECT * FROM people WHERE {where} ORDER BY name, external_id"
    return list(map(Who._make, connection.execute(query, values)))


def called(connection: sqlite3.Connection, text: str) -> list[Who]:
    """The person with this `Who.label`, or else all who have this name."""
    name = text.rpartition(" [")[0]
    people = read_people(connection, "name IN (?, ?)", text, name)
    return [one for one in people if one.label == text][:1] or [
        one for one in people if one.name == text
    ]


def add_person(connection: sqlite3.Connection, name: str, external_id: str | None = None) -> Who:
    insert = "INSERT INTO people VALUES (NULL, ?, ?)"
    return Who(connection.execute(insert, (name, external_id)).lastrowid or 0, name, external_id)


def put_people(connection: sqlite3.Connection, people: Iterable[Who]) -> None:
    """Store people under their own IDs. No earlier name of theirs stays in the file."""
    if connection.executemany("REPLACE INTO people VALUES (?, ?, ?)", people).rowcount > 0:
        rebuild(connection, "people")
        changed(connection, "photos")


def count_photos(connection: sqlite3.Connection) -> dict[int, int]:
    """By a person's ID."""
    return dict(connection.execute("SELECT person, count(*) FROM photos GROUP BY person"))


def read_photos(
    connection: sqlite3.Connection, where: str = "1", *values: object
) -> list[PhotoRow]:
    """Those that meet an SQL condition, oldest first."""
    rows = connection.execute(f"SELECT * FROM photos WHERE {where} ORDER BY id", values)
    return list(map(PhotoRow._make, rows))


def photos_by(connection: sqlite3.Connection, column: str, keys: Iterable[int]) -> list[PhotoRow]:
    """Those with one of these IDs, faces or people."""
    return read_photos(connection, f"{column} {AMONG}", listed(keys))


def add_photo(
    connection: sqlite3.Connection, face: int, person: int | None, digest: bytes, file: str | None
) -> int:
    """Enrol a face. Returns the photo's ID."""
    insert = "INSERT INTO photos VALUES (NULL, ?, ?, ?, CAST(strftime('%s') AS INTEGER), ?)"
    photo = connection.execute(insert, (face, person, digest, file)).lastrowid or 0
    changed(connection, "photos")
    return photo


def put_photos(connection: sqlite3.Connection, photos: Collection[PhotoRow]) -> None:
    """Store photos under their own IDs. A person keeps one of two that are the same."""
    if photos:
        connection.executemany("INSERT OR IGNORE INTO photos VALUES (?, ?, ?, ?, ?, ?)", photos)
        changed(connection, "photos")


def drop_photos(connection: sqlite3.Connection, photos: Collection[PhotoRow]) -> None:
    """Take back enrolments. `erasure.sweep` then erases what they leave without a use."""
    if photos and delete(connection, "photos", f"id {AMONG}", listed(one.id for one in photos)):
        changed(connection, "photos")
