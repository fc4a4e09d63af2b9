"""Record what a user says of scanned faces, and take it back. Each is one transaction."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from facefactor.errors import NotEnrolledError
from facefactor.gallery.names import find_person, not_enrolled
from facefactor.storage import cache, decisions, erasure, faces, people
from facefactor.storage.crops import digest
from facefactor.storage.database import Database
from facefactor.storage.decisions import Decision, Verdict
from facefactor.storage.people import PhotoRow, Who
from facefactor.storage.sql import AMONG, listed
from facefactor.text import printable

MAX_ENROLLED = 10
"""Of the faces that are named at once, the best so many become enrolled photos."""


class Rows(NamedTuple):
    """All that was said of some faces."""

    decisions: frozenset[Decision] = frozenset()
    photos: frozenset[PhotoRow] = frozenset()

    @classmethod
    def of(cls, connection: sqlite3.Connection, ids: Collection[int]) -> "Rows":
        enrolled = (row for row in people.photos_by(connection, "face", ids) if row.person)
        return cls(frozenset(decisions.of_faces(connection, ids)), frozenset(enrolled))

    def about(self, ids: Collection[int], persons: Collection[int | None]) -> "Rows":
        """Only what concerns these faces, and these people or nobody."""
        said = (x for x in self.decisions if x.face in ids and x.person in persons)
        enrolled = (x for x in self.photos if x.face in ids and x.person in persons)
        return Rows(frozenset(said), frozenset(enrolled))


@dataclass(frozen=True)
class Change:
    """What one decision did, which `Collection.undo` takes back."""

    faces: tuple[int, ...]
    enrolled: tuple[int, ...] = ()
    """Those of them that became enrolled photos."""
    before: Rows = field(default=Rows(), repr=False)
    after: Rows = field(default=Rows(), repr=False)
    lost: tuple[Who, ...] = field(default=(), repr=False)
    """The people who went with their last photo."""


class Deciding:
    """Gathers the verdicts of one `Change`, within the caller's transaction."""

    def __init__(self, database: Database, connection: sqlite3.Connection) -> None:
        self._database, self._connection = database, connection
        self._before: dict[int, None] = {}
        self._rows = Rows()
        self._faces: list[int] = []
        self._enrolled: list[int] = []

    def person(self, name: str, may_be_new: bool = False) -> Who:
        if found := find_person(self._database, self._connection, name):
            return found
        if not may_be_new:
            raise not_enrolled(self._database, self._connection, name)
        return people.add_person(self._connection, name)

    def name(self, person: Who, ids: Sequence[int], enrolling: int = 0) -> None:
        """Say whose faces these are, and enrol so many of the best.

        A face that was said not to be theirs is passed over, unless only such faces are given.
        """
        self._note(ids)
        refused = {x.face for x in self._said(ids) if (x.verdict, x.person) == ("not", person.id)}
        ids = [face for face in ids if face not in refused] or ids
        self._faces += ids
        own = {
            row.face
            for row in people.photos_by(self._connection, "face", ids)
            if row.person == person.id
        }
        self._enroll(
            person,
            [face for face in self._best_first(ids)[:enrolling] if face not in own]
            if enrolling
            else [],
        )
        self.say([face for face in ids if face not in own], "is", person.id, counted=False)
        # Whoever took faces out of a group said that the two parts are different people.
        if sides := {-x.mark for x in self._said(ids) if x.verdict == "apart" and x.mark}:
            where = f"verdict = 'apart' AND mark {AMONG}"
            others = {x.face for x in decisions.read(self._connection, where, listed(sides))}
            rows = Rows.of(self._connection, others := others.difference(ids))
            others -= {x.face for part in rows for x in part if x.person == person.id}
            present = faces.scanned_among(self._connection, others).tolist()
            self.say(present, "not", person.id, counted=False)

    def say(
        self,
        ids: Sequence[int],
        verdict: Verdict | None,
        person: int | None = None,
        *,
        mark: int | None = None,
        counted: bool = True,
    ) -> None:
        """Give faces a verdict, in place of any that it contradicts. None clears them all."""
        self._note(ids)
        self._faces += ids if counted else []
        if verdict == "ignore":
            mark = faces.highest_id(self._connection)
        rows = Rows.of(self._connection, ids)
        kept = [old for old in rows.decisions if _still_holds(old, verdict, person)]
        # An enrolment goes with the naming that made it, or when the face is said to be otherwise.
        dropped = {(x.face, x.person) for x in rows.decisions.difference(kept) if x.verdict == "is"}
        misnamed = [
            photo
            for photo in rows.photos
            if (verdict, person) != ("is", photo.person)
            and (
                (photo.face, photo.person) in dropped
                or verdict == "is"
                or (verdict, person) == ("not", photo.person)
            )
        ]
        decisions.drop(self._connection, ids)
        new = [Decision(face, verdict, person, mark) for face in ids] if verdict else []
        decisions.put(self._connection, kept + new)
        if lost := _unenroll(self._connection, misnamed):
            raise self._database.error(
                f"that would leave {lost[0].name} with no enrolled photo; "
                "enrol another first, or rename them"
            )

    def ignore_afresh(self, ids: Sequence[int]) -> None:
        """Ignore faces that are ignored already, so that no face counts as having come later."""
        present = faces.scanned_among(self._connection, ids).tolist()
        self._note(present)
        kept = [one for one in self._said(present) if one.verdict != "ignore"]
        mark = faces.highest_id(self._connection)
        decisions.drop(self._connection, present)
        decisions.put(self._connection, kept + [Decision(x, "ignore", None, mark) for x in present])

    def take_apart(self, ids: Sequence[int], rest: Sequence[int]) -> None:
        query = "SELECT coalesce(max(abs(mark)), 0) + 1 FROM decisions WHERE verdict = 'apart'"
        mark = self._connection.execute(query).fetchone()[0]
        self.say(ids, "apart", mark=mark)
        self.say(rest, "apart", mark=-mark, counted=False)

    def change(self) -> Change:
        after = Rows.of(self._connection, self._before)
        return Change(tuple(self._faces), tuple(self._enrolled), self._rows, after)

    def _note(self, ids: Sequence[int]) -> None:
        """Check that these faces are there, and keep what was said of them for an undo."""
        new = [face for face in ids if face not in self._before]
        present = set(faces.scanned_among(self._connection, new).tolist())
        if missing := [face for face in new if face not in present]:
            raise no_such_face(self._database, *missing)
        self._before |= dict.fromkeys(new)
        more = Rows.of(self._connection, new)
        self._rows = Rows(self._rows.decisions | more.decisions, self._rows.photos | more.photos)

    def _said(self, ids: Sequence[int]) -> list[Decision]:
        return decisions.of_faces(self._connection, ids)

    def _best_first(self, ids: Sequence[int]) -> list[int]:
        quality = cache.read_qualities(self._connection, ids)
        return sorted(ids, key=lambda face: (-quality.get(face, 0), face))

    def _enroll(self, person: Who, ids: Sequence[int]) -> None:
        connection = self._connection
        located, crops = faces.locate(connection, ids), faces.read_crops(connection, ids)
        for face in (face for face in ids if face in located and crops[face].is_intact()):
            identity = digest(crops[face].face())
            if not people.read_photos(connection, "digest = ? AND person = ?", identity, person.id):
                file = printable(PurePath(located[face].paths[0]).name)
                people.add_photo(connection, face, person.id, identity, file)
                self._enrolled.append(face)
        if ids and not people.photos_by(connection, "person", [person.id]):
            raise self._database.damaged()


def undo(database: Database, change: Change) -> Change:
    """Whatever has been erased since the change stays erased."""
    with database.write() as connection:
        touched = {
            row.face for rows in (change.before, change.after) for part in rows for row in part
        }
        present = set(faces.scanned_among(connection, touched).tolist())
        returning = [
            one for one in change.lost if any(x.face in present for x in change.before.photos)
        ]
        existing = {None, *(one.id for one in people.read_people(connection))}
        now = Rows.of(connection, present)
        name_is_taken = any(people.called(connection, one.label) for one in returning)
        if now != change.after.about(present, existing) or name_is_taken:
            raise database.error("this cannot be undone, as more was said of those faces since")
        wanted = change.before.about(present, existing | {one.id for one in returning})
        people.put_people(connection, returning)
        people.put_photos(connection, wanted.photos - now.photos)
        decisions.drop(connection, present)
        decisions.put(connection, wanted.decisions)
        dropped = now.photos - wanted.photos
        still_said = decisions.read(
            connection, f"person {AMONG}", listed({x.person for x in dropped})
        )
        lost = _unenroll(connection, dropped)
        if {one.id for one in lost} & {one.person for one in still_said}:
            raise database.error(f"this cannot be undone, as more was said of {lost[0].name} since")
        kept = tuple(face for face in change.faces if face in present)
        enrolled = tuple(photo.face for photo in wanted.photos - now.photos)
        return Change(kept, enrolled, now, Rows.of(connection, present), tuple(lost))


def no_such_face(database: Database, *ids: int) -> NotEnrolledError:
    some = ", ".join(map(str, ids[:10])) + (", ..." if len(ids) > 10 else "")
    return NotEnrolledError(f"{database.label}: no scanned face has the ID {some}")


def _still_holds(old: Decision, verdict: Verdict | None, person: int | None) -> bool:
    """Being apart goes with any other verdict, and a "not" with anything about someone else."""
    if verdict is None:
        return False
    if "apart" in (verdict, old.verdict):
        return verdict != old.verdict
    return old.person != person and "not" in (verdict, old.verdict)


def _unenroll(connection: sqlite3.Connection, photos: Collection[PhotoRow]) -> list[Who]:
    """Returns the people who were left with no photo, and so are gone."""
    where, owners = f"id {AMONG}", listed({photo.person for photo in photos})
    before = people.read_people(connection, where, owners)
    erasure.unenroll(connection, photos)
    after = people.read_people(connection, where, owners)
    return [person for person in before if person not in after]
