"""``facefactor remove``"""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

import facefactor
from facefactor.cli import options
from facefactor.cli.console import note, reporting_errors
from facefactor.errors import PartlyRemovedError
from facefactor.text import counted, printable, quoted

MAX_LISTED = 10
"""So many folders are listed, and the rest are counted."""


@click.command(cls=options.WithIds)
@options.gallery_argument
@click.argument("names", metavar="NAME...", nargs=-1)
@click.option(
    "--photo",
    "photos",
    metavar="ID...",
    type=options.Id(),
    multiple=True,
    help="Erase these photos, by the IDs that `list GALLERY NAME` shows.",
)
@click.option(
    "--face",
    "faces",
    metavar="ID...",
    type=options.Id(),
    multiple=True,
    help="Erase these scanned faces, by the IDs that `find` and `group` show.",
)
@click.option("--background", is_flag=True, help="Erase the background photos.")
@click.option("--dry-run", is_flag=True, help="Only say what would be erased.")
@click.option("--yes", is_flag=True, help="Do not ask before erasing scanned faces.")
@options.json_option
@options.models_option
@reporting_errors()
def remove(
    file: Path,
    names: tuple[str, ...],
    photos: tuple[int, ...],
    faces: tuple[int, ...],
    background: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    models: Path | None,
) -> None:
    """Erase people, photos or faces for good.

    A person's scanned faces go with them, and so does their name in the sidecars that this gallery
    wrote. Your photos stay.

    \b
      facefactor remove people.db "Ada Lovelace" --dry-run
      facefactor remove people.db --photo 12 13
      facefactor remove people.db --face 41 57
    """
    if not (names or photos or faces or background):
        raise click.UsageError("Missing argument 'NAME...'.")
    if bool(names) + bool(photos) + bool(faces) > 1:
        raise click.UsageError("Give names, --photo or --face, and only one of them.")
    with facefactor.Gallery(file, models=models) as gallery:
        if photos or faces:
            erase = partial(
                gallery.remove_photos if photos else gallery.remove_faces, *photos, *faces
            )
        else:
            erase = partial(gallery.remove, *names)
        if sys.stdin.isatty() and not (yes or dry_run):
            planned, _ = _attempt(partial(erase, dry_run=True))
            if planned.faces:
                for line in _lines(planned, file, "This will erase"):
                    note(line)
                click.confirm("There is no undo. Go on?", abort=True, err=True)
        done, missing = _attempt(partial(erase, dry_run=dry_run))
        if background and not dry_run:
            gallery.remove_background()
    verb = "Would erase" if dry_run else "Erased"
    lines = [*_lines(done, file, verb), *[f"{verb} the background photos."] * background]
    for line in [json.dumps(done.to_dict())] if as_json else map(printable, lines):
        click.echo(line)
    for message in done.unreached:
        note(message)
    if missing:
        raise missing


def _attempt(erase: "partial[facefactor.Removal]") -> tuple["facefactor.Removal", Exception | None]:
    try:
        return erase(), None
    except PartlyRemovedError as error:
        return error.removal, error


def _lines(done: "facefactor.Removal", file: Path, verb: str) -> Iterator[str]:
    if not (done.photos or done.faces):
        return
    who = f"{', '.join(done.people)}: " if done.people else ""
    photos = counted(len(done.photos), "enrolled photo")
    faces = counted(len(done.faces), "scanned face")
    yield f"{verb} {who}{photos} and {faces}."
    for folder, count in list(done.folders.items())[:MAX_LISTED]:
        yield f"  {counted(count, 'face')} in {folder}"
    if len(done.folders) > MAX_LISTED:
        yield f"  and more in {counted(len(done.folders) - MAX_LISTED, 'other folder')}"
    if done.sidecars:
        yield f"  the names in {counted(len(done.sidecars), 'sidecar')}, such as {done.sidecars[0]}"
    for name, count in done.spared.items():
        yield f"Kept for {name}, whose they seem to be: {counted(count, 'face')}."
    if done.paths:
        yield "These stored paths still spell the name, as other faces are in those photos:"
        for path, ids in done.paths.items():
            yield f"  {path} (faces {' '.join(map(str, ids))})"
        yield f"To erase them: facefactor remove {quoted(file)} --face ID..."
        yield f"Or all that was scanned there: facefactor forget {quoted(file)} PATH"
