"""Opening a gallery's SQLite file, and its transactions."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

from facefactor.errors import GalleryError
from facefactor.linalg.threads import no_fork
from facefactor.storage import migrations, schema
from facefactor.storage.sql import is_sound
from facefactor.text import printable

WAIT_SECONDS = 600
"""How long to wait for another process to finish writing."""
QUIET_SECONDS = 2
"""After this long, say what we are waiting for."""
POLL_SECONDS = 0.1
"""SQLite ignores Ctrl-C while it waits, so it is never left to wait for longer."""
CACHE_SECONDS = 1
"""How long a reader waits to store what it has worked out."""
ZEROS = bytes(2**16)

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


class _Opened(NamedTuple):
    identity: object
    """What `Database._identity` was when the connection was made."""
    connection: sqlite3.Connection
    in_memory: bool = False


class Database:
    """A gallery's file, or one in memory. The file is not made until something is written.

    Threads can share it. Each transaction on a file has a connection to itself, so readers go on
    while a writer works. Transactions do not nest.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path.absolute() if path else None
        self.label = str(path or "the gallery")
        self._idle: list[_Opened] = []
        self._memory = None if path else _Opened(None, _in_memory(), in_memory=True)
        """The gallery if it has no file; or an upgraded copy of an old one that is read-only."""
        self._memory_lock = threading.RLock()

    def exists(self) -> bool:
        """Whether a gallery is there. Raises `GalleryError` if something else is."""
        with self._naming_errors():
            if self.path and not self.path.exists():
                return False
            with self._transaction("BEGIN") as (_, version):
                return version > 0

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A transaction that sees one state of the gallery. Writers wait for it to end."""
        with self._naming_errors(), self._transaction("BEGIN") as (connection, version):
            if not version:
                raise self.missing()
            yield connection

    @contextmanager
    def write(
        self, *, create: bool = False, seconds: float | None = None
    ) -> Iterator[sqlite3.Connection]:
        """A transaction: all of it happens, or none. It waits so many ``seconds`` for its turn."""
        with self._naming_errors():
            if create and self.path and not self.exists():
                self.path.touch(0o600)
                self.path.chmod(0o600)
            with self._transaction("BEGIN IMMEDIATE", seconds) as (connection, version):
                if not version:
                    if not create:
                        raise self.missing()
                    schema.create(connection)
                yield connection

    @contextmanager
    def erase(self) -> Iterator[sqlite3.Connection]:
        """As `write`, and then overwrite the journal, which holds a copy of all that was erased."""
        with ExitStack() as stack:
            journal = None
            with self.write() as connection:
                yield connection
                # SQLite deletes the journal as it commits. Windows cannot while we hold it open.
                if self.path and os.name == "posix":
                    with suppress(OSError):
                        name = f"{self.path.resolve()}-journal"
                        journal = stack.enter_context(Path(name).open("r+b", buffering=0))
            if journal:
                with suppress(OSError):
                    for _ in range(0, os.fstat(journal.fileno()).st_size, len(ZEROS)):
                        journal.write(ZEROS)
                    os.fsync(journal.fileno())

    def error(self, cause: object) -> GalleryError:
        return GalleryError(f"{self.label}: {cause}")

    def damaged(self) -> GalleryError:
        return self.error(CAUSES[sqlite3.SQLITE_CORRUPT])

    def missing(self) -> GalleryError:
        return self.error("no such gallery; enrol someone to make it")

    def close(self) -> None:
        with suppress(IndexError):  # Another thread may take the last one between test and pop.
            while True:
                self._idle.pop().connection.close()
        with self._memory_lock:
            if self._memory:
                self._memory.connection.close()
            if self.path:
                self._memory = None

    @contextmanager
    def _transaction(
        self, begin: str, seconds: float | None = None
    ) -> Iterator[tuple[sqlite3.Connection, int]]:
        """Yields the connection, and the file's format."""
        with self._connection() as connection:
            try:
                self._run_when_free(connection, begin, seconds)
                yield connection, self._format(connection)
                self._run_when_free(connection, "COMMIT", seconds)
            finally:
                connection.rollback()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        identity, opened = self._identity(), self._memory
        if not (opened and opened.identity == identity):
            opened = self._reuse(identity) or self._open(identity)
        if opened.in_memory:
            with self._memory_lock:
                yield opened.connection
        else:
            try:
                yield opened.connection
            finally:
                self._idle.append(opened)

    def _identity(self) -> object:
        """SQLite would not notice a fork, nor that the file was deleted or swapped for a copy."""
        if not self.path:
            return None
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            raise self.missing() from None
        if not S_ISREG(status.st_mode):
            raise self.error(CAUSES[sqlite3.SQLITE_NOTADB])
        return os.getpid(), status.st_ino, status.st_ctime_ns

    def _reuse(self, identity: object) -> _Opened | None:
        with suppress(IndexError):
            while (idle := self._idle.pop()).identity != identity:
                idle.connection.close()
            return idle
        return None

    def _open(self, identity: object) -> _Opened:
        """Connect to the file, or to an upgraded copy if it is old and cannot be written."""
        self._memory = None
        connection = _connect(str(self.path))  # SQLite refuses the URI of a Windows share.
        with ExitStack() as cleanup:
            cleanup.callback(connection.close)
            with connection:  # This comes first, since a pragma may write to a foreign file.
                connection.execute("BEGIN")
                version = self._format(connection)
            for pragma in PRAGMAS:
                self._run_when_free(connection, pragma)
            if version in (0, schema.FORMAT) or self._upgrade(connection):
                cleanup.pop_all()
                return _Opened(identity, connection)
            self._memory = copy = _Opened(identity, self._upgraded_copy(connection), in_memory=True)
            return copy

    def _upgrade(self, connection: sqlite3.Connection) -> bool:
        """Migrate the file. Returns False if it cannot be written."""
        try:
            with connection:
                self._run_when_free(connection, "BEGIN IMMEDIATE")
                # Another process may have got there first.
                if (version := self._format(connection)) < schema.FORMAT:
                    if not is_sound(connection, "photos"):
                        raise self.damaged()
                    migrations.upgrade(connection, version)
                self._run_when_free(connection, "COMMIT")
        except sqlite3.Error as error:
            if _code(error) in UNWRITABLE:
                return False
            raise
        if version == 1:  # Its crops were not compressed, so most of the file is now free.
            with suppress(sqlite3.Error, MemoryError):
                connection.execute("VACUUM")
        return True

    def _upgraded_copy(self, connection: sqlite3.Connection) -> sqlite3.Connection:
        """Table by table, since a copy of the pages would keep any read-only mark in them."""
        copy = _in_memory()
        with connection, copy:
            connection.execute("BEGIN")
            copy.execute("BEGIN")
            copy.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            copy.execute(f"PRAGMA user_version = {self._format(connection)}")
            query = "SELECT name, sql FROM sqlite_master WHERE type = 'table' ORDER BY name = ?"
            for table, statement in connection.execute(query, ("sqlite_sequence",)).fetchall():
                copy.execute(f"DELETE FROM {table}" if table == "sqlite_sequence" else statement)
                rows = connection.execute(f'SELECT * FROM "{table}"')
                marks = ", ".join("?" * len(rows.description))
                copy.executemany(f'INSERT INTO "{table}" VALUES ({marks})', rows)
            if not is_sound(connection, "photos"):
                raise self.damaged()
        self._upgrade(copy)
        copy.execute("PRAGMA query_only = ON")
        return copy

    def _format(self, connection: sqlite3.Connection) -> int:
        """0 for an empty file, which is what a first enrolment leaves if it is killed."""
        # A transaction's first read is what takes its lock.
        application = self._run_when_free(connection, "PRAGMA application_id")[0][0]
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if not application and not (self.path and self.path.stat().st_size):
            return 0
        if application != schema.APPLICATION_ID or version < 1:
            raise self.error(CAUSES[sqlite3.SQLITE_NOTADB])
        if version > schema.FORMAT:
            raise self.error(
                f"the gallery has format {version}, from a newer release; "
                "upgrade facefactor to open it"
            )
        return version

    def _run_when_free(
        self, connection: sqlite3.Connection, statement: str, seconds: float | None = None
    ) -> list[Any]:
        """Run a statement that needs a lock, waiting for whoever holds it."""
        start, told = time.monotonic(), False
        while True:
            try:
                return connection.execute(statement).fetchall()
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - start
                if _code(error) != sqlite3.SQLITE_BUSY or waited > (seconds or WAIT_SECONDS):
                    raise
            if waited > QUIET_SECONDS and not told:
                told = True
                logging.getLogger("facefactor").warning(
                    "%s: locked by another program; waiting for it", printable(self.label)
                )

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        """Turn every failure into one line that names the file."""
        with no_fork():
            try:
                yield
            except sqlite3.Error as error:
                raise self.error(CAUSES.get(_code(error), error)) from error
            except UnicodeDecodeError as error:
                raise self.damaged() from error
            except OSError as error:
                raise self.error(error.strerror) from error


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
