"""What the commands on data sets share: their options, and loading the data."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from facefactor.cli.console import note, progress
from facefactor.text import printable

if TYPE_CHECKING:
    from facefactor.datasets import Dataset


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


def load(
    path: Path,
    pattern: str | None,
    shape: tuple[int, int] | None,
    detect: bool = False,
    models: str | None = None,
) -> "Dataset":
    """Load a data set, naming each file that could not be read. ``detect`` cuts out the faces."""
    from facefactor import datasets, evaluation

    size = shape_to_read(path, shape, detect)
    data = datasets.load_images(path, pattern=pattern, shape=size, skip_bad=True, progress=progress)
    note_skipped(data)
    if detect:
        return evaluation.detect_faces(data, shape=shape, models=models, progress=progress)
    return data


def shape_to_read(
    path: Path, shape: tuple[int, int] | None, detect: bool
) -> tuple[int, int] | None:
    """Faces are cut from the original files, so a full-size stack of a folder would be wasted."""
    return (16, 16) if detect and path.is_dir() else shape


def note_skipped(data: "Dataset") -> None:
    for message in data.skipped:
        note(f"Skipped {message}")


def refuse_to_overwrite(output: Path | None, inputs: Iterable[object]) -> None:
    """Stop if the output is a file that the command reads."""
    if output and output.exists():
        files = (file for file in inputs if isinstance(file, Path) and file.exists())
        if any(map(output.samefile, files)):
            raise click.UsageError(f"That would overwrite the input {printable(output)}.")
