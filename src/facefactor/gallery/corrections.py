"""Rename and merge people, and take that back."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from facefactor.gallery.names import check_name, find_person, normal_name, person_called
from facefactor.gallery.results import Enrolment
from facefactor.storage import decisions, erasure, faces, names, people
from facefactor.storage.database import Database
from facefactor.storage.decisions import Decision
from facefactor.storage.people import PhotoRow, Who
from facefactor.storage.settings import changed


@dataclass(frozen=True, eq=False, repr=False)
class Renaming:
    """What `Gallery.undo` needs to take back a `Gallery.rename`. It is opaque."""

    was: Who
    now: Who
    """The same person under the new name, or the one whom they were merged into."""
    other: Who | None = None
    """That other person, as they were before the merge."""
    photos: Sequence[PhotoRow] = ()
    before: Collection[Decision] = ()
    """All that was said of the faces that the merged person had been given or refused."""
    after: Collection[Decision] = ()
    spellings: Collection[str] = ()
    """The merged person's names in sidecars."""


def rename(database: Database, old: str, new: str, merge: bool) -> Renaming:
    new = normal_name(new)
    with correcting(database) as connection:
        person = person_called(database, connection, old)
        other = find_person(database, connection, new)
        if other is None or other.id == person.id:
            check_name(name := other.name if other else new, database.label)
            people.put_people(connection, [renamed := person._replace(name=name)])
            return Renaming(person, renamed)
        if not merge:
            raise database.error(f"{new} is enrolled already; --merge joins the two")
        return _merge(connection, person, other)


def undo(database: Database, renaming: Renaming) -> None:
    """Whoever or whatever has been erased since stays erased."""
    was, now = renaming.was, renaming.now
    with correcting(database) as connection:
        current = people.read_people(connection, "id IN (?, ?)", was.id, now.id)
        name_is_taken = any(
            x.id != now.id and x.label == was.label for x in people.called(connection, was.label)
        )
        if current != [now] or name_is_taken:
            raise database.error("this cannot be undone, as the people have changed since")
        people.put_people(connection, filter(None, [renaming.other, was]))
        if renaming.other:
            _split(database, connection, renaming)


def unenroll(database: Database, enrolment: Enrolment) -> None:
    with correcting(database) as connection:
        photos = people.photos_by(
            connection, "id", [enrolment.photo or 0] * (enrolment.status == "added")
        )
        owners = [photo.person or 0 for photo in photos]
        is_last = len(people.photos_by(connection, "person", owners)) == 1
        if not photos or (is_last and decisions.read(connection, "person = ?", *owners)):
            raise database.error("this cannot be undone, as the person has changed since")
        erasure.unenroll(connection, photos)


@contextmanager
def correcting(database: Database) -> Iterator[sqlite3.Connection]:
    """A transaction on a sound gallery, which leaves no copy of what it erases."""
    with database.erase() as connection:
        if not people.are_sound(connection):
            raise database.damaged()
        yield connection


def _merge(connection: sqlite3.Connection, person: Who, other: Who) -> Renaming:
    """A photo that both had is kept once. Where their decisions disagree, "is" outweighs "not"."""
    photos = people.photos_by(connection, "person", [person.id])
    ids = {x.face for x in photos} | {
        x.face for x in decisions.read(connection, "person = ?", person.id)
    }
    before, spellings = decisions.of_faces(connection, ids), names.of_person(connection, person.id)
    names.move(connection, person.id, other.id, spellings)
    connection.execute(
        "UPDATE OR IGNORE photos SET person = ? WHERE person = ?", (other.id, person.id)
    )
    moved = {one._replace(person=other.id) if one.person == person.id else one for one in before}
    theirs = {one.face for one in moved if (one.verdict, one.person) == ("is", other.id)}
    theirs |= {photo.face for photo in people.photos_by(connection, "person", [other.id])}
    after = moved - {Decision(face, "not", other.id) for face in theirs}
    decisions.drop(connection, ids)
    decisions.put(connection, after)
    erasure.unenroll(connection, people.photos_by(connection, "person", [person.id]))
    erasure.erase_people(connection, [person.id])
    now = other._replace(external_id=other.external_id or person.external_id)
    people.put_people(connection, [now])
    return Renaming(person, now, other, photos, before, after, spellings)


def _split(database: Database, connection: sqlite3.Connection, merge: Renaming) -> None:
    """Give back the photos and decisions that are still as the merge left them."""
    kept = people.photos_by(connection, "person", [merge.now.id])
    by_digest, own = {photo.digest: photo for photo in kept}, {photo.id for photo in merge.photos}
    photos = [
        x._replace(face=by_digest[x.digest].face) for x in merge.photos if x.digest in by_digest
    ]
    if not photos or all(photo.id in own for photo in kept):
        raise database.error("this cannot be undone, as their photos were erased since")
    people.drop_photos(connection, [photo for photo in kept if photo.id in own])
    people.put_photos(connection, photos)
    ids = {one.face for one in merge.before}
    altered = {one.face for one in set(decisions.of_faces(connection, ids)) ^ set(merge.after)}
    ids = set(faces.existing(connection, ids - altered))
    decisions.drop(connection, ids)
    decisions.put(connection, [one for one in merge.before if one.face in ids])
    names.move(connection, merge.now.id, merge.was.id, merge.spellings)
    changed(connection, "photos", "decisions")
