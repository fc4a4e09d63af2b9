"""The types of argument, and the options, that several commands share."""

import os
import re
from collections.abc import Iterable
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facefactor import FALSE_ACCEPT_RATE, METHODS
from facefactor.errors import NotEnrolledError
from facefactor.text import printable

if TYPE_CHECKING:
    from facefactor import Collection


class Number(click.FloatRange):
    """A range that also refuses NaN, which no comparison catches."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        number = super().convert(value, param, ctx)
        if isnan(number):
            self.fail("expected a number.", param, ctx)
        return number


class Id(click.ParamType[int]):
    """The ID of a face or a photo, which must fit SQLite's integers."""

    name = "ID"

    def convert(self, value: Any, param: Any, ctx: Any) -> int:
        if not re.fullmatch(r"\d{1,18}", str(value)):
            self.fail(f"expected an ID, such as 12; got {value!r:.40}.", param, ctx)
        return int(value)


class FaceOrGroup(click.ParamType[int | str]):
    """A face's ID; or, after a g, the ID of any face of an unnamed group."""

    name = "ID"

    def convert(self, value: Any, param: Any, ctx: Any) -> int | str:
        if not re.fullmatch(r"g?\d{1,18}", str(value)):
            self.fail(f"expected an ID, such as 12 or g12; got {value!r:.40}.", param, ctx)
        return str(value) if str(value).startswith("g") else int(value)


def faces_of(collection: "Collection", ids: Iterable[int | str]) -> list[int]:
    """The faces that values of `FaceOrGroup` stand for."""
    faces = []
    for one in ids:
        own = [one] if isinstance(one, int) else collection.group_of(int(one[1:])).ids
        if isinstance(one, str) and int(one[1:]) not in own:
            raise NotEnrolledError(f"{one} is no longer an unnamed group; `group` lists them anew")
        faces += own
    return faces


class Output(click.Path):
    """A file to write, checked before the long work. Its suffix keeps a slip from hitting data."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self.suffixes = suffixes

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = Path(value)
        if path.suffix.lower() not in self.suffixes:
            self.fail(f"expected a name that ends in {', '.join(self.suffixes)}")
        if not os.access(path.parent, os.X_OK):
            self.fail(f"there is no folder {printable(path.parent)} that you can use")
        return super().convert(value, param, ctx)


class WithIds(click.Command):
    """A command in which ``--photo 1 2`` means ``--photo 1 --photo 2``, as does ``--face``."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt: list[str] = []
        for word in args:
            follows_an_id = spelt[-2:-1] in (["--photo"], ["--face"])
            if follows_an_id and not word.startswith("-"):
                spelt.append(spelt[-2])
            spelt.append(word)
        return super().parse_args(ctx, spelt)


class BoxType(click.ParamType[tuple[int, ...]]):
    """Takes a box as `identify` prints it, with or without its brackets and spaces."""

    name = "X,Y,W,H"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[int, ...]:
        if not re.fullmatch(r"\[? *-?\d{1,9}(?: *, *-?\d{1,9}){3} *\]?", value):
            self.fail("expected four whole numbers, such as 40,52,96,96.", param, ctx)
        return tuple(map(int, value.strip("[]").split(",")))


# Paths are not checked here: a bad one gets its own line and does not stop the others.
PATH = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(path_type=Path, exists=True, file_okay=False)
SHARE = Number(0, 1, min_open=True, max_open=True)
FIGURE = Output(".png", ".jpg", ".svg", ".pdf")
PAGE = Output(".html", ".htm")

gallery_argument = click.argument("file", metavar="GALLERY", type=PATH)
paths_argument = click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
cropped_option = click.option(
    "--cropped", is_flag=True, help="Every picture is already cropped to a face."
)
method_option = click.option(
    "--method",
    type=click.Choice(METHODS),
    help="How faces are told apart.  [default: deep, if its weights can be had]",
)
rotation_option = click.option(
    "--rotation", metavar="R", help="For 2dfa: how its factors are rotated.  [default: quartimax]"
)
components_option = click.option(
    "--components",
    metavar="M",
    type=click.IntRange(1),
    help="For 2dfa: how many factors.  [default: 2]",
)
models_option = click.option(
    "--models", type=FOLDER, help="The folder of weights for deep; or set FACEFACTOR_MODELS."
)
min_face_option = click.option(
    "--min-face",
    metavar="PIXELS",
    type=click.IntRange(1),
    help="The width of the smallest face to look for. Larger is faster.",
)
rate_option = click.option(
    "--false-accept-rate",
    "rate",
    metavar="R",
    default=FALSE_ACCEPT_RATE,
    show_default=True,
    type=Number(0, 1, min_open=True),
    help="The share of strangers that may be taken for someone else. 1 names the nearest person.",
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print lines of JSON.")
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print rows of CSV.")


def one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
