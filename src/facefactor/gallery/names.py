"""How a person's name is spelled, what it may hold, and whom it means."""

import sqlite3
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import pairwise

from facefactor.errors import GalleryError, NotEnrolledError
from facefactor.storage import people
from facefactor.storage.database import Database
from facefactor.storage.people import Who
from facefactor.text import folded, printable

MAX_NAME = 255
"""The most characters of a name, or of an external ID."""
NEAR_MISS = 0.8
"""From this similarity on, by difflib's ratio, an enrolled name is suggested for a mistyped one."""


def normal_name(name: str) -> str:
    """One spelling per name: composed accents, and no space at either end."""
    if not isinstance(name, str):
        raise TypeError(f"Expected a name as text, got {type(name).__name__}.")
    return unicodedata.normalize("NFC", name).strip()


def lookup_name(name: str) -> str:
    """A name or label as it would be stored, and safe to quote even if it never could be."""
    return printable(normal_name(name)[: 2 * MAX_NAME + 4])


def check_name(name: str, about: str, what: str = "a name") -> None:
    if not (0 < len(name) <= MAX_NAME and name == printable(name)):
        raise GalleryError(
            f"{about}: {what} needs 1 to {MAX_NAME} characters, "
            f"and no control characters; got {name[:40]!r}"
        )


def find_person(database: Database, connection: sqlite3.Connection, name: str) -> Who | None:
    """Whom a name or a label means. Raises if several people share the name."""
    found = people.called(connection, lookup_name(name))
    if len(found) > 1:
        choices = " or ".join(f'"{one.label}"' for one in found[:5])
        raise database.error(f"{len(found)} people are called {found[0].name}; say {choices}")
    return found[0] if found else None


def person_called(database: Database, connection: sqlite3.Connection, name: str) -> Who:
    if person := find_person(database, connection, name):
        return person
    raise not_enrolled(database, connection, name)


def not_enrolled(
    database: Database, connection: sqlite3.Connection, *names: str
) -> NotEnrolledError:
    quoted = ", ".join(lookup_name(name)[: MAX_NAME + 1] for name in names)
    meant = near_misses(names[0], [one.name for one in people.read_people(connection)])
    advice = f"; did you mean {meant[0]}?" if meant else ""
    return NotEnrolledError(f"{database.label}: not enrolled: {quoted}{advice}")


def near_misses(name: str, enrolled: Sequence[str]) -> list[str]:
    """The names that differ from it by a slip, or of which it is a part; the nearest first."""
    by_spelling, wanted = {folded(one): one for one in enrolled}, folded(name[:MAX_NAME])
    longer = [one for one in by_spelling if f" {wanted} " in f" {one} "]
    close = longer or get_close_matches(wanted, by_spelling, cutoff=NEAR_MISS)
    return [by_spelling[one] for one in sorted(close, key=lambda one: one != wanted)]


def labels_of(everyone: Sequence[Who]) -> list[str]:
    """What to call each person: their name, with their external ID only if it is shared."""
    names = [one.name for one in everyone]  # They are in order, so namesakes are neighbours.
    shared = {name for name, following in pairwise(names) if name == following}
    return [one.label if one.name in shared else one.name for one in everyone]
