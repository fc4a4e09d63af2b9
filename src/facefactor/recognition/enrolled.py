"""What a method sees of a gallery: who is in it, their faces, and a place to keep its work."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from facefactor.images.face import Face
from facefactor.linalg.arrays import Array, blocks
from facefactor.linalg.parallel import parallel_map
from facefactor.recognition import store
from facefactor.recognition.cache import Cache
from facefactor.recognition.database import Database

T = TypeVar("T")
Model = dict[str, Array]

SAMPLE = 200
"""Models are fitted on at most this many photos: those with the smallest hashes. That choice
ignores the order of enrolment, and in a large gallery one more photo rarely changes it."""
BACKGROUND = 500
"""The most background photos that a method is shown, chosen in the same way."""
BATCH = 64
SAVE_EVERY = 2048


class Progress(Protocol):
    def __call__(self, items: Iterable[T], label: str, total: int | None) -> Iterable[T]:
        """Yield the items, and show how far along they are."""


def silent(items: Iterable[T], label: str, total: int | None) -> Iterable[T]:
    return items


class Enrolled:
    """One revision of a gallery. Photos are numbered in the order of their hashes."""

    def __init__(self, database: Database, revision: int, progress: Progress) -> None:
        store.check_names(database)
        with database.read() as connection:
            photos = store.list_photos(connection)
        self._database, self._cache, self._progress = database, Cache(database, revision), progress
        self._photos = [photo for photo in photos if photo[1] is not None]
        self._background = [photo for photo in photos if photo[1] is None]
        if self._background:
            known = {digest for _, _, digest in self._photos}
            self._background = [p for p in self._background if p[2] not in known][:BACKGROUND]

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

    def templates(
        self,
        key: str,
        encode: Callable[[list[Face]], Array | tuple[Array, Array]],
        *,
        fitted: bool = True,
    ) -> Array:
        """One stored float32 vector per photo. ``encode`` makes those that are missing or stale.

        It may return a pair, whose second array has a row of `details` for each face.
        ``fitted=False`` says that a vector depends on its photo and ``key`` alone, not on a
        `model`, so that it outlives every change to the gallery and to this package.
        """
        fingerprint = self._fingerprint if fitted else ""
        vectors = self._cache.read_templates(key, fingerprint)
        missing = [number for number, photo in enumerate(self._photos) if photo[0] not in vectors]
        batches = [missing[part] for part in blocks(len(missing), 1, BATCH)]
        encoded = parallel_map(lambda f, batch: f(self.faces(batch)), batches, shared=encode)
        templates: dict[int, bytes] = {}
        details: dict[int, bytes] = {}
        for done, made in enumerate(self._progress(encoded, "Preparing", len(batches))):
            ids = [self._photos[number][0] for number in batches[done]]
            if isinstance(made, tuple):
                details.update(zip(ids, (row.tobytes() for row in made[1]), strict=True))
                made = made[0]
            templates.update(zip(ids, (row.tobytes() for row in made.astype("<f4")), strict=True))
            if len(templates) >= SAVE_EVERY or done == len(batches) - 1:
                self._cache.write_templates(key, fingerprint, templates, details)
                vectors |= templates
                templates, details = {}, {}
        joined = b"".join([vectors[photo[0]] for photo in self._photos])
        self.template_bytes += len(joined) // len(self)
        return np.frombuffer(joined, "<f4").reshape(len(self), -1)

    def details(self, key: str, photo: int) -> bytes | None:
        """The bulkier row that was stored with a photo's fitted template, if it is there."""
        return self._cache.read_details(key, self._fingerprint, self._photos[photo][0])

    @cached_property
    def _fingerprint(self) -> str:
        """A hash of everything that a model may depend on."""
        fingerprint = hashlib.sha256(_code())
        for _, name, digest in self._photos[:SAMPLE] + self._background:
            fingerprint.update(digest + repr(name).encode())
        return fingerprint.hexdigest()


@cache
def _code() -> bytes:
    """The source of the methods, so that no release can misread another release's models."""
    package = Path(__file__).parents[1]
    layers = "linalg", "images", "recognition"
    files = sorted(file for layer in layers for file in (package / layer).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
