"""One state of a gallery as a method's `Roster`, read from the cache or made from the crops."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from facefactor.errors import GalleryError
from facefactor.gallery.recogniser import Recogniser
from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.linalg.parallel import parallel_map
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.embedding import Embedding
from facefactor.matching.method import Model, Roster, Sample, Templates
from facefactor.progress import Progress
from facefactor.storage import cache, photos
from facefactor.storage.cache import Entry
from facefactor.storage.crops import Crop
from facefactor.storage.database import Database
from facefactor.storage.photos import Row
from facefactor.storage.settings import read_settings

Encoder = Callable[[Sequence[Face]], Templates]
Rows = dict[int, bytes]
"""By a photo's ID."""

BACKGROUND = 500
"""The most background photos that a method is shown."""
BATCH = 8
SAVE_EVERY = 2048
KEPT = 4096
"""So many photos' details stay in memory."""
CACHE_PATIENCE = 1
"""The seconds for which a reader waits to store what it has worked out."""


class ChangedError(Exception):
    """A photo was removed while it was being read, so the reader must start again."""


class Revision:
    """Who was enrolled at one moment.

    Photos are numbered in the order of their hashes, and a model is fitted on the first few. That
    ignores the order of enrolment, and in a large gallery one more photo rarely changes it.
    """

    def __init__(self, database: Database, progress: Progress) -> None:
        self._database, self._progress = database, progress
        with database.read() as connection:
            settings = read_settings(connection)
            if settings is None or not photos.are_sound(connection):
                raise database.damaged()
            rows = photos.list_photos(connection)
        self.settings = settings
        self.photos = [row for row in rows if row.name is not None]
        known = {row.digest for row in self.photos} if len(self.photos) < len(rows) else set()
        self._background = [r for r in rows if r.name is None and r.digest not in known][
            :BACKGROUND
        ]
        self.names = sorted({row.name for row in rows if row.name is not None})
        """The people, who are numbered in this order."""
        numbers: dict[str | None, int] = {name: i for i, name in enumerate(self.names)}
        self._people = np.array([numbers[row.name] for row in self.photos], np.intp)
        self.unkeyed: dict[tuple[int, bytes], Array] = {}
        """The vectors of views that have no key to be stored under, by view and digest."""

    def roster(self, recogniser: Recogniser, earlier: "Revision | None" = None) -> Roster:
        """What the method needs to rank these people, of whom there must be some."""
        method = recogniser.method
        model, sample = self._model(recogniser)
        entry = templates_entry(recogniser, sample)
        encode = partial(method.encode, model)
        templates, unsaved = self._templates(entry, encode)
        details = _Details(len(self.photos), partial(self._details, entry, encode, unsaved))
        remembered = earlier.unkeyed if earlier else {}
        views = [self._view(k, view, remembered) for k, view in enumerate(method.embeddings)]
        return Roster(model, self._people, templates, details, views)

    def _model(self, recogniser: Recogniser) -> tuple[Model, str]:
        method = recogniser.method
        first = self.photos[: method.sample_size]
        numbers: dict[str | None, int] = {}  # by first appearance, so that a new name refits nobody
        people = [numbers.setdefault(row.name, len(numbers)) for row in first]
        pairs = zip(first + self._background, people + [-1] * len(self._background), strict=True)
        sample = json.dumps([(row.id, person) for row, person in pairs])
        entry = Entry(f"{recogniser.name} model", method.key, sample)
        with self._database.read() as connection:
            model = cache.read_model(connection, entry)
        if model is None:
            faces, background = self._faces(first), self._faces(self._background)
            with one_blas_thread():
                model = method.fit(Sample(faces, np.array(people, np.intp), background))
            if faces or background:
                self._store(cache.write_model, entry, model)
        return model, sample

    def _templates(self, entry: Entry, encode: Encoder) -> tuple[Array, Rows]:
        """Every photo's template, and any details that there was no way to store."""
        with self._database.read() as connection:
            vectors = cache.read_templates(connection, entry)
        missing = [row for row in self.photos if row.id not in vectors]
        parts = [missing[start : start + BATCH] for start in range(0, len(missing), BATCH)]
        encoded = parallel_map(self._encode, parts, shared=encode)
        fresh: Rows = {}
        details: Rows = {}
        unsaved: Rows = {}
        for number, made in enumerate(self._progress(encoded, "Preparing", len(parts)), 1):
            fresh |= made[0]
            details |= made[1]
            if len(fresh) >= SAVE_EVERY or number == len(parts):
                if not self._store(cache.write_templates, entry, fresh, details):
                    unsaved |= details
                vectors |= fresh
                fresh, details = {}, {}
        table = b"".join([vectors[row.id] for row in self.photos])
        return np.frombuffer(table, "<f4").reshape(len(self.photos), -1), unsaved

    def _details(self, entry: Entry, encode: Encoder, unsaved: Rows, number: int) -> bytes:
        row = self.photos[number]
        with self._database.read() as connection:
            stored = unsaved.get(row.id) or cache.read_details(connection, entry, row.id)
        return stored or self._encode(encode, [row])[1].get(row.id, b"")

    def _view(
        self, number: int, view: Embedding, remembered: Mapping[tuple[int, bytes], Array]
    ) -> Array:
        if view.key:
            entry = Entry(view.key, view.key)
            return self._templates(entry, lambda faces: Templates(view.templates(faces)))[0]
        for row in self.photos:
            key = number, row.digest
            vector = remembered.get(key)
            self.unkeyed[key] = view.templates(self._faces([row]))[0] if vector is None else vector
        vectors = [self.unkeyed[number, row.digest] for row in self.photos]
        if len(set(map(len, vectors))) > 1:
            raise GalleryError("a view returned vectors of different sizes")
        return np.array(vectors)

    def _encode(self, encode: Encoder, rows: Sequence[Row]) -> tuple[Rows, Rows]:
        faces = self._faces(rows)
        with one_blas_thread():  # so that a photo rounds the same alone as in a batch
            return as_rows([row.id for row in rows], encode(faces))

    def _faces(self, rows: Sequence[Row]) -> list[Face]:
        if not rows:
            return []
        with self._database.read() as connection:
            crops = photos.read_crops(connection, [row.id for row in rows])
        if None in crops:
            raise ChangedError
        return [
            checked(crop, row.name, self._database)
            for crop, row in zip(crops, rows, strict=True)
            if crop
        ]

    def _store(self, write: Callable[..., None], *values: object) -> bool:
        """Failing is harmless: a gallery that is read-only, full or busy just computes again."""
        try:
            with self._database.write(CACHE_PATIENCE) as connection:
                self._refuse_if_changed(connection)
                write(connection, *values)
        except (GalleryError, ChangedError):
            return False
        return True

    def _refuse_if_changed(self, connection: sqlite3.Connection) -> None:
        """What we hold may include someone who has been removed since."""
        if read_settings(connection) != self.settings:
            raise ChangedError


class _Details(Mapping[int, bytes]):
    """Read when they are asked for. A cluster's worker gets them all."""

    def __init__(self, count: int, read: Callable[[int], bytes]) -> None:
        self._count, self._read = count, lru_cache(KEPT)(read)

    def __getitem__(self, photo: int) -> bytes:
        return self._read(int(photo))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._count))


def templates_entry(recogniser: Recogniser, sample: str = "[]") -> Entry:
    method = recogniser.method
    return Entry(f"{recogniser.name} templates", method.key, sample if method.fitted else "[]")


def as_rows(ids: Sequence[int], made: Templates) -> tuple[Rows, Rows]:
    """The bytes of each photo's template, and of its details."""
    vectors = zip(ids, made.vectors.astype("<f4"), strict=True)
    details = () if made.details is None else zip(ids, made.details, strict=True)
    return {k: row.tobytes() for k, row in vectors}, {k: row.tobytes() for k, row in details}


def checked(crop: Crop, name: str | None, database: Database) -> Face:
    if not crop.is_intact():
        raise GalleryError(
            f"{database.label}: a photo of {name or 'the background'} is damaged; "
            "remove and enrol them again, or restore the gallery from a copy"
        )
    return crop.face()
