"""Opening a gallery's SQLite file, and its transactions."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from facefactor.errors import GalleryError
from facefactor.linalg.threads import no_fork
from facefactor.storage import migrations, schema
from facefactor.text import printable

WAIT_SECONDS = 600
"""How long to wait for another process to finish writing."""
QUIET_SECONDS = 2
"""After this long, say what we are waiting for."""
POLL_SECONDS = 0.1
"""SQLite ignores Ctrl-C while it waits, so it is never left to wait for longer."""

# Builds of SQLite differ in their defaults, so nothing that matters is left to them.
PRAGMAS = (
    "PRAGMA trusted_schema = OFF",
    "PRAGMA cell_size_check = ON",
    "PRAGMA foreign_keys = OFF",  # With them, emptying a table would not zero all of it.
    "PRAGMA secure_delete = ON",
    "PRAGMA temp_store = MEMORY",  # No face may reach the system's temporary folder.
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
UNWRITABLE = (
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
)


class Database:
    """A gallery's file, or one in memory. The file is not made until something is written.

    Threads can share it. Each transaction on a file has a connection to itself, so readers go on
    while a writer works. Transactions do not nest.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path.absolute() if path else None
        self.label = str(path or "the gallery")
        self._idle: list[tuple[object, sqlite3.Connection]] = []
        """Connections to the file, each with the `_identity` that it was opened under."""
        self._memory: tuple[object, sqlite3.Connection] | None = None
        """The gallery if it has no file; or an upgraded copy of an old one that is read-only."""
        self._memory_lock = threading.RLock()
        if not path:
            self._memory = None, _in_memory()

    def exists(self) -> bool:
        """Whether a gallery is there. Raises `GalleryError` if something else is."""
        with self._guarded():
            if self.path and not self.path.exists():
                return False
            with self._transaction("BEGIN") as connection:
                return bool(self._format(connection))

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A transaction that sees one state of the gallery. Writers wait for it to end."""
        with self._guarded(), self._transaction("BEGIN") as connection:
            if not self._format(connection):
                raise self.missing()
            yield connection

    @contextmanager
    def write(self, patience: float | None = None) -> Iterator[sqlite3.Connection]:
        """A transaction: all of it happens, or none. The first one creates the gallery."""
        with self._guarded():
            if self.path and not self.exists():
                self.path.touch(0o600)
                self.path.chmod(0o600)
            with self._transaction("BEGIN IMMEDIATE", patience) as connection:
                if not self._format(connection):
                    schema.create(connection)
                yield connection

    def damaged(self) -> GalleryError:
        return GalleryError(f"{self.label}: {CAUSES[sqlite3.SQLITE_CORRUPT]}")

    def missing(self) -> GalleryError:
        return GalleryError(f"{self.label}: no such gallery; enrol someone to make it")

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[1].close()
        with self._memory_lock:
            if self._memory:
                self._memory[1].close()
            if self.path:
                self._memory = None

    @contextmanager
    def _transaction(
        self, begin: str, patience: float | None = None
    ) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection:
            try:
                self._insist(connection, begin, patience)
                self._insist(connection, "PRAGMA schema_version", patience)  # takes the read lock
                yield connection
                self._insist(connection, "COMMIT", patience)
            finally:
                connection.rollback()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        identity = self._identity()
        if not (self._memory and self._memory[0] == identity):
            self._memory = None
            if connection := self._reuse(identity) or self._open(identity):
                try:
                    yield connection
                finally:
                    self._idle.append((identity, connection))
                return
        with self._memory_lock:
            assert self._memory
            yield self._memory[1]

    def _identity(self) -> object:
        """SQLite would not notice a fork, nor that the file was deleted or swapped for a copy."""
        if not self.path:
            return None
        if not self.path.is_file():
            if not self.path.exists():
                raise self.missing()
            raise GalleryError(f"{self.label}: {CAUSES[sqlite3.SQLITE_NOTADB]}")
        status = self.path.stat()
        return os.getpid(), status.st_ino, status.st_ctime_ns

    def _reuse(self, identity: object) -> sqlite3.Connection | None:
        with suppress(IndexError):
            while (idle := self._idle.pop())[0] != identity:
                idle[1].close()
            return idle[1]
        return None

    def _open(self, identity: object) -> sqlite3.Connection | None:
        """A new connection to the file, or None if a copy in memory must stand in for it."""
        # A plain path, since SQLite refuses the URI of a Windows share.
        connection = _connect(str(self.path))
        try:
            with connection:
                connection.execute("BEGIN")
                self._insist(connection, "PRAGMA schema_version")
                version = self._format(connection)  # first, as a pragma may write to a foreign file
            for pragma in PRAGMAS:
                self._insist(connection, pragma)
            if version in (0, schema.FORMAT) or self._upgraded(connection):
                return connection
            self._memory = identity, self._upgraded_copy(connection)
        except BaseException:
            connection.close()
            raise
        connection.close()
        return None

    def _upgraded(self, connection: sqlite3.Connection) -> bool:
        """Migrate the file, unless it cannot be written."""
        try:
            with connection:
                self._insist(connection, "BEGIN IMMEDIATE")
                if self._format(connection) == 1:  # Another process may have got there first.
                    self._check_format_1(connection)
                    migrations.upgrade_format_1(connection)
                self._insist(connection, "COMMIT")
        except sqlite3.Error as error:
            if _code(error) in UNWRITABLE:
                return False
            raise
        with suppress(sqlite3.Error, MemoryError):  # This only gives the freed space back.
            connection.execute("VACUUM")
        return True

    def _upgraded_copy(self, connection: sqlite3.Connection) -> sqlite3.Connection:
        copy = _in_memory()
        with connection:
            connection.execute("BEGIN")
            self._check_format_1(connection)
            migrations.copy_format_1(connection, copy)
        copy.execute("PRAGMA query_only = ON")
        return copy

    def _check_format_1(self, connection: sqlite3.Connection) -> None:
        if not is_sound(connection, "photos"):
            raise self.damaged()

    def _format(self, connection: sqlite3.Connection) -> int:
        """0 for an empty file, which is what a first enrolment leaves if it is killed."""
        application = connection.execute("PRAGMA application_id").fetchone()[0]
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if not application and not (self.path and self.path.stat().st_size):
            return 0
        if application != schema.APPLICATION_ID or version < 1:
            raise GalleryError(f"{self.label}: {CAUSES[sqlite3.SQLITE_NOTADB]}")
        if version > schema.FORMAT:
            raise GalleryError(
                f"{self.label}: the gallery has format {version}, from a newer release; "
                "upgrade facefactor to open it"
            )
        return version

    def _insist(
        self, connection: sqlite3.Connection, statement: str, patience: float | None = None
    ) -> None:
        """Run a statement that needs a lock, waiting for whoever holds it."""
        start, told = time.monotonic(), False
        while True:
            try:
                connection.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - start
                if _code(error) != sqlite3.SQLITE_BUSY or waited > (patience or WAIT_SECONDS):
                    raise
            if waited > QUIET_SECONDS and not told:
                told = True
                logging.getLogger("facefactor").warning(
                    "%s: locked by another program; waiting for it", printable(self.label)
                )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Every failure as one line that names the file."""
        with no_fork():
            try:
                yield
            except sqlite3.Error as error:
                raise GalleryError(f"{self.label}: {CAUSES.get(_code(error), error)}") from error
            except UnicodeDecodeError as error:
                raise self.damaged() from error
            except OSError as error:
                raise GalleryError(f"{self.label}: {error.strerror}") from error


def is_sound(connection: sqlite3.Connection, table: str) -> bool:
    """Whether a table agrees with its indexes, which shows damage to any name or link in it."""
    with closing(connection.execute(f"PRAGMA integrity_check({table})")) as findings:
        return bool(findings.fetchone() == ("ok",))


def _connect(name: str) -> sqlite3.Connection:
    return sqlite3.connect(
        name, timeout=POLL_SECONDS, isolation_level=None, check_same_thread=False
    )


def _in_memory() -> sqlite3.Connection:
    connection = _connect(":memory:")
    for pragma in PRAGMAS:
        connection.execute(pragma)
    return connection


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
