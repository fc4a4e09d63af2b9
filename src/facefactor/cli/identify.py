"""The commands that ask a gallery: identify and verify."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

import facefactor
from facefactor.cli.console import SHARE, note, note_empty, progress, reporting_errors
from facefactor.cli.gallery import gallery_argument, paths_argument
from facefactor.errors import ImageError
from facefactor.images.folders import image_files
from facefactor.recognition.defaults import FALSE_ACCEPT_RATE, TOP
from facefactor.recognition.results import Identification
from facefactor.text import printable, write_csv

rate_option = click.option(
    "--false-accept-rate",
    "rate",
    metavar="R",
    default=FALSE_ACCEPT_RATE,
    show_default=True,
    type=SHARE,
    help="The share of strangers that may be taken for someone enrolled.",
)


@click.command()
@gallery_argument
@paths_argument
@click.option(
    "--top", metavar="K", type=click.IntRange(1), help=f"Candidates per face. [default: {TOP}]"
)
@rate_option
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON per face.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a row of CSV per face.")
@click.option(
    "--annotate",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="Save copies here, with boxes and names drawn on.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
@reporting_errors()
def identify(
    file: Path,
    paths: tuple[Path, ...],
    top: int | None,
    rate: float,
    as_json: bool,
    as_csv: bool,
    annotate: Path | None,
    scheduler: str | None,
) -> None:
    """Name every face in photos or folders, or say that it is unknown.

    \b
      facefactor identify people.db party.jpg --annotate named/
      facefactor identify people.db probes/ --json
    """
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    listed = {path: image_files(path) for path in paths}
    photos = [photo for path in paths for photo in listed[path]]
    with facefactor.Gallery(file, progress=progress) as gallery:
        results = gallery.identify_many(
            photos, top=top or TOP, false_accept_rate=rate, scheduler=scheduler
        )
        failed = note_empty(listed)
        if as_csv:
            ranks = [(f"candidate_{k}", f"score_{k}") for k in range(1, (top or TOP) + 1)]
            columns = "path", "status", "name", "x", "y", "width", "height", "message"
            write_csv(sys.stdout, [columns + sum(ranks, ())])
        for answers in progress(results, "Identifying", len(photos)):
            for answer in answers:
                if as_csv:
                    write_csv(sys.stdout, [_row(answer, top or TOP)])
                elif as_json:
                    print(_json(answer))
                elif not answer.message:
                    print(_line(answer, top or 1, boxed=len(answers) > 1))
            problem = answers[0].message or (annotate and _annotate(answers, annotate))
            if problem:
                note(problem)
                failed = True
    sys.exit(1 if failed else 0)


@click.command()
@gallery_argument
@click.argument("name")
@click.argument("path", type=click.Path(path_type=Path))
@rate_option
@reporting_errors()
def verify(file: Path, name: str, path: Path, rate: float) -> None:
    """Check that a photo shows NAME. Exits with 0 if so, 1 if not, and 2 on trouble.

    \b
      facefactor verify people.db "Ada Lovelace" door.jpg
    """
    with facefactor.Gallery(file, progress=progress) as gallery:
        answer = gallery.verify(name, path, false_accept_rate=rate)
    print(f"{'same' if answer else 'different'} (score {answer.candidates[0].score:.2f})")
    sys.exit(0 if answer else 1)


def _json(answer: Identification) -> str:
    fields = {key: getattr(answer, key) for key in ("path", "status", "name", "box")}
    fields["candidates"] = [asdict(candidate) for candidate in answer.candidates]
    return json.dumps(fields | ({"message": answer.message} if answer.message else {}))


def _row(answer: Identification, top: int) -> list[object]:
    ranked = [cell for candidate in answer.candidates for cell in (candidate.name, candidate.score)]
    box = answer.box or [None] * 4
    cells = [answer.path, answer.status, answer.name, *box, answer.message, *ranked]
    return cells + [None] * (2 * top - len(ranked))


def _line(answer: Identification, top: int, boxed: bool) -> str:
    where = f" {list(answer.box)}" if boxed and answer.box else ""
    ranked = ", ".join(f"{each.name} {each.score:.2f}" for each in answer.candidates[:top])
    verdict = answer.name or answer.status.replace("_", " ")
    return printable(f"{answer.path}{where}: {verdict}" + (f"  ({ranked})" if top > 1 else ""))


def _annotate(answers: list[Identification], folder: Path) -> str | None:
    """Save the photo with its answers drawn on, over no other file. Returns what went wrong."""
    from facefactor.images.annotation import annotate

    photo = Path(answers[0].path or "")
    suffix = photo.suffix if photo.suffix.lower() in (".jpg", ".jpeg", ".png") else ".jpg"
    target, copy = folder / f"{photo.stem}{suffix}", 1
    while target.exists():
        copy += 1
        target = folder / f"{photo.stem}-{copy}{suffix}"
    try:
        image = annotate(photo, [(a.box, a.name or "unknown") for a in answers if a.box])
        folder.mkdir(parents=True, exist_ok=True)
        image.save(target, quality=90)
    except (ImageError, OSError) as error:
        return str(error)
    return None
