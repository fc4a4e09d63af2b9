"""The views of the review page. They change nothing: the `actions` do."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse

from facefactor import Faces, Identification, Person, faces_in, read_reduced
from facefactor.errors import DataError, ImageError, NotEnrolledError
from facefactor.text import folded
from facefactor.web import archive, wording
from facefactor.web.answers import Page, PageRoute
from facefactor.web.answers import render as render
from facefactor.web.api import Photo
from facefactor.web.naming import spelt_like
from facefactor.web.pictures import SIDE, Id, data_url
from facefactor.web.shown import person_stamp, stamp
from facefactor.web.site import CurrentSite, Site

router = APIRouter(route_class=PageRoute)

Number = Annotated[int, Query(ge=1, le=10**9)]
Back = Annotated[str, Query(pattern=r"^(groups|once|ignored|review)(\?page=\d{1,9})?$")]
"""The list that a group was opened from."""
GROUPS_PER_PAGE = 24


@dataclass(frozen=True)
class Narrowing:
    """Which of a person's photos are wanted."""

    beside: str = ""
    """The name of someone else who must be in the photo."""
    since: str = ""
    until: str = ""

    @property
    def query(self) -> str:
        return urlencode({key: value for key, value in vars(self).items() if value})

    def faces(self, site: Site, person: Person) -> Faces:
        """This person's faces in those photos, by date."""
        collection = site.collection
        faces = collection.find(person.label, since=self.since, until=self.until)
        if self.beside.strip():
            alike = spelt_like(site, self.beside)
            both = collection.find(person.label, alike[0].label if len(alike) == 1 else self.beside)
            faces = collection.faces(set(faces.ids).intersection(both.ids))
        return faces.by_date()


Narrowed = Annotated[Narrowing, Depends()]


@router.get("/")
def people(request: Request, site: CurrentSite, q: str = "", page: Number = 1) -> HTMLResponse:
    seen, wanted = site.collection.summary().people, folded(q)
    found = [one for one in site.gallery.list() if not wanted or wanted in folded(one.label)]
    found.sort(key=lambda person: (-seen.get(person.label, 0), person.name.casefold()))
    return render(request, "people", page=Page.of(found, page), q=q, seen=seen)


@router.get("/person/{number}")
def person(
    request: Request, site: CurrentSite, number: Id, narrowing: Narrowed, page: Number = 1
) -> HTMLResponse:
    person = _person_with(site, number)
    try:
        shown, problem = Page.of(narrowing.faces(site, person), page), None
    except (DataError, NotEnrolledError) as error:
        shown, problem = Page.of([], 1), wording.sentence(site.gallery, error)
    return render(
        request,
        "person",
        person=person,
        seen=person_stamp(site, person),
        photos=site.gallery.photos(person.label),
        page=shown,
        narrowing=narrowing,
        problem=problem,
    )


@router.get("/person/{number}/photos.zip")
def download(site: CurrentSite, number: Id, narrowing: Narrowed) -> Response:
    person = _person_with(site, number)
    paths = [face.path for face in narrowing.faces(site, person)]
    return archive.download(person.label, paths, site.folders)


@router.get("/review")
def review(request: Request, site: CurrentSite, page: Number = 1) -> HTMLResponse:
    collection, everyone = site.collection, _by_id(site)
    shown = Page.of(collection.questions(), page, GROUPS_PER_PAGE)
    doubtful = cache(lambda label: set(collection.doubtful(label).ids))
    # Should a group be in doubt between two people, its faces are asked about person by person.
    questions = [
        (first, person, [face for face in group.ids if face in doubtful(person.label)])
        for group in shown.items
        for first in group[:1]
        if (person := everyone.get(first.person))
    ]
    return render(request, "review", page=shown, questions=[x for x in questions if x[2]])


@router.get("/groups")
def groups(request: Request, site: CurrentSite, page: Number = 1) -> HTMLResponse:
    found = [] if site.is_scanning else site.collection.groups()
    return render(request, "groups", page=Page.of(found, page, GROUPS_PER_PAGE))


@router.get("/once")
def seen_once(request: Request, site: CurrentSite, page: Number = 1) -> HTMLResponse:
    collection = site.collection
    found = [] if site.is_scanning else collection.groups(1)[len(collection.groups(2)) :]
    return render(request, "once", page=Page.of(found, page))


@router.get("/ignored")
def ignored(request: Request, site: CurrentSite, page: Number = 1) -> HTMLResponse:
    found = [] if site.is_scanning else site.collection.groups(1, ignored=True)
    return render(request, "ignored", page=Page.of(found, page, GROUPS_PER_PAGE))


@router.get("/group/{face}")
def group(
    request: Request, site: CurrentSite, face: Id, page: Number = 1, back: Back = "groups"
) -> HTMLResponse:
    faces = site.collection.group_of(face)
    shown = Page.of(faces, page)
    guess = next((one for one in shown.items if one.status == "doubtful"), None)
    values = {"page": shown, "ids": faces.ids, "anchor": face, "back": back, "guess": guess}
    return render(request, "group", 200, **values)


@router.get("/ignored/{face}")
def ignored_group(
    request: Request, site: CurrentSite, face: Id, page: Number = 1, back: Back = "ignored"
) -> HTMLResponse:
    shown = Page.of(site.collection.group_of(face, ignored=True), page)
    return render(request, "ignored_group", page=shown, anchor=face, back=back)


@router.get("/face/{number}")
async def face(request: Request, site: CurrentSite, number: Id) -> HTMLResponse:
    def look() -> HTMLResponse:
        face, others = site.collection.face(number), site.collection.faces_beside(number)
        try:
            pixels, shape = site.collection.picture(number, SIDE)
            picture = data_url(pixels), shape
        except ImageError:  # The drive may be unplugged.
            picture = None
        beside = [one for one in others if one.time == face.time]
        return render(request, "face", face=face, faces=beside, picture=picture)

    return await site.work(look)


@router.get("/identify")
def identify(request: Request) -> HTMLResponse:
    return render(request, "identify", picture=None)


@router.post("/identify")
async def identify_photo(request: Request, site: CurrentSite, photo: Photo) -> HTMLResponse:
    def look() -> HTMLResponse:
        everyone = {(one.name, one.external_id): one for one in site.gallery.list()}
        if site.gallery.exists:
            answers = [answer for answer in site.gallery.identify(photo) if answer.box]
        else:
            found = faces_in(photo, **site.method_options())
            answers = [Identification(None, "unknown", box=face.box) for face in found]
        answers.sort(key=lambda answer: answer.box or ())
        pixels, shape = read_reduced(photo, SIDE)
        url = data_url(pixels)
        values = {"picture": (url, shape), "key": stamp(url), "everyone": everyone}
        return render(request, "identify", 200, faces=answers, **values)

    return await site.work(look)


@router.get("/names")
def names(site: CurrentSite) -> list[str]:
    """What the name fields suggest."""
    return [person.label for person in site.gallery.list()]


@router.get("/scan")
def scan(request: Request, site: CurrentSite) -> HTMLResponse:
    return render(request, "scan", summary=None if site.is_scanning else site.collection.summary())


def _by_id(site: Site) -> dict[int, Person]:
    return {person.id: person for person in site.gallery.list()}


def _person_with(site: Site, number: int) -> Person:
    if person := _by_id(site).get(number):
        return person
    raise HTTPException(404, "This person is no longer enrolled.")
