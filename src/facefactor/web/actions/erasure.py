"""Erase a person or a photo, after showing exactly what will go."""

from contextlib import suppress
from functools import partial

from fastapi import APIRouter

from facefactor import DetectedFace, Person, Removal
from facefactor.errors import GalleryError
from facefactor.text import counted
from facefactor.web.actions.people import rename_person
from facefactor.web.answers import Outcome, PageRoute, Question, render_dialog
from facefactor.web.naming import spelt_like
from facefactor.web.shown import out_of_date, person_as_shown, stamp
from facefactor.web.site import CurrentSite, Site

router = APIRouter(route_class=PageRoute)


@router.post("/erase", response_model=None)
def erase(
    site: CurrentSite,
    person: int,
    seen: str,
    photo: int | None = None,
    sure: str | None = None,
    merge: int | None = None,
) -> Outcome:
    """Erase one of a person's photos; or, without one or with their last, the person."""
    with site.acting:
        return erase_or_merge(site, person_as_shown(site, person, seen), photo, sure, merge)


def erase_or_merge(
    site: Site,
    person: Person,
    photo: int | None,
    sure: str | None,
    merge: int | None,
    preface: str = "",
) -> Outcome:
    """``sure`` is the stamp of the preview that was agreed to, and ``merge`` the other answer."""
    gallery = site.gallery
    if merge is not None:
        other = person_as_shown(site, merge)
        return rename_person(site, person, other) | {"go": f"person/{other.id}"}
    if photo is None:
        remove = partial(gallery.remove, person.label)
    elif photo in [one.id for one in gallery.photos(person.label)]:
        remove = partial(gallery.remove_photos, photo)
    else:
        raise out_of_date()
    plan = remove(dry_run=True)
    if sure != (agreed := stamp(plan.people, plan.photos, plan.faces)):
        raise Question(
            "erase",
            site,
            person=person,
            plan=plan,
            agreed=agreed,
            preface="What would go has changed since you were asked." if sure else preface,
            duplicates=_duplicates(site, person, plan) if plan.people else [],
        )
    removal = remove()
    site.history.clear()
    faces = f" and {counted(len(removal.faces), 'scanned face')}" if removal.faces else ""
    outcome: Outcome = {"message": f"Erased a photo of {person.label}{faces}."}
    if removal.people:
        outcome = {"message": f"Erased {person.label}{faces}.", "go": "."}
    paths = [f"{path}: the path is kept for other people's faces" for path in removal.paths]
    if problems := [*removal.unreached, *paths]:
        title = "The name may remain here"
        outcome["report"] = render_dialog("problems", site, title=title, problems=problems)
    return outcome


def _duplicates(site: Site, person: Person, plan: Removal) -> list[Person]:
    """Who may be this same person: by their faces, by their first photo, or by their name."""
    gallery = site.gallery
    alike = {one.name for one in spelt_like(site, person.name)}.union(plan.spared)
    others = [one for one in gallery.list() if one.id != person.id]
    with suppress(GalleryError):  # A damaged photo must not stand in the way of its erasure.
        face = DetectedFace((0, 0, 0, 0), gallery.crop(plan.photos[0]))
        nearest = {one.name for one in gallery.identify(face, top=2)[0].candidates}
        alike |= {x.name for x in others if x.name in nearest and gallery.verify(x.label, face)}
    return [one for one in others if one.name in alike][:3]
