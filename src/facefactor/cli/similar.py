"""``facefactor similar``"""

import json
import sys
from pathlib import Path
from typing import Any

import click

from facefactor.cli.console import note, note_empty, reporting_errors
from facefactor.cli.experiment import PICTURES, Output, data_options, load, print_table, spare
from facefactor.errors import DataError, ImageError


@click.command()
@data_options
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True, type=click.Path())
@click.option("--top", type=click.IntRange(1), default=5, show_default=True)
@click.option("--method", default="2dfa", show_default=True, help="Or 2dpca, pca, varimax...")
@click.option("--components", type=click.IntRange(1), help="[default: 2, or up to 100 for pca]")
@click.option("--sheet", type=Output(*PICTURES), help="Save a contact sheet of the first 50.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each query.")
@reporting_errors()
def similar(
    data: Path,
    pattern: str | None,
    shape: tuple[int, int] | None,
    queries: tuple[str, ...],
    sheet: Path | None,
    as_json: bool,
    **search: Any,
) -> None:
    """Find the images in DATA that are closest to each QUERY.

    DATA is as for `evaluate`, and need not be faces. A QUERY is an image or a folder of them.

    \b
    Examples:
      facefactor similar coil20/ cup.png --sheet closest.png
      facefactor similar scans.npz new/ --method pca --top 10 --json
    """
    from facefactor import evaluation
    from facefactor.datasets.dataset import read_grey
    from facefactor.images.folders import image_files
    from facefactor.report.tables import Table

    dataset = load(data, pattern, shape)
    listed = {Path(query): image_files(query) for query in queries}
    files, images = dict.fromkeys(file for own in listed.values() for file in own), {}
    empty = note_empty(listed)
    spare(sheet, [*dataset.originals, *files])
    for file in files:
        try:
            images[str(file)] = read_grey(file, dataset.shape)
        except ImageError as error:
            note(f"Skipped {error}")
    if not images:
        raise DataError("No query image could be read.")
    distances, found = evaluation.similar(dataset, list(images.values()), **search)
    if sheet:
        from facefactor.report.sheets import save, similar_sheet

        save(similar_sheet(dataset, list(images.values()), found), sheet)
        note(f"Wrote {sheet}")
    for path, row, indices in zip(images, distances.tolist(), found, strict=True):
        hits = [
            {"image": dataset.names[i], "label": dataset.labels[i], "distance": distance}
            for i, distance in zip(indices, row, strict=True)
        ]
        if as_json:
            click.echo(json.dumps({"path": path, "similar": hits}))
        else:
            rows = [[hit["image"], hit["label"], f"{hit['distance']:.4g}"] for hit in hits]
            print_table(Table(path, ["Image", "Label", "Distance"], rows, text_columns=2))
    sys.exit(1 if empty or dataset.skipped or len(images) < len(files) else 0)
