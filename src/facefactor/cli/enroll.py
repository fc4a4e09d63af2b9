"""``facefactor enroll``"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import facefactor
from facefactor.cli import options
from facefactor.cli.console import note, note_empty, note_passed_over, progress, reporting_errors
from facefactor.errors import ImageError
from facefactor.text import counted, printable

NUMBERED = re.compile(r"(img|dsc|image|photo)?[\d\W_]+", re.IGNORECASE)
"""The stem of a file that a camera named, and not a person."""


@click.command(cls=options.WithIds)
@options.gallery_argument
@click.argument("paths", metavar="PATH...", type=options.PATH, nargs=-1)
@click.option("--name", help="Whose photos these are, if their file names do not say.")
@click.option("--id", "external_id", metavar="ID", help="Their ID, which answers will carry.")
@click.option(
    "--same-person", is_flag=True, help="Take a photo even if it looks like someone else."
)
@click.option("--box", type=options.BoxType(), help="The face to take from a group photo.")
@click.option(
    "--face",
    metavar="ID...",
    type=options.FaceOrGroup(),
    multiple=True,
    help="Scanned faces or whole groups, by the IDs that `group` shows.",
)
@options.cropped_option
@options.method_option
@options.rotation_option
@options.components_option
@options.models_option
@click.option("--background", type=options.FOLDER, help="Photos of other people, to calibrate on.")
@click.option("--replace", is_flag=True, help="Drop these people's earlier photos.")
@reporting_errors()
def enroll(
    file: Path,
    paths: tuple[Path, ...],
    name: str | None,
    external_id: str | None,
    same_person: bool,
    box: tuple[int, int, int, int] | None,
    face: tuple[int | str, ...],
    cropped: bool,
    method: str | None,
    rotation: str | None,
    components: int | None,
    models: Path | None,
    background: Path | None,
    replace: bool,
) -> None:
    """Add people to a gallery, or photos to people.

    In a folder, "Ada Lovelace.jpg" and "Ada Lovelace/any.jpg" both name Ada Lovelace. A roster is
    a CSV file with the columns name, photo and optionally id. The first enrolment creates GALLERY,
    and fixes --cropped and --method.

    \b
      facefactor enroll people.db enrolled/
      facefactor enroll people.db staff.csv
      facefactor enroll people.db passport.jpg --name "Ada Lovelace"
      facefactor enroll people.db party.jpg --name "Ada Lovelace" --box 40,52,96,96
      facefactor enroll people.db --name "Ada Lovelace" --face 3 4 5
      facefactor enroll people.db --name "Ada Lovelace" --face g41
    """
    if face:
        if name is None or paths or box or background or replace or external_id:
            raise click.UsageError("--face needs --name, and no photo or option for photos.")
        _name_faces(file, name, list(face), models)
        return
    if not paths:
        raise click.UsageError("Missing argument 'PATH...'.")
    if box and (name is None or len(paths) > 1 or paths[0].is_dir()):
        raise click.UsageError("--box needs one photo, and --name.")
    rosters = [path for path in paths if facefactor.is_roster(path)]
    if (external_id and name is None) or (rosters and name is not None):
        raise click.UsageError("--id needs --name, and a roster takes neither.")
    paths = tuple(path for path in paths if path not in rosters)
    listings = {path: facefactor.list_files(path) for path in (*paths, background) if path}
    named = [
        (facefactor.person_in(path, photo), photo)
        for path in paths
        for photo in listings[path].files
    ]
    if name is None:
        _refuse_numbered_twins(named)
    empty = note_empty({path: listing.files for path, listing in listings.items()})
    rows = [(own if name is None else name, photo, external_id) for own, photo in named]

    with facefactor.Gallery(
        file,
        cropped=cropped or None,
        method=method,
        rotation=rotation,
        components=components,
        models=models,
        progress=progress,
    ) as gallery:
        how: dict[str, Any] = {"replace": replace, "same_person": same_person}
        try:
            if box:
                results = gallery.enroll(*rows[0][:2], box=box, external_id=external_id, **how)
            else:
                results = gallery.enroll_many(rows, **how) if rows else []
        except ImageError as error:
            results = [facefactor.Enrolment(None, name, "error", message=str(error))]
        results += [one for roster in rosters for one in gallery.enroll_many(roster, **how)]
        usable = any(result.status != "error" for result in results)
        if background and usable:
            results += gallery.add_background(listings[background].files)
        for result in results:
            _remark(result, replace)
        if usable:
            gallery.prepare()

    click.echo(_summary(results))
    note_passed_over(file for listing in listings.values() for file in listing.passed_over)
    sys.exit(1 if empty or any(result.status == "error" for result in results) else 0)


def _summary(results: Sequence["facefactor.Enrolment"]) -> str:
    added = [result for result in results if result.name and result.status == "added"]
    present = sum(bool(result.name) and result.status == "present" for result in results)
    people = sorted(printable(name) for name, _ in {(one.name, one.external_id) for one in added})
    line = f"Enrolled {counted(len(added), 'photo')} of {counted(len(people), 'person', 'people')}"
    if people:
        line += f" ({', '.join(people[:3])}{', ...' if len(people) > 3 else ''})"
    return f"{line}; {present} already there." if present else f"{line}."


def _name_faces(file: Path, name: str, ids: Sequence[int | str], models: Path | None) -> None:
    with facefactor.Gallery(file, models=models) as gallery:
        change = gallery.collection.enroll(name, options.faces_of(gallery.collection, ids))
    faces, photos = counted(len(change.faces), "face"), counted(len(change.enrolled), "photo")
    click.echo(f"Named {faces} {printable(name)}, and enrolled {photos}.")


def _remark(result: "facefactor.Enrolment", replace: bool) -> None:
    if result.message:
        kept = "; any earlier photos are kept" if replace and result.name else ""
        note(result.message + kept)
    if result.also_named:
        note(f"{result.path}: this photo is also enrolled as {', '.join(result.also_named)}")
    if alike := [name for name in result.resembles if name not in result.also_named]:
        note(
            f"{result.path}: {result.name} looks like {', '.join(alike[:3])}; "
            "if they are one person, `rename --merge` joins them"
        )


def _refuse_numbered_twins(named: Sequence[tuple[str, Path]]) -> None:
    """Given the folders Ada and Bob, each with a 1.jpg, do not make one person of the two."""
    first: dict[str, Path] = {}
    for name, photo in named:
        if name == photo.stem and NUMBERED.fullmatch(name):
            other = first.setdefault(name, photo)
            if other.parent != photo.parent:
                raise click.UsageError(
                    printable(
                        f"{other} and {photo} would be one person, called {name}. If the folders "
                        "are the people, give the folder that holds them; if not, enrol each apart."
                    )
                )
