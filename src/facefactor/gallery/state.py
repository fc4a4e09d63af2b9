"""A gallery's file together with what its caller asked for, and so the settings that hold."""

import json
import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from facefactor.errors import GalleryError, WeightsError
from facefactor.gallery.recogniser import Recogniser, View, choose, default_method, switch_command
from facefactor.networks.weights import find_weights
from facefactor.progress import Progress
from facefactor.storage import cache
from facefactor.storage.database import CACHE_SECONDS, Database
from facefactor.storage.settings import (
    Revisions,
    Settings,
    read_revisions,
    read_settings,
    write_settings,
)


class State:
    """``cropped``, ``method`` and ``options`` are the caller's wishes, which a file must match."""

    def __init__(
        self,
        database: Database,
        cropped: bool | None,
        method: str | None,
        options: Mapping[str, object],
        models: str | None,
        views: Sequence[View],
        progress: Progress,
    ) -> None:
        self.database, self.progress = database, progress
        self.cropped, self.method, self.options, self.models = cropped, method, options, models
        self._views = views
        self._default_method: str | None = None
        """What a new gallery gets if no method was named. It is set once a notice is given."""
        self._recognisers: dict[tuple[str, bool, str, bool], Recogniser] = {}

    def read(self) -> tuple[Settings, Revisions]:
        """The settings and revisions of a gallery that must exist."""
        with self.database.read() as connection:
            settings, revisions = read_settings(connection), read_revisions(connection)
        if settings is None:
            raise self.database.damaged()
        if (chosen := self._out_of_fallback(settings)) != settings:
            with suppress(GalleryError), self.database.write(seconds=CACHE_SECONDS) as connection:
                if read_settings(connection) == settings:
                    switch(connection, chosen)
                revisions = read_revisions(connection)
        return chosen, revisions

    def stored(self) -> Settings:
        return self.read()[0]

    def settings(self) -> Settings:
        """The gallery's settings, or those that its first enrolment will give it."""
        if self.database.exists():
            return self._agreed(self.stored())
        if not (self.method or self._default_method):
            self._default_method = default_method(self.models, self._file)
        return self._agreed(None)

    def recogniser(self, settings: Settings, with_views: bool = True) -> Recogniser:
        views = self._views if with_views else ()
        key = settings.method, settings.cropped, settings.options, bool(views)
        if key not in self._recognisers:
            options = json.loads(settings.options)
            self._recognisers[key] = choose(*key[:2], self.models, views, settings.models, options)
        return self._recognisers[key]

    def for_collection(self, settings: Settings | None = None) -> Recogniser:
        """The collection is always `deep`'s, whatever the gallery's own method is."""
        if settings is None:
            exists = self.database.exists()
            settings = self.stored() if exists else Settings(bool(self.cropped), "deep")
        is_deep = settings.method == "deep"
        return self.recogniser(replace(settings, method="deep", options="{}"), is_deep)

    @contextmanager
    def adding(self) -> Iterator[sqlite3.Connection]:
        """A transaction that makes the gallery if there is none, and notes where weights are."""
        with self.database.write(create=True) as connection:
            stored = read_settings(connection)
            if (settings := self._agreed(stored)) != stored:
                write_settings(connection, settings)
            yield connection

    @property
    def _file(self) -> str | None:
        return self.database.label if self.database.path else None

    def _out_of_fallback(self, stored: Settings) -> Settings:
        """A gallery that was made without the weights becomes `deep` once they are at hand."""
        if not stored.fallback or self.method not in (None, "deep"):
            return stored
        try:
            find_weights(self.models, remembered=stored.models, download=self.method == "deep")
        except WeightsError:
            if self.method:
                raise
            if not self._default_method:
                self._default_method = stored.method
                logging.getLogger("facefactor").warning(
                    "Still using the weak %s method, for want of the weights; %s fetches them",
                    stored.method,
                    switch_command(self._file) if self._file else '`switch("deep")`',
                )
            return stored
        return replace(stored, method="deep", fallback=False, models=self.models or stored.models)

    def _agreed(self, stored: Settings | None) -> Settings:
        """The stored settings together with the caller's. Raises if they disagree."""
        if stored is None:
            method = self.method or self._default_method or "deep"
            is_fallback = not self.method and method != "deep"
            options = json.dumps(self.options, sort_keys=True)
            return Settings(bool(self.cropped), method, options, is_fallback, self.models)
        if self.cropped not in (None, stored.cropped):
            made = "with" if stored.cropped else "without"
            raise self.database.error(f"the gallery was made {made} --cropped, which is fixed")
        if self.method not in (None, stored.method):
            raise self.database.error(
                f"the gallery's method is {stored.method}; `switch` changes it"
            )
        if self.options:
            made_with = self.recogniser(stored).method
            for key in (
                key for key, value in self.options.items() if getattr(made_with, key, None) != value
            ):
                raise self.database.error(
                    f"the gallery was made with another --{key}; `switch` changes it"
                )
        is_fallback = stored.fallback and not self.method
        return replace(stored, models=self.models or stored.models, fallback=is_fallback)


def switch(connection: sqlite3.Connection, settings: Settings) -> None:
    """Store settings with another method, and drop what the old one made."""
    write_settings(connection, settings)
    cache.drop_methods(connection)
