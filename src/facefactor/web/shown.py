"""Each form says what its page showed, so that an action can refuse a page that is out of date."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256

from fastapi import HTTPException

from facefactor import Person, ScannedFace
from facefactor.web.site import Site

DESCRIPTION = re.compile(r"(unknown|ignored|doubtful|named):(\d{1,18}):(\d{1,18}(?:,\d{1,18})*)")


@dataclass(frozen=True)
class Shown:
    """The faces of one card."""

    state: str
    """Either named or doubtful for one person, unknown within one group, or ignored."""
    person: Person | None
    ids: list[int]


def describe(ids: Iterable[int], like: ScannedFace | str) -> str:
    """What a form sends for faces that are in the state of this face, or in a named state."""
    status, person = (like, None) if isinstance(like, str) else (like.status, like.person)
    state = "named" if status in ("match", "confirmed") else status
    return f"{state}:{person or 0}:{','.join(map(str, ids))}"


def faces_as_shown(site: Site, descriptions: Sequence[str]) -> list[Shown]:
    """Raises unless every face is still in the state that `describe` noted."""
    collection, people = site.collection, {one.id: one for one in site.gallery.list()}

    @cache
    def ids_in(state: str, person: int) -> set[int]:
        if state == "ignored":
            return set(collection.ignored().ids)
        if person not in people:
            raise out_of_date()
        search = collection.find if state == "named" else collection.doubtful
        return set(search(people[person].label).ids)

    cards = []
    for description in descriptions:
        if not (parts := DESCRIPTION.fullmatch(description)):
            raise HTTPException(422, "The faces were not understood. Reload the page.")
        state, person, ids = parts[1], int(parts[2]), list(map(int, parts[3].split(",")))
        if state != "unknown":
            now = ids_in(state, person)
        else:
            now = set(collection.group_of(ids[0]).ids if collection.faces(ids[:1]) else ())
        if not now.issuperset(ids):
            raise out_of_date()
        cards.append(Shown(state, people.get(person), ids))
    return cards


def person_as_shown(site: Site, number: int, seen: str | None = None) -> Person:
    """Raises if they are gone, or if their name or photos no longer give the `person_stamp`."""
    for person in site.gallery.list():
        if person.id == number and (seen is None or seen == person_stamp(site, person)):
            return person
    raise out_of_date()


def person_stamp(site: Site, person: Person) -> str:
    return stamp(person.label, [photo.id for photo in site.gallery.photos(person.label)])


def stamp(*facts: object) -> str:
    """A short text that changes if any of the facts does."""
    return sha256(ascii(facts).encode()).hexdigest()[:16]


def out_of_date() -> HTTPException:
    return HTTPException(
        409, "Nothing was done, as this has changed since the page showed it. Look again."
    )
