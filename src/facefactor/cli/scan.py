"""The commands that change what is known of a collection: scan, decide and forget."""

import json
import sys
from pathlib import Path

import click

import facefactor
from facefactor.cli import options
from facefactor.cli.console import note, note_passed_over, note_skipped, progress, reporting_errors
from facefactor.text import counted, quoted


@click.command()
@options.gallery_argument
@options.paths_argument
@click.option("--import-names", is_flag=True, help="Take over the faces that are tagged in XMP.")
@click.option(
    "--exclude", metavar="GLOB", multiple=True, help="Leave this out, in later scans too."
)
@click.option("--include", metavar="GLOB", multiple=True, help="Drop an earlier --exclude.")
@click.option("--restore-erased", is_flag=True, help="Read again the faces that were erased here.")
@options.min_face_option
@options.cropped_option
@options.models_option
@options.scheduler_option
@options.json_option
@reporting_errors()
def scan(
    file: Path,
    paths: tuple[Path, ...],
    import_names: bool,
    exclude: tuple[str, ...],
    include: tuple[str, ...],
    restore_erased: bool,
    min_face: int | None,
    cropped: bool,
    models: Path | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Remember every face in folders of photos and videos.

    Run it again to take in what was added, changed, moved or deleted. It never changes a photo.

    \b
      facefactor scan people.db photos/
      facefactor scan people.db photos/ --import-names --exclude Screenshots
    """
    with facefactor.Gallery(
        file, cropped=cropped or None, models=models, progress=progress
    ) as gallery:
        done = gallery.collection.scan(
            *paths,
            min_face=min_face,
            exclude=exclude,
            include=include,
            import_names=import_names,
            restore_erased=restore_erased,
            scheduler=scheduler,
        )
    for message in *done.errors, *done.notes:
        note(message)
    click.echo(json.dumps(done.to_dict()) if as_json else _summary(done, import_names))
    note_passed_over(done.passed_over)
    note_skipped(done.skipped)
    for folder, count in done.away.items():
        note(
            f"{folder} is away, so the faces of its {counted(count, 'file')} are kept. "
            f"If it is gone for good, run: facefactor forget {quoted(file)} {quoted(folder)}"
        )
    if done.tagged and not import_names:
        note(
            f"Names are tagged in {counted(done.tagged, 'photo')}; --import-names takes them over."
        )
    sys.exit(1 if done.errors else 0)


@click.command()
@options.gallery_argument
@click.argument("ids", metavar="ID...", type=options.FaceOrGroup(), nargs=-1, required=True)
@click.option("--is", "confirmed", metavar="NAME", help="They are this enrolled person.")
@click.option("--not", "rejected", metavar="NAME", help="They are not this person.")
@click.option("--ignore", is_flag=True, help="Leave them out of every search, group and export.")
@click.option("--split", is_flag=True, help="Take them out of their group, into one of their own.")
@click.option("--clear", is_flag=True, help="Drop all that was said of them.")
@reporting_errors()
def decide(
    file: Path,
    ids: tuple[int | str, ...],
    confirmed: str | None,
    rejected: str | None,
    ignore: bool,
    split: bool,
    clear: bool,
) -> None:
    """Confirm, reject or ignore scanned faces.

    `find` and `group` print their IDs, and g41 is a whole group. Decisions outlast rescans and
    moved files.

    \b
      facefactor decide people.db 41 57 --not "Ada Lovelace"
      facefactor decide people.db g88 --ignore
    """
    if (confirmed is not None) + (rejected is not None) + ignore + split + clear != 1:
        raise click.UsageError("Give one of --is, --not, --ignore, --split and --clear.")
    with facefactor.Gallery(file) as gallery:
        faces = options.faces_of(gallery.collection, ids)
        if confirmed is not None:
            gallery.collection.confirm(confirmed, faces)
        elif rejected is not None:
            gallery.collection.reject(rejected, faces)
        elif ignore:
            gallery.collection.ignore(faces)
        elif split:
            gallery.collection.split(faces)
        else:
            gallery.collection.clear(faces)


@click.command()
@options.gallery_argument
@options.paths_argument
@reporting_errors()
def forget(file: Path, paths: tuple[Path, ...]) -> None:
    """Erase all that was scanned or decided in a folder. The photos themselves stay.

    \b
      facefactor forget people.db photos/2019
    """
    with facefactor.Gallery(file) as gallery:
        counts = {path: gallery.collection.forget(path) for path in paths}
    for path, count in counts.items():
        if not count:
            note(f"{path}: no scanned files are there")
    click.echo(f"Forgot {counted(sum(counts.values()), 'file')}.")
    sys.exit(0 if all(counts.values()) else 1)


def _summary(done: "facefactor.Scan", import_names: bool) -> str:
    parts = [f"Found {counted(done.faces, 'face')} in {counted(done.read, 'new or changed file')}"]
    others = {"unchanged": done.unchanged, "moved or copied": done.moved, "gone": done.forgotten}
    others["skipped"] = len(done.skipped)
    parts += [f"{count} {what}" for what, count in others.items() if count]
    parts += [f"imported the names of {counted(done.imported, 'face')}"] * import_names
    return "; ".join(parts) + "."
