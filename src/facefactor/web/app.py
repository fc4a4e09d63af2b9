"""Put the API and the page together behind the guard."""

import mimetypes
import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp

from facefactor import Gallery
from facefactor.errors import (
    DifferentPersonError,
    FaceFactorError,
    ImageError,
    NotEnrolledError,
    WeightsError,
)
from facefactor.text import printable
from facefactor.web import actions, api, pages, pictures
from facefactor.web.address import PublicAddress
from facefactor.web.guard import HEALTH, LOOPBACK, Guard, Keys, Refusal, refusal
from facefactor.web.health import Health
from facefactor.web.site import Site
from facefactor.web.uploads import MAX_UPLOAD, UploadLimits


def create_app(
    gallery: Gallery,
    keys: Keys,
    *,
    folders: Sequence[Path] = (),
    hosts: tuple[str, ...] | None = LOOPBACK,
    url: str | None = None,
) -> ASGIApp:
    """An ASGI app that serves a gallery to whoever has ``keys.token``.

    The page may scan ``folders``, and no others. ``hosts`` are the names that requests may call
    the server by, or None for any. Behind a proxy, ``url`` is the address that browsers use.
    """
    public = None if url is None else PublicAddress.parse(url)
    app = FastAPI(
        title="facefactor",
        version=version("facefactor"),
        docs_url=None,  # Both of these viewers load from a CDN.
        redoc_url=None,
        max_body_size=MAX_UPLOAD,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    # Links are not resolved, so that a folder has the same path here as in `scan`.
    folders = [Path(os.path.abspath(folder)) for folder in folders]  # noqa: PTH100
    site = app.state.site = Site(gallery, folders)
    site.warm_up()
    app.include_router(api.router)
    app.add_api_route(HEALTH, Health(gallery).health, responses={503: {"model": Refusal}})
    for router in pages.router, pictures.router, actions.router:
        app.include_router(router, include_in_schema=False)
    # Windows' registry may call these plain text, which a browser will not run or apply.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in FaceFactorError, HTTPException, RequestValidationError:
        app.add_exception_handler(kind, _explain)
    return Guard(UploadLimits(app), keys, hosts, public)


async def _explain(request: Request, error: Exception) -> Response:
    """It is not run in a thread, for which a server that is stopping would not wait."""
    headers = None
    if isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        message = (
            "There is nothing at this address." if error.detail == "Not Found" else error.detail
        )
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, message = 422, f"{first['loc'][-1]}: {first['msg']}"
    elif isinstance(error, NotEnrolledError):
        status, message = 404, str(error)
    elif isinstance(error, ImageError):
        status, message = 409 if isinstance(error, DifferentPersonError) else 422, str(error)
    else:  # With a cause, it is the disk's fault or the weights', and not the caller's.
        status = 503 if error.__cause__ or isinstance(error, WeightsError) else 400
        message = str(error)
    if "text/html" in request.headers.get("accept", "") and request.method == "GET":
        return pages.render(request, "trouble", status, message=printable(message))
    return refusal(status, printable(message), headers)
