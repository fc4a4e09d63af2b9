"""Faces' templates: from the file's cache, or else made from their crops and then stored."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from facefactor.errors import GalleryError
from facefactor.linalg.arrays import Array, blocks
from facefactor.linalg.parallel import parallel_map
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.method import Templates
from facefactor.progress import Progress
from facefactor.storage import cache
from facefactor.storage.cache import Encoded, Entry
from facefactor.storage.database import CACHE_SECONDS, Database
from facefactor.storage.settings import read_revisions

Encoder = Callable[[Sequence[int]], Sequence[Encoded]]
"""Makes the templates of the faces with these IDs."""

BATCH = 8
"""So many faces are one thread's task."""
SAVE_EVERY = 2048
"""Templates are stored after so many faces, so that a kill loses few."""


class ChangedError(Exception):
    """A face was removed while it was being read, so the reader must start again."""


@dataclass(frozen=True)
class Cache:
    """The cache as it belongs to one revision of the enrolled photos, or of the scanned faces."""

    database: Database
    progress: Progress
    kind: Literal["photos", "faces"]
    revision: int

    def templates(
        self,
        entry: Entry,
        faces: Array,
        encode: Encoder,
        everyone: bool = False,
        unstored: dict[int, bytes] | None = None,
    ) -> Array:
        """A row of bytes for each of these faces. ``everyone`` says that no others have one.

        Details that could not be stored are put into ``unstored``.
        """
        with self.database.read() as connection:
            ids, rows = cache.read_templates(connection, entry, None if everyone else faces)
        if np.array_equal(ids, faces):
            return rows
        if len(missing := np.setdiff1d(faces, ids)):
            made = self._encode(
                entry, missing.tolist(), encode, {} if unstored is None else unstored
            )
            ids, rows = np.append(ids, missing), np.vstack([rows.reshape(-1, made.shape[1]), made])
        order = np.argsort(ids)
        return np.asarray(rows[order[np.searchsorted(ids, faces, sorter=order)]])

    def store(self, write: Callable[..., None], *values: object) -> bool:
        """Failing is harmless: a gallery that is read-only, full or busy just computes again."""
        try:
            with self.database.write(seconds=CACHE_SECONDS) as connection:
                # After a change, what we hold may include someone who has been removed.
                if is_current := self.is_current(connection):
                    write(connection, *values)
        except GalleryError:
            return False
        return is_current

    def is_current(self, connection: sqlite3.Connection) -> bool:
        return bool(getattr(read_revisions(connection), self.kind) == self.revision)

    def _encode(
        self, entry: Entry, faces: list[int], encode: Encoder, unstored: dict[int, bytes]
    ) -> Array:
        def work(_: None, batch: list[int]) -> dict[int, Encoded]:
            with one_blas_thread():  # A face must round the same alone as in a batch.
                return dict(zip(batch, encode(batch), strict=True))

        batches = [faces[part] for part in blocks(len(faces), 1, BATCH)]
        done = self.progress(parallel_map(work, batches, shared=None), "Preparing", len(batches))
        vectors, unsaved = [], dict[int, Encoded]()
        for number, made in enumerate(done, 1):
            vectors += [one.vector for one in made.values()]
            unsaved |= made
            if len(unsaved) >= SAVE_EVERY or number == len(batches):
                if not self.store(cache.write_templates, entry, unsaved):
                    unstored |= {face: one.details for face, one in unsaved.items()}
                unsaved = {}
        return np.frombuffer(b"".join(vectors), np.uint8).reshape(len(faces), -1)


def as_stored(made: Templates) -> list[Encoded]:
    """The bytes of each face's vector and details."""
    return [
        Encoded(vector.tobytes(), b"" if made.details is None else made.details[k].tobytes())
        for k, vector in enumerate(made.vectors.astype("<f4"))
    ]
