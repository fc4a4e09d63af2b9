"""The commands that keep a gallery: enroll, list, remove and switch."""

import re
import sys
from collections import Counter
from pathlib import Path

import click

import facefactor
from facefactor.cli.console import note, note_empty, progress, reporting_errors
from facefactor.errors import GalleryError, NotEnrolledError
from facefactor.images.folders import named_files
from facefactor.recognition.defaults import METHOD, METHODS
from facefactor.text import printable

NUMBERED = re.compile(r"(img|dsc|image|photo)?[\d\W_]+", re.IGNORECASE)

# Paths are not checked here: a bad one gets its own line and does not stop the others.
PATH = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(path_type=Path, exists=True, file_okay=False)

gallery_argument = click.argument("file", metavar="GALLERY", type=PATH)
paths_argument = click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
models_option = click.option(
    "--models", type=FOLDER, help="The folder of weights for deep; or set FACEFACTOR_MODELS."
)


@click.command()
@gallery_argument
@paths_argument
@click.option("--name", help="Whose photos these are, if their file names do not say.")
@click.option("--cropped", is_flag=True, help="Every picture is already cropped to a face.")
@click.option("--method", type=click.Choice(METHODS), help=f"[default: {METHOD}]")
@models_option
@click.option("--background", type=FOLDER, help="Photos of other people, to calibrate on.")
@click.option("--replace", is_flag=True, help="Drop these people's earlier photos.")
@reporting_errors()
def enroll(
    file: Path,
    paths: tuple[Path, ...],
    name: str | None,
    cropped: bool,
    method: str | None,
    models: Path | None,
    background: Path | None,
    replace: bool,
) -> None:
    """Add people to a gallery, or photos to people.

    In a folder, "Ada Lovelace.jpg" and "Ada Lovelace/any.jpg" both name Ada Lovelace. The first
    enrolment creates GALLERY, and fixes --cropped and --method.

    \b
      facefactor enroll people.db enrolled/
      facefactor enroll people.db passport.jpg --name "Ada Lovelace"
    """
    listed = {path: named_files(path) for path in paths}
    if name is None:
        _refuse_numbered_twins(listed)
    empty = note_empty(listed | ({background: named_files(background)} if background else {}))
    pairs = [(own if name is None else name, p) for files in listed.values() for own, p in files]

    with facefactor.Gallery(
        file, cropped=cropped or None, method=method, models=models, progress=progress
    ) as gallery:
        results = gallery.enroll_many(pairs, replace=replace)
        counts = Counter(result.status for result in results)
        people = {result.name for result in results if result.status == "added"}
        if background and counts["error"] < len(results):
            results += gallery.add_background(background)
        for result in results:
            if result.message:
                kept = "; any earlier photos are kept" if replace and result.name else ""
                note(result.message + kept)
            if result.also_named:
                note(
                    f"{result.path}: this photo is also enrolled as {', '.join(result.also_named)}"
                )
        if any(result.status != "error" for result in results):
            gallery.prepare()

    added = _counted(counts["added"], "photo", "photos")
    whose = ", ".join(sorted(map(printable, people))[:3]) + ", ..." * (len(people) > 3)
    click.echo(f"Enrolled {added} of {_counted(len(people), 'person', 'people')}", nl=False)
    click.echo(f" ({whose})" if whose else "", nl=False)
    click.echo(f"; {counts['present']} already there." if counts["present"] else ".")
    sys.exit(1 if empty or any(result.status == "error" for result in results) else 0)


@click.command("list")
@gallery_argument
@reporting_errors()
def list_people(file: Path) -> None:
    """List who is enrolled: a name, a tab and a number of photos on each line.

    \b
      facefactor list people.db
    """
    with facefactor.Gallery(file) as gallery:
        if not file.exists():
            raise GalleryError(f"{file}: no such gallery")
        for person in gallery.list():
            print(f"{printable(person.name)}\t{person.photos}")


@click.command()
@gallery_argument
@click.argument("names", metavar="NAME...", nargs=-1)
@click.option("--background", is_flag=True, help="Erase the background photos.")
@reporting_errors()
def remove(file: Path, names: tuple[str, ...], background: bool) -> None:
    """Erase people from a gallery for good.

    \b
      facefactor remove people.db "Ada Lovelace"
    """
    if not (names or background):
        raise click.UsageError("Missing argument 'NAME...'.")
    with facefactor.Gallery(file) as gallery:
        if background:
            gallery.remove_background()
        try:
            if names:
                gallery.remove(*names)
        except NotEnrolledError as error:
            note(error)
            sys.exit(1)


@click.command()
@gallery_argument
@click.argument("method", type=click.Choice(METHODS))
@models_option
@reporting_errors()
def switch(file: Path, method: str, models: Path | None) -> None:
    """Change a gallery's method. The original photos are not needed.

    \b
      facefactor switch people.db deep --models weights/
    """
    with facefactor.Gallery(file, models=models, progress=progress) as gallery:
        gallery.switch(method)


def _refuse_numbered_twins(listed: dict[Path, list[tuple[str, Path]]]) -> None:
    """Given the folders Ada and Bob, each with a 1.jpg, do not make one person of the two."""
    first: dict[str, Path] = {}
    for name, photo in (pair for files in listed.values() for pair in files):
        if name == photo.stem and NUMBERED.fullmatch(name):
            other = first.setdefault(name, photo)
            if other.parent != photo.parent:
                raise click.UsageError(
                    printable(
                        f"{other} and {photo} would be one person, called {name}. If the folders "
                        "are the people, give the folder that holds them; if not, enrol each apart."
                    )
                )


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"
