"""Rename, merge and erase."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from facefactor.errors import GalleryError, NotEnrolledError
from facefactor.gallery.enrolment import MAX_NAME, check_name, normal_name
from facefactor.gallery.state import State
from facefactor.storage import collection, photos
from facefactor.text import printable


def remove_people(state: State, names: Sequence[str | None], scanned: Sequence[int] = ()) -> None:
    """Erase these people, where None is the background, and their ``scanned`` faces.

    Then raise if some were not there.
    """
    wanted = dict.fromkeys(None if name is None else lookup_name(name) for name in names)
    with _correcting(state) as connection:
        found = {name: photos.photos_of(connection, name) for name in wanted}
        people = [photos.person_id(connection, name) for name in wanted if name is not None]
        collection.erase_people(connection, list(filter(None, people)), scanned)
        photos.erase_photos(connection, [photo for own in found.values() for photo, *_ in own])
    if missing := [name for name, own in found.items() if name is not None and not own]:
        raise not_enrolled(state, *missing)


def remove_photos(state: State, ids: Sequence[int]) -> None:
    """Erase these photos. Then raise if some were not there."""
    ids = [int(photo) for photo in ids]
    with _correcting(state) as connection:
        found = photos.existing(connection, ids)
        photos.erase_photos(connection, found)
    if missing := [str(photo) for photo in ids if photo not in found]:
        raise NotEnrolledError(f"{state.database.label}: no photo has the ID {', '.join(missing)}")


def rename(state: State, old: str, new: str, merge: bool) -> None:
    old, new, label = lookup_name(old), normal_name(new), state.database.label
    check_name(new, label)
    with _correcting(state) as connection:
        person, other = photos.person_id(connection, old), photos.person_id(connection, new)
        if person is None:
            raise not_enrolled(state, old)
        if other in (None, person):
            photos.rename(connection, person, new)
        elif other and merge:
            photos.merge(connection, person, other)
        else:
            raise GalleryError(f"{label}: {new} is enrolled already; --merge joins the two")


def lookup_name(name: str) -> str:
    """A name as it would be stored, and safe to quote even if it never could be."""
    return printable(normal_name(name)[: MAX_NAME + 1])


def not_enrolled(state: State, *names: str) -> NotEnrolledError:
    return NotEnrolledError(f"{state.database.label}: not enrolled: {', '.join(names)}")


@contextmanager
def _correcting(state: State) -> Iterator[sqlite3.Connection]:
    state.stored()  # There must be a gallery: this is no reason to make one.
    with state.change() as connection:
        if not photos.are_sound(connection):
            raise state.database.damaged()
        yield connection
    state.forget()
