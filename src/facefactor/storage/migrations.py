"""Bring a gallery of an earlier format up to date."""

import sqlite3
from contextlib import suppress

import numpy as np

from facefactor.images.face import Face
from facefactor.storage import schema
from facefactor.storage.crops import Crop, digest


def from_format_1(connection: sqlite3.Connection) -> None:
    """Run within one transaction, so that a kill leaves the old gallery as it was.

    Crops are compressed without loss, and photos keep their IDs. Format 1 did not record when or
    from what file a photo was added.
    """
    for table in "templates", "details", "derived":
        connection.execute(f"DROP TABLE {table}")
    for table in "gallery", "photos", "crops":
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    schema.create(connection)
    connection.execute("INSERT INTO gallery SELECT * FROM old_gallery")
    connection.execute(
        "INSERT INTO people (name) SELECT DISTINCT name FROM old_photos WHERE name NOT NULL"
    )
    connection.execute(
        """INSERT INTO photos (id, person, digest)
        SELECT old.id, people.id, digest FROM old_photos AS old LEFT JOIN people USING (name)"""
    )
    rows = connection.execute(
        """SELECT id, digest, x, y, width, height, rows, cols, pixels
        FROM old_photos LEFT JOIN old_crops ON photo = id ORDER BY id"""
    )
    for photo, expected, x, y, width, height, *shape, data in rows:
        crop = Crop(x, y, width, height, None, data, crc=-1)  # One that is damaged stays so.
        with suppress(TypeError, ValueError, OverflowError):
            pixels = np.frombuffer(data, np.uint8).reshape(*shape, -1)
            face = Face(pixels[..., 0] if pixels.shape[2] == 1 else pixels, (x, y, width, height))
            if digest(face) == expected:
                crop = Crop.of(face, exact=True)
        connection.execute("INSERT INTO crops VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (photo, *crop))
    for table in "gallery", "crops", "photos":
        connection.execute(f"DROP TABLE old_{table}")
