"""The gallery: enrol people, identify faces, and remove people for good."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace as changed
from itertools import groupby, islice
from pathlib import Path
from typing import Self

from facefactor.errors import FaceFactorError, GalleryError, ImageError, NotEnrolledError
from facefactor.images.detection import main_face
from facefactor.images.face import Face
from facefactor.images.folders import image_files, named_files
from facefactor.images.reading import Source
from facefactor.linalg.parallel import parallel_map
from facefactor.progress import Progress, silent
from facefactor.recognition import enrolment, methods, store
from facefactor.recognition.database import Database
from facefactor.recognition.defaults import FALSE_ACCEPT_RATE, METHOD, TOP
from facefactor.recognition.enrolled import erase_stale_models
from facefactor.recognition.identification import Identifier, Question, path_of, uploaded
from facefactor.recognition.results import Enrolment, Identification, Person
from facefactor.text import printable

Location = str | os.PathLike[str]

PEOPLE_PER_COMMIT = 64
CROPS_PER_TASK = {"2dfa": 128, "multiview": 8, "deep": 8}
"""Enough to be worth a thread's while, and few enough that a small folder fills every core."""


class Gallery:
    """Enrolled people, in one SQLite file, or in memory if there is no ``path``.

    The first enrolment creates the file and fixes these two:

    - ``cropped``: every picture is already cropped to a face, so none is searched for;
    - ``method``: "multiview" (the default), "2dfa" (the paper's) or "deep".

    ``models`` is the folder of weights for "deep". ``views`` are functions from a `Face` to a
    vector, which join the method's own views. ``progress`` is shown each long loop.
    """

    def __init__(
        self,
        path: Location | None = None,
        *,
        cropped: bool | None = None,
        method: str | None = None,
        models: Location | None = None,
        views: Sequence[methods.View] = (),
        progress: Progress = silent,
    ) -> None:
        self._cropped, self._method = cropped, method and methods.known(method)
        self._models = None if models is None else str(Path(models).absolute())
        self._views, self._progress = views, progress
        self._database = Database(None if path is None else Path(path))
        self._identifier = Identifier(self._database, self._models, views, progress)
        try:
            self._settings()
        except GalleryError:
            self.close()
            raise

    @property
    def cropped(self) -> bool:
        return self._settings().cropped

    @property
    def method(self) -> str:
        return self._settings().method

    @property
    def template_bytes(self) -> int:
        """How much the method stores per photo, besides the crop."""
        return self._identifier.current()[0].template_bytes

    def enroll(self, name: str, *photos: Source, replace: bool = False) -> list[Enrolment]:
        """Add photos of a person, or with ``replace`` swap theirs for these.

        If any photo cannot be used, this raises and nothing changes.
        """
        if not photos:
            raise TypeError("Expected at least one photo.")
        prepared = list(self._prepare([(enrolment.normal_name(name), photo) for photo in photos]))
        for photo in prepared:
            if isinstance(photo.crop, FaceFactorError):
                raise photo.crop
        return self._save(prepared, replace)

    def enroll_many(
        self, photos: Location | Iterable[tuple[str, Source]], *, replace: bool = False
    ) -> list[Enrolment]:
        """Enrol (name, photo) pairs, or a folder of ``Name.jpg`` and ``Name/any.jpg``.

        A bad photo gets an error as its result, and the rest go on. Results are in the given order.
        """
        pairs = named_files(photos) if isinstance(photos, str | os.PathLike) else photos
        named = [(enrolment.normal_name(name), photo) for name, photo in pairs]
        order = sorted(range(len(named)), key=lambda i: named[i][0])
        results = self._save(self._prepare([named[i] for i in order]), replace)
        return [result for _, result in sorted(zip(order, results, strict=True))]

    def add_background(self, photos: Location | Iterable[Source]) -> list[Enrolment]:
        """Keep photos of people who will not be enrolled, to learn from and to calibrate on."""
        return self._save(self._prepare([(None, photo) for photo in _listed(photos)]), False)

    def prepare(self) -> None:
        """Bring the stored models and templates up to date now, not at the next `identify`."""
        self._identifier.current()

    def identify(
        self, photo: Source, *, top: int = TOP, false_accept_rate: float = FALSE_ACCEPT_RATE
    ) -> list[Identification]:
        """One answer per face, largest first, or the single answer ``no_face``.

        ``false_accept_rate`` is the share of strangers that may be taken for someone enrolled.
        """
        [answers] = self._identifier.identify([photo], Question(top, false_accept_rate))
        if answers[0].status == "error":
            raise ImageError(answers[0].message)
        return answers

    def identify_many(
        self,
        photos: Location | Iterable[Source],
        *,
        top: int = TOP,
        false_accept_rate: float = FALSE_ACCEPT_RATE,
        scheduler: str | None = None,
    ) -> Iterator[list[Identification]]:
        """Yield what `identify` gives for each photo, in order, with ``error`` for a bad one.

        The work runs on every core, or on the Dask cluster at the address ``scheduler``.
        """
        question = Question(top, false_accept_rate)
        self.prepare()
        remaining = map(uploaded, _listed(photos)) if scheduler else iter(_listed(photos))
        settings = self._settings()
        size = CROPS_PER_TASK[settings.method] if settings.cropped else 1
        tasks = iter(lambda: list(islice(remaining, size)), [])
        done = parallel_map(question.ask, tasks, shared=self._identifier, scheduler=scheduler)
        return (answers for task in done for answers in task)

    def verify(
        self, name: str, photo: Source, *, false_accept_rate: float = FALSE_ACCEPT_RATE
    ) -> Identification:
        """Whether the photo's main face is this person's. The answer is true only for a match."""
        question = Question(1, false_accept_rate, enrolment.normal_name(name))
        found = main_face(photo, cropped=self._identifier.settings().cropped)
        return self._identifier.decide([(path_of(photo), found)], question)[0]

    def remove(self, *names: str) -> None:
        """Erase people, leaving no trace in the file. Then raise if some were not enrolled."""
        missing = self._erase([printable(enrolment.normal_name(name)) for name in names])
        if missing:
            raise NotEnrolledError(f"{self._database.label}: not enrolled: {', '.join(missing)}")

    def remove_background(self) -> None:
        """Erase the background photos."""
        self._erase([None])

    def switch(self, method: str) -> None:
        """Change the method. The stored crops are all that the new one needs."""
        wanted = changed(self._identifier.settings(), method=method)
        methods.prepare(wanted, self._models, self._views)  # Fail before the change, not after.
        with self._change(method=method) as connection:
            connection.execute("DELETE FROM derived")
        self._method = method
        self.prepare()

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _settings(self) -> store.Settings:
        """The gallery's settings, or those that its first enrolment will give it."""
        return self._agreed(self._identifier.settings() if self._database.exists() else None)

    def _agreed(self, stored: store.Settings | None) -> store.Settings:
        if stored is None:
            return store.Settings(bool(self._cropped), self._method or METHOD, self._models)
        label = self._database.label
        if self._cropped not in (None, stored.cropped):
            made = "with" if stored.cropped else "without"
            raise GalleryError(f"{label}: the gallery was made {made} --cropped, which is fixed")
        if self._method not in (None, stored.method):
            raise GalleryError(
                f"{label}: the gallery's method is {stored.method}; `switch` changes it"
            )
        return changed(stored, models=self._models or stored.models)

    @contextmanager
    def _change(self, method: str | None = None) -> Iterator[sqlite3.Connection]:
        """A transaction that makes a new revision."""
        with self._database.write() as connection:
            settings = self._agreed(store.read_settings(connection))
            store.write_settings(connection, changed(settings, method=method or settings.method))
            yield connection

    def _prepare(self, named: Sequence[tuple[str | None, Source]]) -> Iterable[enrolment.Prepared]:
        settings = self._settings()
        methods.prepare(settings, self._models, self._views)  # Fail before the work, not after.
        self._cropped = settings.cropped  # These crops must not join a gallery of the other kind.
        prepared = parallel_map(enrolment.prepare, named, shared=settings.cropped)
        return self._progress(prepared, "Enrolling", len(named))

    def _save(self, photos: Iterable[enrolment.Prepared], replace: bool) -> list[Enrolment]:
        """Commit as the photos come in, but never part of a person."""
        people = (list(own) for _, own in groupby(photos, lambda photo: photo.name))
        results: list[Enrolment] = []
        erased = 0
        if replace and self._database.exists():
            store.check_names(self._database)
        while batch := list(islice(people, PEOPLE_PER_COMMIT)):
            if not any(isinstance(photo.crop, Face) for own in batch for photo in own):
                results += [enrolment.failure(photo) for own in batch for photo in own]
                continue
            with self._change() as connection:
                for own in batch:
                    saved, old = enrolment.save_person(connection, own, replace)
                    results += saved
                    erased += old
                if erased:
                    erase_stale_models(connection)
        if erased:
            self._database.compact()
        return results

    def _erase(self, names: Sequence[str | None]) -> list[str]:
        """Erase these people, and return those who were not there."""
        self._identifier.settings()  # There must be a gallery: this is no reason to make one.
        store.check_names(self._database)
        with self._change() as connection:
            missing = [n for n in dict.fromkeys(names) if not store.erase_photos(connection, n)]
            erase_stale_models(connection)
        # Even if nobody was there, since an earlier removal may have been killed at this point.
        self._database.compact()
        return [name for name in missing if name is not None]

    def list(self) -> Sequence[Person]:  # last, as it hides the built-in from what follows
        """Everyone enrolled, by name."""
        if not self._database.exists():
            return []
        store.check_names(self._database)
        with self._database.read() as connection:
            return [Person(*person) for person in store.count_photos(connection).items()]


def _listed(photos: Location | Iterable[Source]) -> Iterable[Source]:
    shape = getattr(photos, "shape", ())
    if isinstance(photos, bytes) or len(shape) == 2 or shape[2:] in ((3,), (4,)):
        raise TypeError("Expected a folder or several photos, but this is one photo.")
    return image_files(photos) if isinstance(photos, str | os.PathLike) else photos
