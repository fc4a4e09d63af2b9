"""What a method sees of a gallery: who is in it, their faces, and a place to keep its work."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array, blocks
from facefactor.linalg.parallel import one_blas_thread, parallel_map
from facefactor.progress import Progress
from facefactor.recognition import store
from facefactor.recognition.cache import Cache
from facefactor.recognition.database import Database

Model = dict[str, Array]
Encoder = Callable[[list[Face]], Array | tuple[Array, Array]]

SAMPLE = 200
"""Models are fitted on at most this many photos: those with the smallest hashes. That choice
ignores the order of enrolment, and in a large gallery one more photo rarely changes it."""
BACKGROUND = 500
"""The most background photos that a method is shown, chosen in the same way."""
BATCH = 64
SAVE_EVERY = 2048


class Enrolled:
    """One revision of a gallery. Photos are numbered in the order of their hashes."""

    def __init__(self, database: Database, revision: int, progress: Progress) -> None:
        store.check_names(database)
        with database.read() as connection:
            photos = store.list_photos(connection)
        self._database, self._cache, self._progress = database, Cache(database, revision), progress
        self._photos, self._background = _split(photos)
        self._fingerprint = _fingerprint(self._photos, self._background)

        self.revision = revision
        self.names = sorted({name for _, name, _ in photos if name is not None})
        """The people, who are numbered in this order."""
        numbers: dict[str | None, int] = {name: i for i, name in enumerate(self.names)}
        self.people = np.array([numbers[name] for _, name, _ in self._photos], np.intp)
        """(photos,): whose each photo is."""
        self.sample = range(min(SAMPLE, len(self._photos)))
        """The photos that a model may be fitted on."""
        self.template_bytes = 0
        """How much the templates asked for so far take per photo."""

    def __len__(self) -> int:
        return len(self._photos)

    def faces(self, photos: Iterable[int]) -> list[Face]:
        """Read these photos' crops."""
        return store.read_faces(self._database, [self._photos[photo] for photo in photos])

    def background(self) -> list[Face]:
        """Read the photos of other people."""
        return store.read_faces(self._database, self._background)

    def model(self, key: str, fit: Callable[[], Model]) -> Model:
        """The stored model called ``key``, fitted anew if it is stale.

        ``fit`` may look at the `sample`, at which of its photos show the same person, and at the
        `background`. It may not look at anything else, such as the size of the gallery.
        """
        model = self._cache.read_model(key, self._fingerprint)
        if model is None:
            model = fit()
            self._cache.write_model(key, self._fingerprint, model)
        return model

    def templates(self, key: str, encode: Encoder, *, fitted: bool = True) -> Array:
        """One stored float32 vector per photo. ``encode`` makes those that are missing or stale.

        It may return a pair, whose second array has a row of `details` for each face.
        ``fitted=False`` says that a vector depends on its photo and ``key`` alone, not on a
        `model`, so that it outlives every change to the gallery and to this package.
        """
        fingerprint = self._fingerprint if fitted else ""
        missing = {photo[0]: number for number, photo in enumerate(self._photos)}
        stored = self._cache.read_templates(key, fingerprint)
        table, width = memoryview(b""), 0
        for photo, vector in chain(stored, self._encoded(key, fingerprint, encode, missing)):
            if not width:
                width = len(vector)
                table = np.empty(len(self) * width, np.uint8).data
            if (number := missing.pop(photo, None)) is not None:
                table[number * width : (number + 1) * width] = vector
        self.template_bytes += width
        return np.frombuffer(table, "<f4").reshape(len(self), -1)

    def details(self, key: str, photo: int) -> bytes | None:
        """The bulkier row that was stored with a photo's fitted template, if it is there."""
        return self._cache.read_details(key, self._fingerprint, self._photos[photo][0])

    def _encoded(
        self, key: str, fingerprint: str, encode: Encoder, missing: dict[int, int]
    ) -> Iterator[tuple[int, bytes]]:
        """Make and store the templates that are still ``missing`` when the first is asked for."""
        ids, numbers = list(missing), list(missing.values())
        parts = blocks(len(ids), 1, BATCH)

        def encode_part(encode: Encoder, part: slice) -> Array | tuple[Array, Array]:
            with one_blas_thread():  # so that a photo rounds the same alone as in a batch
                return encode(self.faces(numbers[part]))

        encoded = parallel_map(encode_part, parts, shared=encode)
        templates: dict[int, bytes] = {}
        details: dict[int, bytes] = {}
        for made, part in zip(self._progress(encoded, "Preparing", len(parts)), parts, strict=True):
            if isinstance(made, tuple):
                details.update(zip(ids[part], (row.tobytes() for row in made[1]), strict=True))
                made = made[0]
            templates.update(zip(ids[part], (r.tobytes() for r in made.astype("<f4")), strict=True))
            if len(templates) >= SAVE_EVERY or part.stop == len(ids):
                self._cache.write_templates(key, fingerprint, templates, details)
                yield from templates.items()
                templates, details = {}, {}


def erase_stale_models(connection: sqlite3.Connection) -> None:
    """Delete all that was fitted on other photos than today's sample.

    A subspace and the other faces are enough to rebuild a face that helped to fit it.
    """
    current = _fingerprint(*_split(store.list_photos(connection)))
    connection.execute("DELETE FROM derived WHERE fingerprint NOT IN ('', ?)", (current,))


def _split(photos: list[store.Photo]) -> tuple[list[store.Photo], list[store.Photo]]:
    """The people's photos, and the background photos that a method is shown."""
    named = [photo for photo in photos if photo[1] is not None]
    known = {digest for _, _, digest in named} if len(named) < len(photos) else set()
    return named, [p for p in photos if p[1] is None and p[2] not in known][:BACKGROUND]


def _fingerprint(named: list[store.Photo], background: list[store.Photo]) -> str:
    """A hash of everything that a model may depend on."""
    fingerprint = hashlib.sha256(_code())
    for _, name, digest in named[:SAMPLE] + background:
        fingerprint.update(digest + repr(name).encode())
    return fingerprint.hexdigest()


@cache
def _code() -> bytes:
    """The source of the methods, so that no release can misread another release's models."""
    package = Path(__file__).parents[1]
    layers = "linalg", "images", "recognition"
    files = sorted(file for layer in layers for file in (package / layer).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
