"""The HTTP API. Each route is one call of the library, and answers with the command line's JSON."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Annotated, Any, Protocol
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPBearer

import facefactor
from facefactor import (
    FALSE_ACCEPT_RATE,
    TOP,
    Comparison,
    EnrolledPhoto,
    Enrolment,
    Identification,
    Person,
    Removal,
)
from facefactor.web.guard import Refusal
from facefactor.web.site import CurrentSite
from facefactor.web.uploads import body_of, files_in_form, is_form, named


async def _check_query(request: Request) -> None:
    """FastAPI passes over a misspelt or repeated parameter, which may have limited an erasure."""
    route = request.app.openapi()["paths"][request.scope["route"].path][request.method.lower()]
    known = [parameter["name"] for parameter in route["parameters"]]
    try:
        given = [name for name, _ in parse_qsl(request.url.query, True, errors="strict")]
    except UnicodeDecodeError:
        raise HTTPException(422, "The query must be percent-encoded UTF-8.") from None
    if len(given) != len(set(given).intersection(known)):
        raise HTTPException(422, f"This route takes only {', '.join(known)}; each at most once.")


router = APIRouter(
    prefix="/api",
    # The guard checks the token. The bearer here only puts it in the OpenAPI description.
    dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(_check_query)],
    responses={"4XX": {"model": Refusal, "description": "Refused; nothing was changed."}},
)

BINARY = {"type": "string", "format": "binary"}
PAIR = "first", "second"


def _form(*fields: str) -> dict[str, Any]:
    schema = {"type": "object", "required": fields, "properties": dict.fromkeys(fields, BINARY)}
    return {"multipart/form-data": {"schema": schema}}


PHOTO_BODY = {
    "requestBody": {"required": True, "content": {"image/*": {"schema": BINARY}} | _form("file")}
}
PAIR_BODY = {"requestBody": {"required": True, "content": _form(*PAIR)}}

Name = Annotated[str, Query(max_length=255)]
MinFace = Annotated[int | None, Query(ge=1, le=100_000)]
Rate = Annotated[float, Query(gt=0, le=1, description="The share of strangers that may match.")]


class Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class FoundFace:
    """Only the method `deep` gives landmarks, quality and an embedding."""

    path: str | None
    box: tuple[int, int, int, int]
    landmarks: list[tuple[float, float]] | None
    confidence: float
    quality: float | None
    embedding: list[float] | None


async def _photo(
    request: Request,
    file: Annotated[str | None, Query(max_length=255, description="The photo's name.")] = None,
) -> BytesIO:
    """The body itself, or the field `file` of a form."""
    if not is_form(request):
        return named(await body_of(request), file)
    [(content, name)] = await files_in_form(request, "file")
    return named(content, file or name)


Photo = Annotated[BytesIO, Depends(_photo)]


@router.post("/identify", response_model=list[Identification], openapi_extra=PHOTO_BODY)
async def identify(
    site: CurrentSite,
    photo: Photo,
    top: Annotated[int, Query(ge=1)] = TOP,
    false_accept_rate: Rate = FALSE_ACCEPT_RATE,
    min_face: MinFace = None,
) -> Response:
    """Name every face in a photo: a list with an answer per face, or one `no_face`."""
    identify = partial(
        site.gallery.identify,
        photo,
        top=top,
        false_accept_rate=false_accept_rate,
        min_face=min_face,
    )
    return _json(await site.work(identify))


@router.post("/faces", response_model=list[FoundFace], openapi_extra=PHOTO_BODY)
async def faces(site: CurrentSite, photo: Photo, min_face: MinFace = None) -> Response:
    """Each face's box, landmarks and embedding, largest first. Nobody is named."""
    find = partial(facefactor.faces_in, photo, min_face=min_face)
    return _json(await site.work(lambda: find(**site.method_options())))


@router.post("/verify", response_model=Identification, openapi_extra=PHOTO_BODY)
async def verify(
    site: CurrentSite, photo: Photo, name: Name, false_accept_rate: Rate = FALSE_ACCEPT_RATE
) -> Response:
    """Check a photo's main face against one person. The `status` is `match` or `unknown`."""
    verify = partial(site.gallery.verify, name, photo, false_accept_rate=false_accept_rate)
    return _json(await site.work(verify))


@router.post("/compare", response_model=Comparison, openapi_extra=PAIR_BODY)
async def compare(
    site: CurrentSite, request: Request, false_accept_rate: Rate = FALSE_ACCEPT_RATE
) -> Response:
    """Whether two photos show one person: `same`, `score` and `stranger_chance`."""
    files = zip(await files_in_form(request, *PAIR), PAIR, strict=True)
    first, second = (named(content, field) for (content, _), field in files)
    compare = partial(facefactor.compare, first, second, false_accept_rate=false_accept_rate)
    return _json(await site.work(lambda: compare(**site.method_options())))


@router.post("/enroll", response_model=Enrolment, openapi_extra=PHOTO_BODY)
async def enroll(
    site: CurrentSite,
    photo: Photo,
    name: Name,
    external_id: Annotated[str | None, Query(alias="id", max_length=255)] = None,
    box: str | None = None,
    replace: bool = False,
    same_person: bool = False,
) -> Response:
    """Add a photo of a person. `box` is x,y,width,height of one face in a group photo.

    `id` comes back in answers as `external_id`, and keeps namesakes apart. A photo that is clearly
    of someone else gets status 409, unless `same_person` is true.
    """
    enroll = partial(
        site.gallery.enroll,
        name,
        photo,
        replace=replace,
        box=box_from(box),
        external_id=external_id,
        same_person=same_person,
    )
    [result] = await site.work(enroll)
    return _json(result)


@router.get("/list", response_model=list[Person] | list[EnrolledPhoto])
def list_people(site: CurrentSite, name: Annotated[str | None, Query()] = None) -> Response:
    """Everyone enrolled; or with a `name`, that person's photos and their IDs."""
    return _json(site.gallery.list() if name is None else site.gallery.photos(name))


@router.post("/rename", status_code=204)
def rename(site: CurrentSite, old: Name, new: Name, merge: bool = False) -> None:
    """Change a name. If someone has the new one already, `merge` joins the two people."""
    site.gallery.rename(old, new, merge=merge)


@router.post("/remove", response_model=Removal)
def remove(site: CurrentSite, name: str | None = None, photo: int | None = None) -> Response:
    """Erase a person by `name`, or one `photo` by its ID, for good, and say what went."""
    if name is not None and photo is None:
        removal = site.gallery.remove(name)
    elif photo is not None and name is None:
        removal = site.gallery.remove_photos(photo)
    else:
        raise HTTPException(422, "Give either a name or a photo.")
    site.history.clear()  # It may hold the person's name or face.
    return _json(removal)


def box_from(text: str | None) -> tuple[int, int, int, int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"-?\d{1,9}(, *-?\d{1,9}){3}", text):
        raise HTTPException(422, "box: expected x,y,width,height in whole pixels.")
    x, y, width, height = map(int, text.split(","))
    return x, y, width, height


def _json(answer: Result | Sequence[Result]) -> Response:
    plain = [one.to_dict() for one in answer] if isinstance(answer, Sequence) else answer.to_dict()
    return Response(json.dumps(plain), media_type="application/json")
