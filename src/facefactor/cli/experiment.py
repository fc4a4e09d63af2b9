"""What the commands on data sets share: their options, their loading and their tables."""

import io
import os
import re
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facefactor.cli.console import note, progress
from facefactor.text import printable

if TYPE_CHECKING:
    from facefactor.datasets import Dataset
    from facefactor.report.tables import Table

PICTURES = ".png", ".jpg", ".svg", ".pdf"
PAGES = ".html", ".htm"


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


def _shape(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"([1-9]\d*)[x×]([1-9]\d*)", text)
    if not found or max(map(int, found.groups())) > 1024:
        raise click.BadParameter("expected rows and columns up to 1024, as in 112x92")
    return int(found[1]), int(found[2])


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """The argument DATA, and the options that `load` takes."""
    shape = "Resize the images.  [default: the commonest size, within 256 pixels]"
    pattern = "Where the class stands in a file's path, as in '{label}_*.png'."
    command = click.option("--shape", metavar="ROWSxCOLS", callback=_shape, help=shape)(command)
    command = click.option("--pattern", metavar="GLOB", help=pattern)(command)
    return click.argument("data", type=click.Path(path_type=Path))(command)


def load(path: Path, pattern: str | None, shape: tuple[int, int] | None) -> "Dataset":
    """Load a data set, naming each file that could not be read."""
    from facefactor.datasets import load_images

    data = load_images(path, pattern=pattern, shape=shape, skip_bad=True, progress=progress)
    for message in data.skipped:
        note(f"Skipped {message}")
    return data


def spare(output: Path | None, inputs: Iterable[object]) -> None:
    """Refuse to write over a file that the command reads."""
    if output and output.exists():
        files = (file for file in inputs if isinstance(file, Path) and file.exists())
        if any(map(output.samefile, files)):
            raise click.UsageError(f"That would overwrite the input {printable(output)}.")


def print_table(table: "Table") -> None:
    from rich.console import Console
    from rich.table import Column
    from rich.table import Table as Grid

    columns = (
        Column(printable(title), justify="left" if i < table.text_columns else "right")
        for i, title in enumerate(table.header)
    )
    grid = Grid(*columns, box=None, pad_edge=False)
    for row in table.rows:
        grid.add_row(*map(printable, row))
    # Names are shown as they are, and never cut or wrapped to fit the terminal.
    plain = Console(file=io.StringIO(), width=10**6, markup=False, emoji=False, color_system=None)
    with plain.capture() as captured:
        plain.print(grid)
    click.echo(f"\n{printable(table.title)}")
    for line in captured.get().splitlines():
        click.echo(line.rstrip())
    if table.caption:
        click.echo(textwrap.fill(printable(table.caption), 80))


def write_page(path: Path, html: str) -> None:
    """Commands write their files first, as a reader such as `head` may cut the printing short."""
    path.write_text(html, encoding="utf-8")
