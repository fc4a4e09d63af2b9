"""What the page's routes answer with: a view, a question, an outcome or a plain refusal."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import PurePath
from typing import Any, NotRequired, TypedDict

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined

from facefactor.errors import FaceFactorError
from facefactor.text import counted, printable
from facefactor.web import shown, wording
from facefactor.web.history import Reversal
from facefactor.web.site import Site

templates = Environment(
    loader=PackageLoader("facefactor.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {
    "counted": counted,
    "file_name": lambda path: printable(PurePath(path).name),
    "printable": printable,
    "shown_as": shown.describe,
}
templates.globals |= {"sentence": wording.sentence}


class Outcome(TypedDict):
    message: str
    undo: NotRequired[int]
    """The number of the change, if it can be undone."""
    redo: NotRequired[int]
    go: NotRequired[str]
    """The view to show next, if not the same one."""
    report: NotRequired[str]
    """HTML for a dialog, if there is more to say than a message holds."""


class Question(Exception):
    """Nothing was done. The page asks this, and sends the action again with the answer."""

    def __init__(self, dialog: str, site: Site, **values: object) -> None:
        self.html = render_dialog(dialog, site, **values)


class PageRoute(APIRoute):
    """A route that may raise a `Question`, and whose errors are in the page's words."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                return await handle(request)
            except Question as question:
                return JSONResponse({"ask": question.html})
            except FaceFactorError as error:
                error.args = (wording.sentence(request.app.state.site.gallery, error),)
                raise

        return answer


@dataclass(frozen=True)
class Page:
    """One page of a long list."""

    items: Sequence[Any]
    number: int
    last: int
    total: int

    @classmethod
    def of(cls, items: Any, number: int, size: int = 60) -> "Page":
        last = max(1, ceil(len(items) / size))
        number = min(number, last)
        return cls(items[(number - 1) * size : number * size], number, last, len(items))


def render(request: Request, view: str, status: int = 200, **values: object) -> HTMLResponse:
    site: Site = request.app.state.site
    shared = {"site": site, "root": request.scope.get("root_path", ""), "view": view}
    return HTMLResponse(templates.get_template(f"{view}.html").render(shared | values), status)


def render_dialog(dialog: str, site: Site, **values: object) -> str:
    return templates.get_template(f"dialogs/{dialog}.html").render(values, site=site)


def undoable(site: Site, title: str, reversal: Reversal) -> Outcome:
    return {"message": f"{title}.", "undo": site.history.add(title, reversal).number}
