"""Bring a gallery of an earlier format up to date.

It all happens in the caller's transaction, so that a kill leaves the old gallery as it was.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from zlib import crc32

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array, unit_length
from facefactor.storage import cache, decisions, faces, files, people, schema
from facefactor.storage.cache import Encoded, Entry
from facefactor.storage.crops import Crop, digest
from facefactor.storage.decisions import Decision
from facefactor.storage.faces import Position
from facefactor.storage.people import PhotoRow

DEEP = "deep templates"
SAME_PHOTO = 0.9
"""Format 2 did not link a photo to its scanned face. From this cosine on, and under the same file
name, they are one."""


def upgrade(connection: sqlite3.Connection, version: int) -> None:
    """People, photos and faces keep their IDs, and no ID that was ever given is given again."""
    counters = dict(connection.execute("SELECT name, seq FROM sqlite_sequence"))
    query = "SELECT type, name FROM sqlite_master WHERE sql NOT NULL AND name != 'sqlite_sequence'"
    entries = connection.execute(query).fetchall()
    known = {*schema.TABLES, "collection", "embeddings"}
    tables = [name for kind, name in entries if kind == "table" and name in known]
    for index in (name for kind, name in entries if kind == "index"):
        connection.execute(f'DROP INDEX "{index}"')
    for table in tables:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    if version == 2:  # The thumbnails are nearly all of a large file, so they stay where they are.
        connection.execute("ALTER TABLE thumbnails RENAME COLUMN face TO id")
        connection.execute("ALTER TABLE thumbnails RENAME TO crops")
    schema.create(connection)
    connection.executemany("INSERT INTO sqlite_sequence VALUES (?, ?)", counters.items())
    # Earlier formats marked their regions in sidecars with no ID, so an empty one still owns them.
    connection.execute(
        """INSERT INTO gallery SELECT cropped, method, '{}', 0, models, '',
        random(), random(), random() FROM old_gallery"""
    )
    (_copy_format_1 if version == 1 else _copy_format_2)(connection)
    for table in tables:
        connection.execute(f"DROP TABLE old_{table}")


def _copy_format_1(connection: sqlite3.Connection) -> None:
    """Crops are compressed without loss."""
    connection.execute(
        "INSERT INTO people (name) SELECT DISTINCT name FROM old_photos WHERE name NOT NULL"
    )
    rows = connection.execute(
        """SELECT old_photos.id, people.id, digest, x, y, width, height, rows, cols, pixels
        FROM old_photos LEFT JOIN people USING (name)
        LEFT JOIN old_crops ON photo = old_photos.id"""
    )
    for photo, person, expected, x, y, width, height, *shape, data in rows:
        crop = Crop(x, y, width, height, None, data, crc=-1)  # One that is damaged stays so.
        with suppress(TypeError, ValueError, OverflowError):
            pixels = np.frombuffer(data, np.uint8).reshape(*shape, -1)
            face = Face(pixels[..., 0] if pixels.shape[2] == 1 else pixels, (x, y, width, height))
            if digest(face) == expected:
                crop = Crop.of(face, exact=True)
        _enroll(connection, PhotoRow(photo, 0, person, expected, None, None), crop)


def _copy_format_2(connection: sqlite3.Connection) -> None:
    for statement in (
        "INSERT INTO people SELECT *, NULL FROM old_people",
        "INSERT INTO contents SELECT id, digest, coalesce(min_face, 0), NULL FROM old_contents",
        "INSERT INTO files SELECT *, NULL, NULL, NULL FROM old_files",
        "INSERT INTO faces SELECT *, id, 1, NULL FROM old_faces WHERE content NOT NULL",
    ):
        connection.execute(statement)
    made_from = _copy_decisions(connection)
    rows = connection.execute(
        "SELECT face, quality, vector FROM old_embeddings WHERE vector NOT NULL"
    )
    embeddings = {face: Encoded(vector + bytes([round(127 * q)])) for face, q, vector in rows}
    for (version,) in connection.execute("SELECT version FROM old_collection").fetchall():
        cache.write_templates(connection, Entry(cache.EMBEDDINGS, version), embeddings)

    query = "SELECT photo, vector, crc FROM old_templates WHERE slot = ?"
    rows = connection.execute(query, (DEEP,))
    templates = {photo: vector for photo, vector, crc in rows if crc32(vector or b"", photo) == crc}
    by_file, by_face = _faces_by_file(connection), dict[int, Encoded]()
    rows = connection.execute(
        """SELECT id, person, digest, added, file, x, y, width, height, landmarks, image, crc
        FROM old_photos LEFT JOIN old_crops ON photo = id"""
    )
    for row in rows:
        photo, template = PhotoRow(row[0], 0, *row[1:5]), templates.get(row[0])
        namesakes = {face: embeddings.get(face) for face in by_file.get(photo.file or "", ())}
        linked = made_from.get(photo.id) or next(_same_faces(template, namesakes), 0)
        face = _enroll(connection, photo._replace(face=linked), Crop(*row[5:]))
        embeddings.pop(face, None)  # No other photo may take this face's crop.
        by_face |= {face: Encoded(template)} if template else {}
    query = "SELECT slot, version, sample FROM old_derived WHERE slot = ?"
    for entry in connection.execute(query, (DEEP,)).fetchall():
        cache.write_templates(connection, Entry(*entry), by_face)


def _copy_decisions(connection: sqlite3.Connection) -> dict[int, int]:
    """Returns, by photo, the face that it was enrolled from.

    A decision used to hold its file's digest and a box, and now has a face for that.
    """
    made_from: dict[int, int] = {}
    absent: dict[tuple[Any, ...], int] = {}
    latest = connection.execute("SELECT max(id) FROM old_faces").fetchone()[0]
    query = """SELECT old_decisions.*, scanned FROM old_decisions LEFT JOIN faces ON face = id
        ORDER BY scanned NOT NULL"""
    for face, verdict, person, photo, *where, place, scanned in connection.execute(
        query
    ).fetchall():
        if not scanned:
            if (key := tuple(where)) not in absent:
                content = files.content_of(connection, where[0])
                connection.execute("UPDATE contents SET place = ? WHERE id = ?", (place, content))
                absent[key] = faces.add(connection, content, Position(*where[1:]), None)
            face = absent[key]
        decisions.put(
            connection, [Decision(face, verdict, person, latest if verdict == "ignore" else None)]
        )
        if photo:
            made_from[photo] = face
    return made_from


def _enroll(connection: sqlite3.Connection, photo: PhotoRow, crop: Crop) -> int:
    """Store a photo, as its face if it names one. Returns the face."""
    twins = people.read_photos(connection, "digest = ?", photo.digest)
    if face := photo.face:
        faces.set_crop(connection, face, crop)
    else:
        face = (
            twins[0].face if twins and not crop.crc < 0 else faces.add(connection, None, None, crop)
        )
    people.put_photos(connection, [photo._replace(face=face)])
    return face


def _faces_by_file(connection: sqlite3.Connection) -> dict[str, list[int]]:
    """The scanned faces that nothing was said of, by their files' names."""
    by_file = defaultdict(list)
    query = """SELECT path, id FROM files JOIN faces USING (content)
        WHERE path NOT NULL AND scanned AND id NOT IN (SELECT face FROM decisions)"""
    for path, face in connection.execute(query):
        by_file[os.path.split(os.fsdecode(path))[1]].append(face)
    return by_file


def _same_faces(template: bytes | None, embeddings: dict[int, Encoded | None]) -> Iterator[int]:
    for face, embedding in embeddings.items():
        if template and embedding and len(template) == 4 * len(embedding.vector):
            scanned: Array = np.frombuffer(embedding.vector, np.int8)[:-1].astype(np.float32)
            if unit_length(scanned) @ np.frombuffer(template, "<f4")[:-1] >= SAME_PHOTO:
                yield face
