"""Name, confirm, reject, ignore, split or restore scanned faces."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException

from facefactor import Change, Person
from facefactor.errors import GalleryError
from facefactor.text import counted
from facefactor.web import api
from facefactor.web.actions.erasure import erase_or_merge
from facefactor.web.actions.people import rename_person
from facefactor.web.answers import Outcome, PageRoute, Question, undoable
from facefactor.web.changes import decided
from facefactor.web.naming import label_of, tidy, whom
from facefactor.web.shown import Shown, faces_as_shown, out_of_date, person_as_shown
from facefactor.web.site import CurrentSite, Site

router = APIRouter(route_class=PageRoute)

Descriptions = Annotated[list[str], Form(default_factory=list)]
"""What `shown.describe` gave for each card. A large group would not fit into an address."""


@router.post("/name", response_model=None)
def name_faces(
    site: CurrentSite,
    faces: Descriptions,
    name: api.Name,
    same: str | None = None,
    rest: Literal["too", "apart"] | None = None,
    sure: bool = False,
    anchor: int | None = None,
) -> Outcome:
    """``rest`` says whether the other faces of their groups are the same person's."""
    collection = site.collection
    with site.acting:
        cards, ids = _selected(site, faces)
        pictures = [f"thumbnail/{face}" for face in ids[:3]]

        def is_expected(person: Person) -> bool:
            theirs = collection.find(person.label), collection.doubtful(person.label)
            return {*theirs[0].ids, *theirs[1].ids}.issuperset(ids)

        who = whom(site, tidy(name), same, is_expected=is_expected, pictures=pictures)
        label = label_of(who)
        if (owner := _left_without_a_photo(site, cards, ids)) and owner.label != label:
            if not sure:
                raise Question("only", site, person=owner, name=label, merging=who != label)
            outcome = rename_person(site, owner, who)
            return outcome | {"go": f"person/{who.id}"} if isinstance(who, Person) else outcome

        changes: list[Change] = []
        if others := _rest_of_groups(site, cards, ids):
            if rest is None:
                raise Question("rest", site, name=label, ids=ids, others=others)
            if rest == "too":
                ids += others
            else:
                changes.append(collection.split(ids))
        try:
            changes.append(collection.enroll(label, ids))
        except GalleryError:
            for change in changes:
                collection.undo(change)
            raise
        title = f"Named {counted(len(changes[-1].faces), 'face')} {label}"
        outcome = _outcome(site, title, changes)
    return _staying_with(others, outcome) if anchor in ids else outcome


@router.post("/decide", response_model=None)
def decide(
    site: CurrentSite,
    faces: Descriptions,
    verdict: Literal["confirm", "reject", "ignore", "split", "clear"],
    person: int | None = None,
    anchor: int | None = None,
    sure: str | None = None,
    merge: int | None = None,
) -> Outcome:
    """To confirm or reject takes a ``person``. ``anchor`` is the face whose group is on view."""
    collection = site.collection
    with site.acting:
        cards, ids = _selected(site, faces)
        if verdict != "confirm" and (owner := _left_without_a_photo(site, cards, ids)):
            preface = (
                f"{owner.label} has no other enrolled photo, and nobody is kept without one. "
                "If this is someone else, cancel and type the right name."
            )
            return erase_or_merge(site, owner, None, sure, merge, preface)
        if sure or merge:
            raise out_of_date()
        others = _rest_of_groups(site, cards, ids) if verdict == "split" else []
        if verdict in ("confirm", "reject"):
            label = person_as_shown(site, person or 0).label
            if verdict == "confirm":
                change, title = collection.confirm(label, ids), ("Confirmed", f" as {label}")
            else:
                change, title = collection.reject(label, ids), ("Marked", f" as not {label}")
        elif verdict == "ignore":
            change, title = collection.ignore(ids), ("Ignored", "")
        elif verdict == "clear":
            change, title = collection.clear(ids), ("Restored", "")
        elif others:
            change, title = collection.split(ids), ("Took", " out of the group")
        else:
            raise HTTPException(422, "That is the whole group. Select the faces to take out.")
        verb, ending = title
        outcome = _outcome(site, f"{verb} {counted(len(change.faces), 'face')}{ending}", [change])
    return _staying_with(others, outcome) if anchor in ids else outcome


def _staying_with(others: Sequence[int], outcome: Outcome) -> Outcome:
    """When the face that a group's view is addressed by leaves it, the view stays with the rest."""
    return outcome | {"go": f"group/{others[0]}"} if others else outcome


def _selected(site: Site, descriptions: Sequence[str]) -> tuple[list[Shown], list[int]]:
    if not descriptions:
        raise HTTPException(422, "No face is selected.")
    cards = faces_as_shown(site, descriptions)
    return cards, list(dict.fromkeys(face for card in cards for face in card.ids))


def _rest_of_groups(site: Site, cards: Sequence[Shown], ids: Sequence[int]) -> list[int]:
    """The other faces without a name in these cards' groups, to which a name would pass."""
    grouped: dict[int, None] = {}
    for card in cards:
        if card.state in ("unknown", "doubtful") and card.ids[0] not in grouped:
            grouped |= dict.fromkeys(site.collection.group_of(card.ids[0]).ids)
    chosen = set(ids)
    return [face for face in grouped if face not in chosen]


def _left_without_a_photo(site: Site, cards: Sequence[Shown], ids: Sequence[int]) -> Person | None:
    """The person, if any, all of whose enrolled photos are among these faces."""
    owners = {card.person.id: card.person for card in cards if card.person}
    for owner in owners.values():
        if {photo.face for photo in site.gallery.photos(owner.label)}.issubset(ids):
            return owner
    return None


def _outcome(site: Site, title: str, changes: Sequence[Change]) -> Outcome:
    if all(change.before == change.after for change in changes):
        return {"message": "That was so already."}
    return undoable(site, title, decided(site.collection, changes))
