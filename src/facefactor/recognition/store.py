"""A gallery's truth: its settings, and each photo's name and crop."""

import hashlib
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass

import numpy as np

from facefactor.errors import GalleryError
from facefactor.images.face import Face
from facefactor.recognition.database import Database

Photo = tuple[int, str | None, bytes]
"""An id, a name, which is None for the background, and a digest."""


@dataclass(frozen=True)
class Settings:
    cropped: bool
    method: str
    models: str | None
    revision: int = 0
    """Drawn at random with every change, so that even a restored copy cannot repeat one."""


class ChangedError(Exception):
    """A photo was removed while it was being read, so the reader must start again."""


def digest(face: Face) -> bytes:
    """A photo's identity, and the check on its stored crop."""
    header = np.array([*face.frame, *face.pixels.shape], "<i4")
    return hashlib.sha256(header.tobytes() + face.pixels.tobytes()).digest()


def read_settings(connection: sqlite3.Connection) -> Settings | None:
    row = connection.execute("SELECT cropped, method, models, revision FROM gallery").fetchone()
    return Settings(bool(row[0]), *row[1:]) if row and isinstance(row[3], int) else None


def settings_of(database: Database) -> Settings:
    """The settings of a gallery that must exist."""
    if not database.exists():
        raise GalleryError(f"{database.label}: no such gallery; enrol someone to make it")
    with database.read() as connection:
        settings = read_settings(connection)
    if settings is None:
        raise database.damaged()
    return settings


@contextmanager
def unless_changed(database: Database, revision: int) -> Iterator[None]:
    """Give up a block quietly if another process removes a photo that it was about to read."""
    try:
        yield
    except ChangedError:
        if settings_of(database).revision == revision:
            raise database.damaged() from None


def write_settings(connection: sqlite3.Connection, settings: Settings) -> None:
    """Store the settings as a new revision."""
    connection.execute("DELETE FROM gallery")
    connection.execute("INSERT INTO gallery VALUES (?, ?, ?, random())", astuple(settings)[:3])


def check_names(database: Database) -> None:
    """Each name is stored in a table and in its indexes, so damage makes them disagree."""
    with database.read() as connection:
        if connection.execute("PRAGMA integrity_check(photos)").fetchone() != ("ok",):
            raise database.damaged()


def count_photos(connection: sqlite3.Connection) -> dict[str, int]:
    query = "SELECT name, count(*) FROM photos WHERE name NOT NULL GROUP BY name ORDER BY name"
    return dict(connection.execute(query))


def list_photos(connection: sqlite3.Connection) -> list[Photo]:
    """Every photo, in an order that ignores the order of enrolment."""
    query = "SELECT id, name, digest FROM photos ORDER BY digest, name"
    return connection.execute(query).fetchall()


def add_photo(connection: sqlite3.Connection, name: str | None, face: Face) -> list[str | None]:
    """Add a photo unless ``name`` has it, and return who had it before. None is the background."""
    identity = digest(face)
    query = "SELECT name FROM photos WHERE digest = ? ORDER BY name"
    owners = [owner for (owner,) in connection.execute(query, (identity,))]
    if name not in owners:
        insert = "INSERT INTO photos (name, digest) VALUES (?, ?)"
        photo = connection.execute(insert, (name, identity)).lastrowid
        row = photo, *map(int, face.frame), *face.pixels.shape[:2], face.pixels.tobytes()
        connection.execute("INSERT INTO crops VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    return owners


def erase_photos(
    connection: sqlite3.Connection, name: str | None, keep: Collection[bytes] = ()
) -> int:
    """Delete a person's photos, with their templates and their copies in the background."""
    rows = connection.execute("SELECT digest FROM photos WHERE name IS ?", (name,))
    doomed = [(photo, name) for (photo,) in rows if photo not in keep]
    delete = "DELETE FROM photos WHERE digest = ? AND (name = ? OR name IS NULL)"
    connection.executemany(delete, doomed)
    return len(doomed)


def read_faces(database: Database, photos: Sequence[Photo]) -> list[Face]:
    """The photos' crops, checked against their digests."""
    query = """SELECT x, y, width, height, rows, cols, pixels
        FROM photos LEFT JOIN crops ON photo = id WHERE id = ?"""
    with database.read() as connection:
        rows = [connection.execute(query, photo[:1]).fetchone() for photo in photos]
    if None in rows:
        raise ChangedError
    faces = []
    for (_, name, expected), row in zip(photos, rows, strict=True):
        try:
            pixels = np.frombuffer(row[6], np.uint8).reshape(*row[4:6], -1)
            face = Face(pixels[..., 0] if pixels.shape[2] == 1 else pixels, row[:4])
            intact = digest(face) == expected
        except (TypeError, ValueError, OverflowError):
            intact = False
        if not intact:
            raise GalleryError(
                f"{database.label}: a photo of {name or 'the background'} is damaged; "
                "remove and enrol them again, or restore the gallery from a copy"
            )
        faces.append(face)
    return faces
