"""``facefactor identify``"""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

import facefactor
from facefactor import TOP, report
from facefactor.cli import options
from facefactor.cli.console import note, note_empty, note_passed_over, progress, reporting_errors
from facefactor.errors import ImageError
from facefactor.text import printable, write_csv

if TYPE_CHECKING:
    from facefactor import Identification

FIRST_COLUMNS = "path", "status", "name", "x", "y", "width", "height", "message"
LAST_COLUMNS = "stranger_chance", "start", "end", "time", "external_id", "appearance"


@click.command()
@options.gallery_argument
@options.paths_argument
@click.option(
    "--top",
    metavar="K",
    type=click.IntRange(1),
    help=f"List so many candidates per face.  [default: {TOP} in JSON and CSV]",
)
@options.rate_option
@options.min_face_option
@options.json_option
@options.csv_option
@click.option(
    "--annotate",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="Save copies here, with boxes and names drawn on.",
)
@click.option(
    "--pictures",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="Save the best view of each appearance in a video here.",
)
@options.models_option
@options.scheduler_option
@reporting_errors()
def identify(
    file: Path,
    paths: tuple[Path, ...],
    top: int | None,
    rate: float,
    min_face: int | None,
    as_json: bool,
    as_csv: bool,
    annotate: Path | None,
    pictures: Path | None,
    models: Path | None,
    scheduler: str | None,
) -> None:
    """Name every face in photos, videos or folders.

    A face of nobody who is enrolled is "unknown". A video gets one line for each appearance.

    \b
      facefactor identify people.db party.jpg --annotate named/
      facefactor identify people.db photos/ --json
      facefactor identify people.db lobby.mp4 --pictures faces/
    """
    options.one_format(as_json, as_csv)
    listings = {path: facefactor.list_files(path, videos=True) for path in paths}
    photos = [photo for path in paths for photo in listings[path].files]
    with facefactor.Gallery(file, models=models, progress=progress) as gallery:
        results = gallery.identify_many(
            photos, top=top or TOP, false_accept_rate=rate, min_face=min_face, scheduler=scheduler
        )
        failed = note_empty({path: listing.files for path, listing in listings.items()})
        if as_csv:
            ranks = [(f"candidate_{k}", f"score_{k}") for k in range(1, (top or TOP) + 1)]
            write_csv(sys.stdout, [(*FIRST_COLUMNS, *sum(ranks, ()), *LAST_COLUMNS, "picture")])
        for answers in progress(results, "Identifying", len(photos)):
            problems = [answer.message for answer in answers]
            for answer in answers:
                picture = None
                if pictures and answer.picture:
                    with _collecting(problems):
                        picture = str(report.save_picture(answer, pictures))
                if as_csv:
                    write_csv(sys.stdout, [[*_row(answer, top or TOP), picture]])
                elif as_json:
                    print(json.dumps(answer.to_dict() | ({"picture": picture} if picture else {})))
                elif not answer.message:
                    print(_line(answer, top or 1, len(answers) > 1, picture))
            if annotate and not answers[0].message:
                with _collecting(problems):
                    report.save_annotated(answers, annotate, progress)
            for problem in filter(None, problems):
                note(problem)
                failed = True
    note_passed_over(file for listing in listings.values() for file in listing.passed_over)
    sys.exit(1 if failed else 0)


def _row(answer: "Identification", top: int) -> list[object]:
    ranked = [cell for candidate in answer.candidates for cell in (candidate.name, candidate.score)]
    box = answer.box or [None] * 4
    cells = [answer.path, answer.status, answer.name, *box, answer.message, *ranked]
    return cells + [None] * (2 * top - len(ranked)) + [getattr(answer, c) for c in LAST_COLUMNS]


def _line(answer: "Identification", top: int, boxed: bool, picture: str | None) -> str:
    where = f" {list(answer.box)}" if boxed and answer.box else ""
    if answer.start is not None and answer.end is not None and answer.time is not None:
        start, end, best = map(_clock, (answer.start, answer.end, answer.time))
        where = f" {start}-{end}, best at {best} {list(answer.box or ())}"
    if picture:
        where += f", saved as {picture}"
    verdict = answer.name or answer.status.replace("_", " ")
    if top > 1:
        ranked = ", ".join(f"{each.name} {each.score:.2f}" for each in answer.candidates[:top])
        verdict += f"  ({ranked})"
    elif answer.closest:
        verdict += f" (closest: {answer.closest})"
    return printable(f"{answer.path}{where}: {verdict}")


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(100 * seconds), 6000)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{hundredths / 100:05.2f}"


@contextmanager
def _collecting(problems: list[str | None]) -> Iterator[None]:
    """Note a file that cannot be saved, so that the rest go on."""
    try:
        yield
    except (ImageError, OSError) as error:
        problems.append(str(error))
