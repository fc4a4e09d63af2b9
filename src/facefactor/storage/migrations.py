"""Bring a gallery of an earlier format up to date."""

import sqlite3
from contextlib import suppress

import numpy as np

from facefactor.images.face import Face
from facefactor.storage import schema
from facefactor.storage.crops import Crop, digest


def upgrade_format_1(connection: sqlite3.Connection) -> None:
    """Run within one transaction, so that a kill leaves the old gallery as it was."""
    for table in "templates", "details", "derived":
        connection.execute(f"DROP TABLE {table}")
    for table in "gallery", "photos", "crops":
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    copy_format_1(connection, connection, prefix="old_")
    for table in "gallery", "photos", "crops":
        connection.execute(f"DROP TABLE old_{table}")


def copy_format_1(old: sqlite3.Connection, new: sqlite3.Connection, prefix: str = "") -> None:
    """Crops are compressed without loss, and photos keep their IDs."""
    schema.create(new)
    settings = old.execute(f"SELECT * FROM {prefix}gallery").fetchall()
    new.executemany("INSERT INTO gallery VALUES (?, ?, ?, ?)", settings)
    names = old.execute(f"SELECT DISTINCT name FROM {prefix}photos WHERE name NOT NULL").fetchall()
    new.executemany("INSERT INTO people (name) VALUES (?)", names)
    rows = old.execute(
        f"""SELECT id, name, digest, x, y, width, height, rows, cols, pixels
        FROM {prefix}photos LEFT JOIN {prefix}crops ON photo = id ORDER BY id"""
    )
    for photo, name, expected, x, y, width, height, *shape, data in rows:
        crop = Crop(x, y, width, height, None, data, crc=-1)  # One that is damaged stays so.
        with suppress(TypeError, ValueError, OverflowError):
            pixels = np.frombuffer(data, np.uint8).reshape(*shape, -1)
            face = Face(pixels[..., 0] if pixels.shape[2] == 1 else pixels, (x, y, width, height))
            if digest(face) == expected:
                crop = Crop.of(face, exact=True)
        new.execute(
            "INSERT INTO photos VALUES (?, (SELECT id FROM people WHERE name = ?), ?, NULL, NULL)",
            (photo, name, expected),
        )
        new.execute("INSERT INTO crops VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (photo, *crop))
