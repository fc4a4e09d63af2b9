"""The one row of the table ``gallery``: its settings, and what tells readers to read again."""

import os
import sqlite3
from dataclasses import astuple, dataclass
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Settings:
    cropped: bool
    method: str
    options: str = "{}"
    """The method's own settings, as JSON."""
    fallback: bool = False
    """Whether nobody chose the method, which was taken only for want of the weights."""
    models: str | None = None
    """The folder of weights that was last named."""


class Revisions(NamedTuple):
    """Each is drawn at random with every change of its kind.

    Unlike a counter, that is not repeated by a copy which was restored and then changed.
    """

    photos: int
    """Of the settings, the people and their enrolled photos."""
    faces: int
    """Of the scanned files and faces."""
    decisions: int


def read_settings(connection: sqlite3.Connection) -> Settings | None:
    """None if the gallery is being made, or is damaged."""
    query = "SELECT cropped, method, options, fallback, models FROM gallery"
    for cropped, method, options, fallback, models in connection.execute(query).fetchall():
        return Settings(bool(cropped), method, options, bool(fallback), models)
    return None


def write_settings(connection: sqlite3.Connection, settings: Settings) -> None:
    update = "UPDATE gallery SET (cropped, method, options, fallback, models) = (?, ?, ?, ?, ?)"
    if not connection.execute(update, astuple(settings)).rowcount:
        insert = "INSERT INTO gallery VALUES (?, ?, ?, ?, ?, ?, 0, random(), random())"
        connection.execute(insert, (*astuple(settings), os.urandom(8).hex()))
    changed(connection, "photos")


def gallery_id(connection: sqlite3.Connection) -> str:
    """What this gallery marks its regions in sidecars with."""
    return str(connection.execute("SELECT id FROM gallery").fetchone()[0])


def read_revisions(connection: sqlite3.Connection) -> Revisions:
    query = "SELECT photos_revision, faces_revision, decisions_revision FROM gallery"
    return Revisions(*connection.execute(query).fetchone() or (0, 0, 0))


def changed(
    connection: sqlite3.Connection, *kinds: Literal["photos", "faces", "decisions"]
) -> None:
    for kind in kinds:
        connection.execute(f"UPDATE gallery SET {kind}_revision = random()")
