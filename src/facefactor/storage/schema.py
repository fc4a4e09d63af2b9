"""The tables of the current format. A change here needs a new number, a migration and a fixture.

Rows that describe a face or a person must go through `sql.py`, never a plain DELETE.
"""

import sqlite3

APPLICATION_ID = int.from_bytes(b"FcFt")
FORMAT = 3

TABLES = {
    "gallery": """cropped INTEGER NOT NULL, method TEXT NOT NULL, options TEXT NOT NULL,
        fallback INTEGER NOT NULL, models TEXT, id TEXT NOT NULL,
        photos_revision INTEGER NOT NULL, faces_revision INTEGER NOT NULL,
        decisions_revision INTEGER NOT NULL""",
    # What was seen. Copies of a file share one content, and so one set of faces.
    "files": """place BLOB NOT NULL UNIQUE, volume INTEGER NOT NULL, stamp TEXT NOT NULL,
        content INTEGER NOT NULL, path BLOB, sidecar_stamp TEXT, taken TEXT, stem INTEGER""",
    "contents": """id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE,
        searched INTEGER, place BLOB""",
    "faces": """id INTEGER PRIMARY KEY AUTOINCREMENT, content INTEGER,
        x INTEGER, y INTEGER, width INTEGER, height INTEGER, time REAL, start REAL, end REAL,
        crop INTEGER, scanned INTEGER, fingerprint BLOB""",
    "crops": """id INTEGER PRIMARY KEY, x INTEGER, y INTEGER, width INTEGER, height INTEGER,
        landmarks BLOB, image BLOB, crc INTEGER""",
    # What people said.
    "people": """id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, external_id TEXT UNIQUE,
        UNIQUE (name, external_id)""",
    "photos": """id INTEGER PRIMARY KEY AUTOINCREMENT, face INTEGER NOT NULL, person INTEGER,
        digest BLOB NOT NULL, added INTEGER, file TEXT, UNIQUE (digest, person)""",
    "decisions": "face INTEGER NOT NULL, verdict TEXT NOT NULL, person INTEGER, mark INTEGER",
    "exclusions": "pattern TEXT NOT NULL UNIQUE",
    # Names in other people's files.
    "sidecars": """path BLOB NOT NULL, person INTEGER NOT NULL, name TEXT NOT NULL,
        telltale INTEGER NOT NULL""",
    "imports": "face INTEGER NOT NULL, person INTEGER NOT NULL, name TEXT NOT NULL",
    "removed": "digest BLOB NOT NULL UNIQUE",
    # A cache. Templates are read all at once and details a few at a time, so they share no pages.
    "derived": "slot TEXT PRIMARY KEY, version TEXT NOT NULL, sample TEXT NOT NULL, model BLOB",
    "templates": "face INTEGER, slot TEXT, vector BLOB, checksum INTEGER",
    "details": "face INTEGER, slot TEXT, vector BLOB, checksum INTEGER",
}
INDEXES = (
    ("files", "content"),
    ("faces", "content"),
    ("photos", "person"),
    ("photos", "face"),
    ("decisions", "face"),
    ("templates", "face"),
    ("details", "face"),
)


def create(connection: sqlite3.Connection) -> None:
    """Make the tables that are missing, within the caller's transaction."""
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")
    for table, columns in TABLES.items():
        connection.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
    for table, column in INDEXES:
        connection.execute(f"CREATE INDEX {table}_by_{column} ON {table} ({column})")
