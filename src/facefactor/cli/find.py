"""The commands that list scanned faces: find, group and export."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import facefactor
from facefactor.cli import options
from facefactor.cli.console import note, progress, reporting_errors
from facefactor.text import counted, printable, quoted, write_csv

if TYPE_CHECKING:
    from facefactor import Collection, Faces, ScannedFace

BOX = "x", "y", "width", "height"
COLUMNS = (
    "path",
    "name",
    "face",
    *BOX,
    "score",
    "status",
    "start",
    "end",
    "time",
    "taken",
    "external_id",
)
FACES_PER_ROW = 8
"""So many faces stand in a row of a contact sheet, or in a group's line."""
SHEET_ROWS = 40


def _new_file(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    """A sheet never replaces a file, which might be one of the photos."""
    if path and path.exists():
        raise click.BadParameter(f"{printable(path)} exists already; give a new name")
    return path


NEW_FOLDER = click.Path(path_type=Path, file_okay=False)
sheet_option = click.option(
    "--sheet",
    type=options.Output(".png", ".jpg", ".jpeg"),
    callback=_new_file,
    help="Save a contact sheet of the faces and their IDs, as a new .png or .jpg.",
)


@click.command()
@options.gallery_argument
@click.argument("names", metavar="NAME...", nargs=-1)
@click.option("--like", metavar="PHOTO", type=options.PATH, help="Find whoever is in this photo.")
@click.option("--doubtful", is_flag=True, help="List the groups that may be this person instead.")
@click.option("--since", metavar="DATE", help="Only photos taken from this year, month or day on.")
@click.option("--until", metavar="DATE", help="Only photos taken up to the end of this one.")
@click.option("--copy", metavar="DIR", type=NEW_FOLDER, help="Copy the photos into this folder.")
@click.option("--link", metavar="DIR", type=NEW_FOLDER, help="Put links to them into this folder.")
@options.json_option
@options.csv_option
@sheet_option
@options.models_option
@reporting_errors()
def find(
    file: Path,
    names: tuple[str, ...],
    like: Path | None,
    doubtful: bool,
    since: str | None,
    until: str | None,
    copy: Path | None,
    link: Path | None,
    as_json: bool,
    as_csv: bool,
    sheet: Path | None,
    models: Path | None,
) -> None:
    """List the scanned photos of one person, or of several together, best first.

    A line has a path, the face's ID and its score. Tabs separate them.

    \b
      facefactor find people.db "Ada Lovelace" --sheet ada.png
      facefactor find people.db Ada Grace --since 2019 --until 2020-06 --copy both/
      facefactor find people.db --like stranger.jpg --json
    """
    options.one_format(as_json, as_csv)
    if bool(names) == bool(like) or (copy and link):
        raise click.UsageError("Give NAME... or --like, and no more than one of --copy and --link.")
    if doubtful and (len(names) != 1 or since or until):
        raise click.UsageError("--doubtful takes one NAME, and no dates.")
    with facefactor.Gallery(file, models=models, progress=progress) as gallery:
        collection = gallery.collection
        if doubtful:
            questions = collection.questions(names[0])
            faces, records = facefactor.Faces.joined(questions), _group_records(questions)
        else:
            find = partial(collection.find_like, like) if like else partial(collection.find, *names)
            faces = find(since=since, until=until)
            records = _records(faces)
        if as_csv:
            _print_csv(records, (*COLUMNS, "group_id") if doubtful else COLUMNS)
        elif as_json:
            sys.stdout.writelines(f"{json.dumps(record)}\n" for record in records)
        else:
            sys.stdout.writelines(f"{_face_line(record)}\n" for record in _once(records, names))
        if not faces:
            _note_nothing(collection, "No faces found.")
            return
        if doubtful:
            for group in questions:
                note(f"Is {_group_id(group)} ({counted(len(group), 'face')}) {names[0]}?")
            note(
                f"Answer with: facefactor decide {quoted(file)} {_group_id(questions[0])} "
                f"--is (or --not) {quoted(names[0])}"
            )
        if sheet:
            ids = [face.id for face in faces[: SHEET_ROWS * FACES_PER_ROW]]
            rows = [ids[k : k + FACES_PER_ROW] for k in range(0, len(ids), FACES_PER_ROW)]
            collection.sheet(rows).save(sheet)
        if folder := copy or link:
            _report(collection.copy(faces, folder, link=bool(link)), folder, bool(link))


@click.command()
@options.gallery_argument
@click.option(
    "--min-size",
    metavar="N",
    default=2,
    show_default=True,
    type=click.IntRange(1),
    help="How often someone must be seen to be listed. A burst counts once.",
)
@options.json_option
@options.csv_option
@sheet_option
@options.models_option
@reporting_errors()
def group(
    file: Path, min_size: int, as_json: bool, as_csv: bool, sheet: Path | None, models: Path | None
) -> None:
    """Gather the scanned faces that have no name into people.

    The most seen come first, each with an ID such as g41 and the IDs of some faces.
    `enroll --name NAME --face g41` names a whole group.

    \b
      facefactor group people.db --sheet groups.png
    """
    options.one_format(as_json, as_csv)
    with facefactor.Gallery(file, models=models, progress=progress) as gallery:
        groups = gallery.collection.groups(min_size)
        records = (record | {"name": None} for record in _group_records(groups))
        if as_csv:
            _print_csv(records, ("group", *COLUMNS, "group_id"))
        elif as_json:
            sys.stdout.writelines(f"{json.dumps(record)}\n" for record in records)
        else:
            for faces in groups:
                print(_group_line(faces))
        if not groups:
            _note_nothing(gallery.collection, "No groups of unnamed faces.")
        elif sheet:
            rows = [faces.ids[:FACES_PER_ROW] for faces in groups[:SHEET_ROWS]]
            titles = [f"{_group_id(x)}\n{counted(len(x), 'face')}" for x in groups[:SHEET_ROWS]]
            gallery.collection.sheet(rows, titles).save(sheet)


@click.command()
@options.gallery_argument
@click.option("--csv", "as_csv", is_flag=True, help="Print who is in which photo.")
@click.option("--xmp", is_flag=True, help="Write face regions into a sidecar beside each photo.")
@options.models_option
@reporting_errors()
def export(file: Path, as_csv: bool, xmp: bool, models: Path | None) -> None:
    """Save who is in which photo, for a spreadsheet, digiKam or Immich.

    \b
      facefactor export people.db --csv > people.csv
      facefactor export people.db --xmp
    """
    if as_csv == xmp:
        raise click.UsageError("Give --csv or --xmp.")
    with facefactor.Gallery(file, models=models, progress=progress) as gallery:
        if as_csv:
            _print_csv(_records(gallery.collection.named()), COLUMNS)
            return
        done = gallery.collection.write_sidecars()
    for message in *done.errors, *done.conflicts:
        note(message)
    click.echo(f"Wrote {counted(len(done.written), 'sidecar')}.")
    sys.exit(1 if done.errors else 0)


def _records(faces: Iterable["ScannedFace"]) -> Iterator[dict[str, Any]]:
    """One for each path that a face is at."""
    return (face.to_dict() | {"path": path} for face in faces for path in (face.path, *face.copies))


def _group_records(groups: Sequence["Faces"]) -> Iterator[dict[str, Any]]:
    """``group`` counts from 1, and ``group_id`` is what other commands take."""
    labels: dict[int, dict[str, Any]] = {}
    for number, faces in enumerate(groups, 1):
        label = {"group": number, "group_id": _group_id(faces)}
        labels |= dict.fromkeys(faces.ids, label)
    return (labels[one["face"]] | one for one in _records(facefactor.Faces.joined(groups)))


def _group_id(faces: "Faces") -> str:
    """It names the group by its most typical face, so no rescan can give it to another."""
    return f"g{faces.ids[0]}"


def _once(records: Iterable[dict[str, Any]], names: Sequence[str]) -> Iterable[dict[str, Any]]:
    """A photo of several people gets one line, for its best face."""
    if len(names) < 2:
        return records
    first: dict[str, dict[str, Any]] = {}
    for record in records:
        first.setdefault(record["path"], record)
    return first.values()


def _report(done: "facefactor.Copies", folder: Path, is_link: bool) -> None:
    for error in done.errors:
        note(error)
    present = f"; {len(done.present):,} already there" if done.present else ""
    verb = "Linked" if is_link else "Copied"
    note(f"{verb} {counted(len(done.made), 'file')} into {folder}{present}.")
    if done.errors:
        sys.exit(1)


def _print_csv(records: Iterable[dict[str, Any]], columns: Sequence[str]) -> None:
    flat = (record | dict(zip(BOX, record["box"], strict=True)) for record in records)
    write_csv(sys.stdout, chain([columns], (map(record.get, columns) for record in flat)))


def _face_line(record: dict[str, Any]) -> str:
    when = f"\t{record['start']:.1f} to {record['end']:.1f} s" if "start" in record else ""
    return f"{printable(record['path'])}\t{record['face']}\t{record['score'] or 0:.2f}{when}"


def _group_line(faces: "Faces") -> str:
    ids = " ".join(map(str, faces.ids[:FACES_PER_ROW]))
    if len(faces) > FACES_PER_ROW:
        ids += " ..."
    example = "".join(f", as in {printable(face.path)}" for face in faces[:1])
    return f"Group {_group_id(faces)}: {counted(len(faces), 'face')} ({ids}){example}"


def _note_nothing(collection: "Collection", message: str) -> None:
    note(message if collection.has_faces else "No faces are scanned yet; `scan` reads a folder.")
