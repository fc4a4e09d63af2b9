"""Whom a typed name means. Two people are never joined, or one doubled, without a question."""

import re
from collections.abc import Callable, Sequence
from unicodedata import normalize

from fastapi import HTTPException

from facefactor import Person
from facefactor.text import folded
from facefactor.web.answers import Question
from facefactor.web.shown import out_of_date
from facefactor.web.site import Site

INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
"""What pasted text brings along. The two joiners stay, since Persian and Hindi spell with them."""
NEW = "new"
"""The answer that a name is nobody's who is enrolled. Any other answer is a person's ID."""


def tidy(typed: str) -> str:
    """A name without invisible marks or runs of spaces."""
    name = " ".join(normalize("NFC", INVISIBLE.sub("", typed)).split())
    if not folded(name):
        raise HTTPException(422, "Type a name first.")
    return name


def spelt_like(site: Site, name: str) -> list[Person]:
    """Whoever has this name, but for capitals, accents and spaces."""
    wanted = folded(name)
    return [one for one in site.gallery.list() if wanted in (folded(one.name), folded(one.label))]


def whom(
    site: Site,
    name: str,
    answer: str | None,
    *,
    is_expected: Callable[[Person], bool] = lambda _: False,
    pictures: Sequence[str] = (),
    renamed: Person | None = None,
) -> Person | str:
    """The enrolled person whom a name means, or the name itself if it is a new person's.

    If it may be an enrolled person's, this asks, beside ``pictures`` of whoever is being named.
    It does not ask about the exact name of someone whom the faces were expected to show.
    """
    alike = [one for one in spelt_like(site, name) if not (renamed and one.id == renamed.id)]
    exact = [person for person in alike if name in (person.name, person.label)]
    if not exact and (answer == NEW or not (alike or answer)):
        return name
    if answer:
        for person in alike:
            if str(person.id) == answer:
                return person
        raise out_of_date()
    if len(exact) == 1 and is_expected(exact[0]):
        return exact[0]
    raise Question(
        "same", site, name=name, people=alike, is_taken=exact, pictures=pictures, renamed=renamed
    )


def label_of(who: Person | str) -> str:
    return who if isinstance(who, str) else who.label
