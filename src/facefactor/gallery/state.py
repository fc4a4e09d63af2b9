"""What the parts of a `Gallery` share: its file, its settings, and who is enrolled right now."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from facefactor.errors import GalleryError
from facefactor.gallery.identification import Identifier
from facefactor.gallery.recogniser import Recogniser, View, choose, default_method
from facefactor.gallery.revision import ChangedError, Revision
from facefactor.linalg.threads import no_fork
from facefactor.progress import Progress
from facefactor.storage.database import Database
from facefactor.storage.settings import Settings, read_settings, write_settings

T = TypeVar("T")


class State:
    """``cropped`` and ``method`` are what the caller asked for, which a file must match."""

    def __init__(
        self,
        database: Database,
        cropped: bool | None,
        method: str | None,
        models: str | None,
        views: Sequence[View],
        progress: Progress,
    ) -> None:
        self.database, self.progress = database, progress
        self.cropped, self.method, self.models = cropped, method, models
        self._views = views
        self._default: str | None = None
        self._recognisers: dict[tuple[str, bool], Recogniser] = {}
        self._ready: tuple[Revision, Identifier] | None = None
        self._loading = os.getpid(), threading.Lock()

    def stored(self) -> Settings:
        """The settings of a gallery that must exist."""
        with self.database.read() as connection:
            settings = read_settings(connection)
        if settings is None:
            raise self.database.damaged()
        return settings

    def settings(self) -> Settings:
        """The gallery's settings, or those that its first enrolment will give it."""
        if self.database.exists():
            return self._agreed(self.stored())
        if not (self.method or self._default):
            label = self.database.label if self.database.path else None
            self._default = default_method(self.models, label)
        return self._agreed(None)

    def recogniser(self, settings: Settings) -> Recogniser:
        key = settings.method, settings.cropped
        if key not in self._recognisers:
            self._recognisers[key] = choose(*key, self.models, self._views, settings.models)
        return self._recognisers[key]

    @contextmanager
    def change(self, method: str | None = None) -> Iterator[sqlite3.Connection]:
        """A transaction that makes a new revision, and the gallery too if there is none."""
        with self.database.write() as connection:
            settings = self._agreed(read_settings(connection))
            write_settings(connection, replace(settings, method=method or settings.method))
            yield connection

    def current(self) -> Identifier:
        """The identifier for whoever is enrolled now."""
        return self.ask(lambda identifier: identifier)

    def ask(self, question: Callable[[Identifier], T]) -> T:
        """Put a question to the current identifier, and again if a photo goes meanwhile."""
        while True:
            revision = self.stored().revision
            try:
                return question(self._identifier(revision))
            except ChangedError:
                if self.stored().revision == revision:
                    raise self.database.damaged() from None

    def forget(self) -> None:
        """Drop the templates that are held in memory."""
        self._ready = None

    def _identifier(self, wanted: int) -> Identifier:
        # A fork that ran out of patience may have left the lock held.
        if self._loading[0] != os.getpid():
            self._loading = os.getpid(), threading.Lock()
        with no_fork(), self._loading[1]:
            earlier, identifier = self._ready or (None, None)
            if earlier and identifier and earlier.settings.revision == wanted:
                return identifier
            revision = Revision(self.database, self.progress)
            recogniser = self.recogniser(revision.settings)
            roster = revision.roster(recogniser, earlier) if revision.photos else None
            ids = [row.id for row in revision.photos]
            identifier = Identifier(self.database.label, recogniser, revision.names, ids, roster)
            self._ready = revision, identifier
            return identifier

    def _agreed(self, stored: Settings | None) -> Settings:
        if stored is None:
            method = self.method or self._default or "deep"
            return Settings(bool(self.cropped), method, self.models)
        label = self.database.label
        if self.cropped not in (None, stored.cropped):
            made = "with" if stored.cropped else "without"
            raise GalleryError(f"{label}: the gallery was made {made} --cropped, which is fixed")
        if self.method not in (None, stored.method):
            raise GalleryError(
                f"{label}: the gallery's method is {stored.method}; `switch` changes it"
            )
        return replace(stored, models=self.models or stored.models)
