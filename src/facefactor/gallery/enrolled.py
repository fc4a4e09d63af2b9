"""Who was enrolled at one moment, as a method's `Roster`."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from facefactor.caching import cached_property
from facefactor.errors import GalleryError
from facefactor.gallery.recogniser import Recogniser
from facefactor.gallery.templates import Cache, ChangedError, as_stored
from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.linalg.threads import one_blas_thread
from facefactor.matching.embedding import Embedding
from facefactor.matching.method import Model, Roster, Sample, Templates
from facefactor.storage import cache, faces, people
from facefactor.storage.cache import Encoded, Entry
from facefactor.storage.database import Database
from facefactor.storage.people import PhotoRow

Encode = Callable[[Sequence[Face]], Templates]

MAX_BACKGROUND = 500
"""The most background photos that a method is shown."""
DETAILS_IN_MEMORY = 4096
"""So many photos' details are held, of those that were read last."""


class Enrolled:
    """One revision of the enrolled photos, for one method.

    Photos are numbered in the order of their hashes, and a model is fitted on the first few. That
    ignores the order of enrolment, and in a large gallery one more photo rarely changes it.
    """

    def __init__(self, store: Cache, recogniser: Recogniser, earlier: "Enrolled | None") -> None:
        self._cache, self._database, self._recogniser = store, store.database, recogniser
        with self._database.read() as connection:
            if not people.are_sound(connection):
                raise self._database.damaged()
            self.people = people.read_people(connection)
            """They are numbered in this order."""
            rows = people.read_photos(connection)
        self.numbers: dict[int | None, int] = {one.id: k for k, one in enumerate(self.people)}
        """By a person's ID."""
        rows.sort(key=lambda row: (row.digest, self.numbers.get(row.person, -1)))
        self.photos = [row for row in rows if row.person is not None]
        if {row.person for row in self.photos} != self.numbers.keys():
            raise self._database.damaged()
        named = {row.digest for row in self.photos}
        self._background = [row for row in rows if row.digest not in named][:MAX_BACKGROUND]
        self._tables: dict[Entry | int, Array] = {}
        """The vectors that the next revision can take over, by their entry or view's number."""
        self._unstored_details: dict[int, bytes] = {}
        self.roster = self._roster(earlier) if self.photos else None
        """None if nobody is enrolled."""

    @cached_property
    def faces(self) -> Array:
        """Each photo's face."""
        return np.array([row.face for row in self.photos], np.int64)

    def _roster(self, earlier: "Enrolled | None") -> Roster:
        method = self._recogniser.method
        model, sample = self._model()
        entry, encode = templates_entry(self._recogniser, sample), partial(method.encode, model)
        templates = self._templates(entry, encode, None if method.fitted else earlier)
        details = _Details(len(self.photos), partial(self._details, entry, encode))
        views = [self._view(k, view, earlier) for k, view in enumerate(method.embeddings)]
        owners = np.array([self.numbers[row.person] for row in self.photos], np.intp)
        return Roster(model, owners, templates, details, views)

    def _model(self) -> tuple[Model, str]:
        """The method's model, and the `Entry.sample` that says what it was fitted on."""
        method = self._recogniser.method
        first = self.photos[: method.sample_size]
        numbers: dict[int | None, int] = {}  # By first appearance, so that a rename refits nobody.
        owners = [numbers.setdefault(row.person, len(numbers)) for row in first]
        pairs = [(row.face, numbers.get(row.person, -1)) for row in first + self._background]
        entry = Entry(f"{self._recogniser.name} model", method.key, json.dumps(pairs))
        with self._database.read() as connection:
            model = cache.read_model(connection, entry)
        if model is None:
            shown, background = (
                self._faces([x.face for x in y]) for y in (first, self._background)
            )
            with one_blas_thread():
                model = method.fit(Sample(shown, np.array(owners, np.intp), background))
            self._cache.store(cache.write_model, entry, model)
        return model, entry.sample

    def _templates(self, entry: Entry, encode: Encode, earlier: "Enrolled | None") -> Array:
        """Every photo's vector: from the earlier revision, the cache, or else its crop."""
        held = earlier._vectors(entry) if earlier else {}
        if wanted := [row for row in self.photos if row not in held]:
            ids, encoder = np.array([row.face for row in wanted]), partial(self._encode, encode)
            read = self._cache.templates(entry, ids, encoder, not held, self._unstored_details)
            held |= zip(wanted, read.view("<f4"), strict=True)
        self._tables[entry] = np.array([held[row] for row in self.photos])
        return self._tables[entry]

    def _view(self, number: int, view: Embedding, earlier: "Enrolled | None") -> Array:
        """Every photo's vector in a view of the caller's. Without a key, none can be stored."""
        if view.key:
            entry = Entry(view.key, view.key)
            return self._templates(entry, lambda crops: Templates(view.templates(crops)), earlier)
        held = earlier._vectors(number) if earlier else {}
        vectors = [
            held[row] if row in held else view.templates(self._faces([row.face]))[0]
            for row in self.photos
        ]
        if len(set(map(len, vectors))) > 1:
            raise GalleryError("a view returned vectors of different sizes")
        self._tables[number] = np.array(vectors)
        return self._tables[number]

    def _vectors(self, key: Entry | int) -> dict[PhotoRow, Array]:
        return dict(zip(self.photos, self._tables.get(key, ()), strict=False))

    def _details(self, entry: Entry, encode: Encode, number: int) -> bytes:
        face = self.photos[number].face
        if unstored := self._unstored_details.get(face):
            return unstored
        with self._database.read() as connection:
            stored = cache.read_details(connection, entry, face)
        return stored or self._encode(encode, [face])[0].details

    def _encode(self, encode: Encode, ids: Sequence[int]) -> list[Encoded]:
        return as_stored(encode(self._faces(ids)))

    def _faces(self, ids: Sequence[int]) -> list[Face]:
        with self._database.read() as connection:
            crops = faces.read_crops(connection, ids)
        if not crops.keys() >= set(ids):
            raise ChangedError
        for face in (face for face in ids if not crops[face].is_intact()):
            owners = (self.people[self.numbers[x.person]] for x in self.photos if x.face == face)
            raise damaged_photo(self._database, next((x.name for x in owners), "the background"))
        return [crops[face].face() for face in ids]


class _Details(Mapping[int, bytes]):
    """Read when they are asked for. A cluster's worker gets them all."""

    def __init__(self, count: int, read: Callable[[int], bytes]) -> None:
        self._count, self._read = count, lru_cache(DETAILS_IN_MEMORY)(read)

    def __getitem__(self, photo: int) -> bytes:
        return self._read(int(photo))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._count))


def templates_entry(recogniser: Recogniser, sample: str = "[]") -> Entry:
    method = recogniser.method
    return Entry(f"{recogniser.name} templates", method.key, sample if method.fitted else "[]")


def damaged_photo(database: Database, whose: str) -> GalleryError:
    return database.error(
        f"a photo of {whose} is damaged; "
        "remove and enrol them again, or restore the gallery from a copy"
    )
