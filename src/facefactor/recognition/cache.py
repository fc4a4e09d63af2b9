"""What a gallery derives from its photos. All of it can be lost, and is then made again."""

import io
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from zlib import crc32

import numpy as np

from facefactor.errors import GalleryError
from facefactor.linalg.arrays import Array
from facefactor.recognition import store
from facefactor.recognition.database import Database

UNWRITABLE = GalleryError, store.ChangedError
"""Failing to store is harmless: a read-only or full gallery just computes again."""


class Cache:
    """Models and templates for one revision of a gallery.

    An entry has a key, and a fingerprint of what it was fitted on, which is empty if it depends on
    nothing but its own photo. One that is stale or damaged reads as missing.
    """

    def __init__(self, database: Database, revision: int) -> None:
        self._database, self._revision = database, revision

    def read_model(self, key: str, fingerprint: str) -> dict[str, Array] | None:
        query = "SELECT model FROM derived WHERE key = ? AND fingerprint = ?"
        with self._database.read() as connection:
            row = connection.execute(query, (key, fingerprint)).fetchone()
        with suppress(Exception):  # none is stored, or it fails the archive's checksum
            return dict(np.load(io.BytesIO(row[0]), allow_pickle=False))
        return None

    def write_model(self, key: str, fingerprint: str, model: Mapping[str, Array]) -> None:
        file = io.BytesIO()
        np.savez(file, **model)  # type: ignore[arg-type]
        with suppress(*UNWRITABLE), self._entry(key, fingerprint) as connection:
            connection.execute("UPDATE derived SET model = ? WHERE key = ?", (file.getvalue(), key))

    def read_templates(self, key: str, fingerprint: str) -> Iterator[tuple[int, bytes]]:
        """Each stored template, with its photo's id."""
        query = """SELECT photo, vector, crc FROM templates
            WHERE key = (SELECT key FROM derived WHERE key = ? AND fingerprint = ?)"""
        with self._database.read() as connection:
            for photo, vector, crc in connection.execute(query, (key, fingerprint)):
                if _intact(photo, vector, crc):
                    yield photo, vector

    def read_details(self, key: str, fingerprint: str, photo: int) -> bytes | None:
        query = """SELECT vector, crc FROM details JOIN derived USING (key)
            WHERE photo = ? AND key = ? AND fingerprint = ?"""
        with self._database.read() as connection:
            row = connection.execute(query, (photo, key, fingerprint)).fetchone()
        return row[0] if row and _intact(photo, *row) else None

    def write_templates(
        self,
        key: str,
        fingerprint: str,
        templates: Mapping[int, bytes],
        details: Mapping[int, bytes],
    ) -> None:
        with suppress(*UNWRITABLE), self._entry(key, fingerprint) as connection:
            for table, vectors in ("templates", templates), ("details", details):
                rows = (
                    (photo, key, vector, crc32(vector, photo)) for photo, vector in vectors.items()
                )
                connection.executemany(f"REPLACE INTO {table} VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _entry(self, key: str, fingerprint: str) -> Iterator[sqlite3.Connection]:
        """Open an entry for writing, emptied if it was stale."""
        with self._database.write() as connection:
            settings = store.read_settings(connection)
            if settings is None or settings.revision != self._revision:
                raise store.ChangedError  # What we hold may include someone who has been removed.
            stale = "DELETE FROM derived WHERE key = ? AND fingerprint != ?"
            connection.execute(stale, (key, fingerprint))
            insert = "INSERT OR IGNORE INTO derived (key, fingerprint) VALUES (?, ?)"
            connection.execute(insert, (key, fingerprint))
            yield connection


def _intact(photo: int, vector: object, crc: object) -> bool:
    return isinstance(vector, bytes) and crc32(vector, photo) == crc
