"""The tables of the current format. A change here needs a new number, a migration and a fixture.

Rows that describe a face or a person must go through `erasure.py`, never a plain DELETE.
"""

import sqlite3

APPLICATION_ID = int.from_bytes(b"FcFt")
FORMAT = 2

TRUTH = (
    """CREATE TABLE gallery (
        cropped INTEGER NOT NULL, method TEXT NOT NULL, models TEXT, revision INTEGER NOT NULL)""",
    "CREATE TABLE people (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE)",
    """CREATE TABLE photos (
        id INTEGER PRIMARY KEY AUTOINCREMENT, person INTEGER, digest BLOB NOT NULL,
        added INTEGER, file TEXT, UNIQUE (digest, person))""",
    "CREATE INDEX photos_by_person ON photos (person)",
    """CREATE TABLE crops (
        photo INTEGER PRIMARY KEY, x INTEGER, y INTEGER, width INTEGER, height INTEGER,
        landmarks BLOB, image BLOB, crc INTEGER)""",
)
CACHE = (
    """CREATE TABLE derived (
        slot TEXT PRIMARY KEY, version TEXT NOT NULL, sample TEXT NOT NULL, model BLOB)""",
    # Templates are read all at once, and details a few at a time, so they do not share pages.
    "CREATE TABLE templates (photo INTEGER, slot TEXT, vector BLOB, crc INTEGER)",
    "CREATE INDEX templates_by_photo ON templates (photo)",
    "CREATE TABLE details (photo INTEGER, slot TEXT, vector BLOB, crc INTEGER)",
    "CREATE INDEX details_by_photo ON details (photo)",
)


def create(connection: sqlite3.Connection) -> None:
    """Make the empty tables, within the caller's transaction."""
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")
    for statement in (*TRUTH, *CACHE):
        connection.execute(statement)
