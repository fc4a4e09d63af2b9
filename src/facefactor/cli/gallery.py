"""The commands that keep a gallery in order: list, rename and switch."""

import json
from pathlib import Path

import click

import facefactor
from facefactor.cli import options
from facefactor.cli.console import progress, reporting_errors
from facefactor.errors import GalleryError
from facefactor.text import counted, printable


@click.command("list")
@options.gallery_argument
@click.argument("name", required=False)
@options.json_option
@reporting_errors()
def list_people(file: Path, name: str | None, as_json: bool) -> None:
    """List who is enrolled, or one person's photos.

    A line has a name, a number of photos and any external ID; or, given NAME, a photo's ID,
    when it was added and its file's name. Tabs separate them.

    \b
      facefactor list people.db
      facefactor list people.db "Ada Lovelace"
    """
    with facefactor.Gallery(file) as gallery:
        if not file.exists():
            raise GalleryError(f"{file}: no such gallery")
        rows = gallery.list() if name is None else gallery.photos(name)
    columns = ("name", "photos") if name is None else ("id", "added", "file")
    for fields in (row.to_dict() for row in rows):
        cells = [printable(fields[column] or "") for column in columns]
        cells += [fields["external_id"]] if "external_id" in fields else []
        print(json.dumps(fields) if as_json else "\t".join(cells))


@click.command()
@options.gallery_argument
@click.argument("old")
@click.argument("new")
@click.option("--merge", is_flag=True, help="If NEW is enrolled already, join the two people.")
@reporting_errors()
def rename(file: Path, old: str, new: str, merge: bool) -> None:
    """Change a person's name.

    \b
      facefactor rename people.db "Ada Byron" "Ada Lovelace"
    """
    with facefactor.Gallery(file) as gallery:
        gallery.rename(old, new, merge=merge)


@click.command()
@options.gallery_argument
@click.argument("method", type=click.Choice(facefactor.METHODS))
@options.rotation_option
@options.components_option
@options.models_option
@reporting_errors()
def switch(
    file: Path, method: str, rotation: str | None, components: int | None, models: Path | None
) -> None:
    """Change a gallery's method. The original photos are not needed.

    \b
      facefactor switch people.db deep
    """
    with facefactor.Gallery(file, models=models, progress=progress) as gallery:
        gallery.switch(method, rotation=rotation, components=components)
        people = gallery.list()
    photos = counted(sum(person.photos for person in people), "photo")
    click.echo(
        f"Switched to {method}, with {photos} of {counted(len(people), 'person', 'people')}."
    )
