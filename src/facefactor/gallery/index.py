"""All that a gallery holds in memory. Each part is made again only when what it rests on changes.

    enrolled photos ──┐
    decisions ────────┴─► identifier ─┐
    scanned faces ──────► groups ─────┴─► labels

So a click on a face changes the identifier and the labels, and reads no vector again.
"""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeVar, cast

import numpy as np

from facefactor.gallery.enrolled import Enrolled
from facefactor.gallery.identification import Identifier
from facefactor.gallery.labels import Labels, Said, label_faces, taken_apart
from facefactor.gallery.recogniser import Recogniser
from facefactor.gallery.state import State
from facefactor.gallery.templates import Cache, ChangedError
from facefactor.images.face import Face
from facefactor.linalg.arrays import Array
from facefactor.linalg.threads import no_fork
from facefactor.matching import grouping, moments
from facefactor.matching.grouping import Groups
from facefactor.matching.method import Decided
from facefactor.matching.rule import Rule
from facefactor.matching.uniqueness import seen_together
from facefactor.storage import cache, decisions, faces, files
from facefactor.storage.cache import Encoded, Entry
from facefactor.storage.faces import Scanned
from facefactor.storage.settings import Revisions

T = TypeVar("T")

ALWAYS_REGROUPED = 5000
"""A collection of up to so many faces is grouped afresh at each change, which takes a moment."""
MOST_ADDED = 0.25
"""A larger one keeps its groups and adds the new faces, unless they are more than this share."""
NO_FACE = Face.whole(np.zeros((1, 1), np.uint8))


@dataclass(frozen=True, eq=False)
class Embedded:
    """The scanned faces, and the bytes of each one's template."""

    faces: Scanned
    rows: Array


class FaceIndex:
    """Threads can share it."""

    def __init__(self, state: State) -> None:
        self._state, self._database = state, state.database
        self._parts: dict[str, tuple[object, Any]] = {}
        self._locks: dict[tuple[int, str], threading.Lock] = {}

    def identifier(self) -> Identifier:
        """The identifier for whoever is enrolled now."""
        return self.ask(lambda identifier: identifier)

    def ask(self, question: Callable[[Identifier], T]) -> T:
        """Put a question to the current identifier."""

        def work(recogniser: Recogniser, revisions: Revisions) -> T:
            return question(self._identifier(recogniser, revisions))

        return self._retrying(work, self._state.recogniser)

    def labels(self) -> Labels:
        """What is known of each scanned face now."""
        return self._retrying(self._labels, self._state.for_collection)

    def group(self) -> None:
        """Group the scanned faces now, and not at the next question."""
        self._retrying(self._groups, self._state.for_collection)

    def embed_again_if_stale(self) -> None:
        """After a change of weights, so that old and new templates never meet."""
        entry = Entry(cache.EMBEDDINGS, self._state.for_collection().method.key)
        with self._database.read() as connection:
            is_stale = cache.holds(connection, entry.slot) and not cache.is_current(
                connection, entry
            )
        if is_stale:
            self._retrying(self._embedded, self._state.for_collection)

    def rule(self) -> Rule:
        """The rule for the scanned faces."""
        return self._retrying(self._rule, self._state.for_collection)

    def sightings(self, labels: Labels) -> Array:
        """For each of these labels' faces, a number that is equal for the repeats of one moment."""

        def make(_: object) -> Array:
            with self._database.read() as connection:
                known = files.read_moments(connection)
            order = np.argsort(known[0])
            rows = np.searchsorted(known[0], labels.contents, sorter=order)
            stems, seconds = np.pad(known[1:, order], [(0, 0), (0, 1)])[:, rows]
            return moments.sightings(labels.groups, labels.contents, stems, seconds)

        return self._held("sightings", labels.groups, make)

    def forget_names(self) -> None:
        """Drop every name, and all that was made of the enrolled photos."""
        self._parts = {key: x for key, x in self._parts.items() if key in ("embedded", "groups")}

    def clear(self) -> None:
        """Drop every name and vector."""
        self._parts.clear()

    def _retrying(
        self, work: Callable[[Recogniser, Revisions], T], choose: Callable[[Any], Recogniser]
    ) -> T:
        """Do the work, and again if a face goes meanwhile."""
        while True:
            settings, revisions = self._state.read()
            try:
                return work(choose(settings), revisions)
            except ChangedError:
                if self._state.read()[1] == revisions:
                    raise self._database.damaged() from None

    def _held(self, name: str, key: object, make: Callable[[T | None], T]) -> T:
        """The part of this name. If it was made for another key, ``make`` gets it to start from."""
        # A forked child gets locks of its own, since its parent's may be held.
        with no_fork(), self._locks.setdefault((os.getpid(), name), threading.Lock()):
            old_key, part = self._parts.get(name, (None, None))
            if old_key != key:
                self._parts[name] = key, (part := make(part))
            return cast(T, part)

    def _cache(self, kind: Literal["photos", "faces"], revisions: Revisions) -> Cache:
        return Cache(self._database, self._state.progress, kind, getattr(revisions, kind))

    def _enrolled(self, recogniser: Recogniser, revisions: Revisions) -> Enrolled:
        def make(earlier: Enrolled | None) -> Enrolled:
            return Enrolled(self._cache("photos", revisions), recogniser, earlier)

        return self._held(f"enrolled {recogniser.name}", revisions.photos, make)

    def _identifier(self, recogniser: Recogniser, revisions: Revisions) -> Identifier:
        def make(_: object) -> Identifier:
            enrolled = self._enrolled(recogniser, revisions)
            roster = enrolled.roster
            if roster and recogniser.network:
                roster = replace(roster, decided=self._decided(recogniser, revisions))
            photos = [row.id for row in enrolled.photos]
            return Identifier(self._database.label, recogniser, enrolled.people, photos, roster)

        key = revisions.photos, recogniser.network and revisions.decisions
        return self._held(f"identifier {recogniser.name}", key, make)

    def _said(self, recogniser: Recogniser, revisions: Revisions) -> Said:
        def make(_: object) -> Said:
            enrolled = self._enrolled(recogniser, revisions)
            with self._database.read() as connection:
                read = partial(decisions.read_pairs, connection)
                return Said.of(enrolled, read("is"), read("not"), read("ignore"), read("apart"))

        return self._held("said", (revisions.photos, revisions.decisions), make)

    def _decided(self, recogniser: Recogniser, revisions: Revisions) -> Decided | None:
        """The confirmed and rejected faces. Enrolled ones are in the roster already."""
        said = self._said(recogniser, revisions)
        ids, people = np.hstack([said.confirmed, said.rejected])
        if not len(ids):
            return None
        key, embedded = self._parts.get("embedded", (None, None))
        if embedded and key == revisions.faces:
            present, rows = embedded.faces.ids, embedded.rows
        else:  # `identify` alone should not have to read a whole collection.
            with self._database.read() as connection:
                present = faces.scanned_among(connection, ids)
            rows = self._embeddings(recogniser, revisions, present)
        kept, is_rejected = np.isin(ids, present), np.arange(len(ids)) >= said.confirmed.shape[1]
        templates = cache.unquantised(rows[np.searchsorted(present, ids[kept])])
        return Decided(templates, people[kept], is_rejected[kept]) if kept.any() else None

    def _embeddings(
        self, recogniser: Recogniser, revisions: Revisions, ids: Array, everyone: bool = False
    ) -> Array:
        """After a change of weights, they are made again from the crops."""

        def encode(batch: Sequence[int]) -> list[Encoded]:
            with self._database.read() as connection:
                crops = faces.read_crops(connection, batch)
            if len(crops) < len(batch):
                raise ChangedError
            assert recogniser.network
            # A damaged crop is no reason to refuse the rest. It counts as no face.
            shown = [crops[one].face() if crops[one].is_intact() else NO_FACE for one in batch]
            return list(map(cache.quantised, recogniser.network.embed(shown)))

        entry = Entry(cache.EMBEDDINGS, recogniser.method.key)
        return self._cache("faces", revisions).templates(entry, ids, encode, everyone)

    def _embedded(self, recogniser: Recogniser, revisions: Revisions) -> Embedded:
        def make(_: object) -> Embedded:
            with self._database.read() as connection:
                scanned = faces.read_scanned(connection)
            return Embedded(scanned, self._embeddings(recogniser, revisions, scanned.ids, True))

        return self._held("embedded", revisions.faces, make)

    def _rule(self, recogniser: Recogniser, revisions: Revisions) -> Rule:
        """It is kept in the file, so that a search need not load the network."""
        network = recogniser.network
        assert network
        entry = Entry(cache.RULE, network.key)
        with self._database.read() as connection:
            model = cache.read_model(connection, entry)
        if model is None:
            model = network.directions()
            self._cache("faces", revisions).store(cache.write_model, entry, model)
        return network.rule(model)

    def _groups(self, recogniser: Recogniser, revisions: Revisions) -> tuple[Scanned, Groups]:
        def make(_: object) -> tuple[Scanned, Groups]:
            embedded = self._embedded(recogniser, revisions)
            rule = self._rule(recogniser, revisions)
            scanned = embedded.faces
            entry = Entry(cache.GROUPS, f"{grouping.VERSION} {recogniser.method.key}")
            with self._database.read() as connection:
                stored = cache.read_model(connection, entry)
            earlier = _reusable(stored, scanned.ids) if stored else grouping.NOTHING
            together = seen_together(scanned.contents, scanned.start, scanned.end)
            groups = Groups.of(
                rule, rule.faces(cache.unquantised(embedded.rows)), together, earlier
            )
            if len(earlier.rows) < len(scanned.ids):
                model = {"labels": groups.labels, "crowding": groups.faces.crowding}
                store = self._cache("faces", revisions).store
                store(cache.write_model, entry, model | {"faces": scanned.ids})
            return scanned, groups

        return self._held("groups", revisions.faces, make)

    def _labels(self, recogniser: Recogniser, revisions: Revisions) -> Labels:
        def make(_: object) -> Labels:
            scanned, whole = self._groups(recogniser, revisions)
            said = self._said(recogniser, revisions)
            key = whole, said.apart.tobytes()
            groups = self._held("apart", key, lambda _: taken_apart(whole, scanned.ids, said.apart))
            identifier = self._identifier(recogniser, revisions)
            return label_faces(scanned, groups, identifier, said)

        return self._held("labels", revisions, make)


def _reusable(stored: dict[str, Array], ids: Array) -> grouping.Earlier:
    """What is stored of these faces' groups, or nothing if all are to be grouped afresh."""
    kept = np.isin(stored["faces"], ids)
    added = len(ids) - np.count_nonzero(kept)
    if added and (len(ids) <= ALWAYS_REGROUPED or added > MOST_ADDED * len(ids)):
        return grouping.NOTHING
    rows = np.searchsorted(ids, stored["faces"][kept])
    return grouping.Earlier(rows, stored["labels"][kept], stored["crowding"][kept])
