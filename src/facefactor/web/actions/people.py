"""Enrol a face of a dropped photo, and rename or merge people."""

from fastapi import APIRouter, HTTPException

from facefactor import Person, faces_in
from facefactor.web import api, changes
from facefactor.web.answers import Outcome, PageRoute, Question, undoable
from facefactor.web.naming import label_of, spelt_like, tidy, whom
from facefactor.web.pictures import data_url, framed, portrait
from facefactor.web.shown import person_as_shown
from facefactor.web.site import CurrentSite, Site

router = APIRouter(route_class=PageRoute)


@router.post("/enroll", response_model=None)
async def enroll(
    site: CurrentSite,
    photo: api.Photo,
    name: api.Name,
    box: str,
    person: int | None = None,
    same: str | None = None,
    misspelt: bool | None = None,
) -> Outcome:
    """Enrol the face in a box. ``person`` is whom its card named."""

    def work() -> Outcome:
        place = api.box_from(box)
        assert place
        [face] = faces_in(photo, boxes=[place], **site.method_options())
        pictures = [data_url(framed(face.face))]
        with site.acting:
            matched = None if person is None else person_as_shown(site, person)
            typed = tidy(name)
            if matched and misspelt:
                return rename_person(site, matched, typed)
            if matched and misspelt is None and not spelt_like(site, typed):
                raise Question("misspelt", site, person=matched, name=typed, pictures=pictures)
            who = whom(site, typed, same, is_expected=lambda x: x.id == person, pictures=pictures)
            new, reversal = changes.enroll(site.gallery, who, face)
            if new.status == "present":
                return {"message": f"{label_of(who)} has this photo already."}
            title = f"Enrolled {who}" if isinstance(who, str) else f"Added a photo of {who.label}"
            outcome = undoable(site, title, reversal)
        if new.resembles:
            outcome["message"] += f" They look like {', '.join(new.resembles[:3])}."
        return outcome

    return await site.work(work)


@router.post("/rename", response_model=None)
def rename(
    site: CurrentSite, person: int, name: api.Name, seen: str | None = None, same: str | None = None
) -> Outcome:
    with site.acting:
        who = person_as_shown(site, person, seen)
        new = whom(site, tidy(name), same, pictures=[portrait(site, who)], renamed=who)
        outcome = rename_person(site, who, new)
    return outcome | {"go": f"person/{new.id}"} if isinstance(new, Person) else outcome


def rename_person(site: Site, person: Person, new: Person | str) -> Outcome:
    """Give a person a new name, or merge them into another."""
    if isinstance(new, Person):
        title = f"Merged {person.label} into {new.label}"
    elif new in (person.name, person.label):
        raise HTTPException(422, "That is their name already.")
    else:
        title = f"Renamed {person.label} to {new}"
    return undoable(site, title, changes.rename(site.gallery, person, new))
