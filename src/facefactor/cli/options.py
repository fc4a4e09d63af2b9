"""The arguments and options that several of the gallery's commands share."""

import re
from pathlib import Path
from typing import Any

import click

from facefactor.cli.console import SHARE
from facefactor.gallery.defaults import FALSE_ACCEPT_RATE, METHODS

# Paths are not checked here: a bad one gets its own line and does not stop the others.
PATH = click.Path(path_type=Path, readable=False)
ID = click.IntRange(0, 2**63 - 1)
FOLDER = click.Path(path_type=Path, exists=True, file_okay=False)


class WithIds(click.Command):
    """A command in which ``--photo 1 2`` means ``--photo 1 --photo 2``, as does ``--face``."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt: list[str] = []
        for word in args:
            if spelt[-2:-1] in (["--photo"], ["--face"]) and not word.startswith("-"):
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


gallery_argument = click.argument("file", metavar="GALLERY", type=PATH)
paths_argument = click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
cropped_option = click.option(
    "--cropped", is_flag=True, help="Every picture is already cropped to a face."
)
method_option = click.option(
    "--method", type=click.Choice(METHODS), help="[default: deep, if its weights can be had]"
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
    type=SHARE,
    help="The share of strangers that may be taken for someone else.",
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print lines of JSON.")
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print rows of CSV.")


def one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
