"""The page's pictures, which are asked for by ID and never by path."""

from base64 import b64encode
from io import BytesIO
from typing import Annotated, Any

from fastapi import APIRouter, Path, Response
from numpy.typing import NDArray
from PIL import Image

from facefactor import Face, Person
from facefactor.web.answers import PageRoute
from facefactor.web.site import CurrentSite, Site

router = APIRouter(route_class=PageRoute)

Id = Annotated[int, Path(ge=0, lt=2**63)]
MARGIN = 0.25
"""How much of a crop is shown around the face, in widths of the face."""
SIDE = 1600
"""The longest side of any picture that the page shows."""


@router.get("/crop/{photo}")
def crop(site: CurrentSite, photo: Id) -> Response:
    """An enrolled photo."""
    return Response(_jpeg(framed(site.gallery.crop(photo))), media_type="image/jpeg")


@router.get("/thumbnail/{face}")
def thumbnail(site: CurrentSite, face: Id) -> Response:
    """A scanned face."""
    return Response(site.collection.thumbnail(face), media_type="image/jpeg")


def portrait(site: Site, person: Person) -> str:
    """The address of a person's first photo."""
    return f"crop/{site.gallery.photos(person.label)[0].id}"


def framed(face: Face) -> NDArray[Any]:
    """A crop's face, with a little of what is around it."""
    x, y, width, height = face.frame
    margin = min(x, y, round(MARGIN * width))
    return face.pixels[y - margin : y + height + margin, x - margin : x + width + margin]


def data_url(pixels: NDArray[Any]) -> str:
    """A whole photo goes into its page, since an upload is kept nowhere."""
    return f"data:image/jpeg;base64,{b64encode(_jpeg(pixels)).decode()}"


def _jpeg(pixels: NDArray[Any]) -> bytes:
    image = Image.fromarray(pixels)
    image.thumbnail((SIDE, SIDE))
    image.save(file := BytesIO(), "JPEG", quality=88)
    return file.getvalue()
