"""The gallery's SQLite file: its format, how it is opened, and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facefactor.errors import GalleryError

APPLICATION_ID = int.from_bytes(b"FcFt")
FORMAT = 1
WAIT_SECONDS = 600
"""How long to wait for another process to finish writing."""

SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
    """CREATE TABLE gallery (
        cropped INTEGER NOT NULL, method TEXT NOT NULL, models TEXT, revision INTEGER NOT NULL)""",
    """CREATE TABLE photos (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, digest BLOB NOT NULL,
        UNIQUE (digest, name))""",
    "CREATE INDEX photos_by_name ON photos (name)",
    """CREATE TABLE crops (
        photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE,
        x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
        rows INTEGER NOT NULL, cols INTEGER NOT NULL, pixels BLOB NOT NULL)""",
    """CREATE TABLE derived (
        key TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, model BLOB)""",
    # Templates are read all at once, and details a few at a time, so they do not share pages.
    *(
        f"""CREATE TABLE {table} (
        photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
        key TEXT NOT NULL REFERENCES derived ON DELETE CASCADE,
        vector BLOB NOT NULL, crc INTEGER NOT NULL,
        PRIMARY KEY (photo, key))"""
        for table in ("templates", "details")
    ),
)

# Builds of SQLite differ in their defaults, so nothing that matters is left to them.
PRAGMAS = (
    "PRAGMA trusted_schema = OFF",
    "PRAGMA cell_size_check = ON",
    "PRAGMA foreign_keys = ON",
    "PRAGMA secure_delete = ON",
    "PRAGMA journal_mode = DELETE",  # A write-ahead log would keep erased faces beside the file.
    "PRAGMA synchronous = EXTRA",
    "PRAGMA fullfsync = ON",
)

CAUSES = {
    sqlite3.SQLITE_NOTADB: "not a facefactor gallery",
    sqlite3.SQLITE_CORRUPT: "the gallery is damaged; restore it from a copy",
    sqlite3.SQLITE_READONLY: "the gallery or its folder is read-only",
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_BUSY: "another process is keeping the gallery busy",
}


class Database:
    """A connection that threads can share. The file is not made until something is written."""

    def __init__(self, path: Path | None, snapshot: bytes | None = None) -> None:
        self.path = path.absolute() if path else None
        self.label = str(path or "the gallery")
        self._snapshot = snapshot
        self._connection: sqlite3.Connection | None = None
        self._seen: object = None
        self._lock = threading.RLock()

    def exists(self) -> bool:
        """Whether a gallery is there. Raises `GalleryError` if something else is."""
        with self._guarded():
            if self.path:
                # SQLite would not notice that the file was deleted, or swapped for a copy.
                status = self.path.stat() if self.path.exists() else None
                if self._seen != (seen := status and (status.st_ino, status.st_ctime_ns)):
                    self.close()
                    self._connection, self._seen = None, seen
                if not status:
                    return False
            return self._holds_gallery(self._connect())

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        with self._guarded():
            yield self._connect()

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """A transaction: all of it happens, or none. The first one creates the gallery."""
        with self._guarded():
            if self.path and not self.exists():
                self.path.touch(0o600)
                self.path.chmod(0o600)
            connection = self._connect()
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if not connection.execute("PRAGMA application_id").fetchone()[0]:
                    for statement in SCHEMA:
                        connection.execute(statement)
                yield connection

    def compact(self) -> None:
        """Rewrite the file from its rows.

        ``secure_delete`` zeroes a deleted row, but not the copies of it that were left in the
        unused space of pages as their tree grew.
        """
        with self.read() as connection:
            connection.execute("VACUUM")

    def damaged(self) -> GalleryError:
        return GalleryError(f"{self.label}: {CAUSES[sqlite3.SQLITE_CORRUPT]}")

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            if self.path and not self.path.is_file():
                raise GalleryError(f"{self.label}: {CAUSES[sqlite3.SQLITE_NOTADB]}")
            connection = sqlite3.connect(
                f"{self.path.as_uri()}?mode=rw" if self.path else ":memory:",
                uri=True,
                timeout=WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                if self._snapshot:
                    connection.deserialize(self._snapshot)
                self._holds_gallery(connection)  # first, as a pragma may write to a foreign file
                for pragma in PRAGMAS:
                    connection.execute(pragma)
            except BaseException:
                connection.close()
                raise
            self._connection, self._snapshot = connection, None
        return self._connection

    def _holds_gallery(self, connection: sqlite3.Connection) -> bool:
        """False for an empty file, which is what a first enrolment leaves if it is killed."""
        with connection:
            connection.execute("BEGIN")  # so that nobody fills the file between these looks
            application = connection.execute("PRAGMA application_id").fetchone()[0]
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if not application and not (self.path and self.path.stat().st_size):
                return False
        if application != APPLICATION_ID:
            raise GalleryError(f"{self.label}: {CAUSES[sqlite3.SQLITE_NOTADB]}")
        if version > FORMAT:
            raise GalleryError(
                f"{self.label}: the gallery has format {version}, from a newer release; "
                "upgrade facefactor to open it"
            )
        return True

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """One thread at a time, and every failure as one line that names the file."""
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                cause = CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, error)
                raise GalleryError(f"{self.label}: {cause}") from error
            except UnicodeDecodeError as error:
                raise self.damaged() from error
            except OSError as error:
                raise GalleryError(f"{self.label}: {error.strerror}") from error
