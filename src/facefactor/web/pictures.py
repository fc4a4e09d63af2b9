"""The page's pictures, which are asked for by ID and never by path."""

from io import BytesIO
from typing import Annotated

from fastapi import APIRouter, Path, Response
from PIL import Image

from facefactor.linalg.arrays import Array
from facefactor.web.site import CurrentSite

router = APIRouter()

Id = Annotated[int, Path(ge=0, lt=2**63)]
MARGIN = 0.25
"""How much of a crop is shown around the face, in widths of the face."""
SIDE = 1600


@router.get("/crop/{photo}")
def crop(site: CurrentSite, photo: Id) -> Response:
    """An enrolled photo."""
    face = site.gallery.crop(photo)
    x, y, width, height = face.frame
    margin = min(x, y, round(MARGIN * width))
    return _image(
        jpeg(face.pixels[y - margin : y + height + margin, x - margin : x + width + margin])
    )


@router.get("/thumbnail/{face}")
def thumbnail(site: CurrentSite, face: Id) -> Response:
    """A scanned face."""
    return _image(site.collection.thumbnail(face))


def jpeg(pixels: Array) -> bytes:
    image = Image.fromarray(pixels)
    image.thumbnail((SIDE, SIDE))
    image.save(file := BytesIO(), "JPEG", quality=88)
    return file.getvalue()


def _image(content: bytes) -> Response:
    return Response(content, media_type="image/jpeg")
