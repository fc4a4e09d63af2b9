"""The HTTP API. Each route is one call of the library, and answers with the command line's JSON."""

import json
import re
from collections.abc import Sequence
from functools import partial
from io import BytesIO
from typing import Annotated, Any, Protocol
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPBearer
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

import facefactor
from facefactor import (
    FALSE_ACCEPT_RATE,
    TOP,
    Comparison,
    EnrolledPhoto,
    Enrolment,
    Identification,
    Person,
)
from facefactor.web.guard import MAX_UPLOAD, Refusal
from facefactor.web.site import CurrentSite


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
PHOTO_BODY = {"requestBody": {"required": True, "content": {"image/*": {"schema": BINARY}}}}
PAIR_FORM = {"type": "object", "required": PAIR, "properties": dict.fromkeys(PAIR, BINARY)}
PAIR_BODY = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": PAIR_FORM}}}
}

Name = Annotated[str, Query(max_length=255)]
Rate = Annotated[float, Query(gt=0, le=1, description="The share of strangers that may match.")]


class Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


async def _photo(
    request: Request,
    file: Annotated[str | None, Query(max_length=255, description="The photo's name.")] = None,
) -> BytesIO:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "Send the photo itself as the body, not a form.")
    return _named(await request.body(), file)


Photo = Annotated[BytesIO, Depends(_photo)]


@router.post("/identify", response_model=list[Identification], openapi_extra=PHOTO_BODY)
async def identify(
    site: CurrentSite,
    photo: Photo,
    top: Annotated[int, Query(ge=1)] = TOP,
    false_accept_rate: Rate = FALSE_ACCEPT_RATE,
    min_face: Annotated[int | None, Query(ge=1, le=100_000)] = None,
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
    first, second = await _pair(request)
    compare = partial(facefactor.compare, first, second, false_accept_rate=false_accept_rate)
    return _json(await site.work(lambda: compare(**site.method_options())))


@router.post("/enroll", response_model=Enrolment, openapi_extra=PHOTO_BODY)
async def enroll(
    site: CurrentSite, photo: Photo, name: Name, box: str | None = None, replace: bool = False
) -> Response:
    """Add a photo of a person. `box` is x,y,width,height of one face in a group photo."""
    enroll = partial(site.gallery.enroll, name, photo, replace=replace, box=box_from(box))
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


@router.post("/remove", status_code=204)
def remove(site: CurrentSite, name: str | None = None, photo: int | None = None) -> None:
    """Erase a person by `name`, or one `photo` by its ID, for good."""
    if name is not None and photo is None:
        site.gallery.remove(name)
    elif photo is not None and name is None:
        site.gallery.remove_photos(photo)
    else:
        raise HTTPException(422, "Give either a name or a photo.")
    site.history.clear()  # It may hold the person's name or face.


def box_from(text: str | None) -> tuple[int, int, int, int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"-?\d{1,9}(, *-?\d{1,9}){3}", text):
        raise HTTPException(422, "box: expected x,y,width,height in whole pixels.")
    x, y, width, height = map(int, text.split(","))
    return x, y, width, height


async def _pair(request: Request) -> list[BytesIO]:
    problem = HTTPException(422, "Send a multipart form with the files `first` and `second`.")
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise problem
    parser = MultiPartParser(request.headers, request.stream(), max_files=2, max_fields=2)
    parser.spool_max_size = 2 * MAX_UPLOAD  # Past this it would write to the temporary folder.
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError):
        raise problem from None
    files = {field: file for field in PAIR if isinstance(file := form.get(field), UploadFile)}
    photos = [_named(await file.read(), field) for field, file in files.items()]
    await form.close()
    if len(photos) != len(PAIR):
        raise problem
    return photos


def _named(content: bytes, name: str | None) -> BytesIO:
    photo = BytesIO(content)
    photo.name = name
    return photo


def _json(answer: Result | Sequence[Result]) -> Response:
    plain = [one.to_dict() for one in answer] if isinstance(answer, Sequence) else answer.to_dict()
    return Response(json.dumps(plain), media_type="application/json")
