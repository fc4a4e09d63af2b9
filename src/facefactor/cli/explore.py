"""``facefactor explore``"""

import sys
from pathlib import Path
from typing import Any

import click

from facefactor.cli.console import note, reporting_errors
from facefactor.cli.experiment import PAGES, Output, data_options, load, write_page

ROTATIONS = click.Choice(["varimax", "quartimax", "promax"])


@click.command()
@data_options
@click.option("--report", type=Output(*PAGES), required=True, help="The HTML file to write.")
@click.option("--components", type=click.IntRange(1, 40), default=6, show_default=True)
@click.option("--rotation", type=ROTATIONS, default="varimax", show_default=True)
@reporting_errors()
def explore(
    data: Path, pattern: str | None, shape: tuple[int, int] | None, report: Path, **model: Any
) -> None:
    """Show what 2DFA and PCA learn from images.

    The report has a scree plot, each factor over the mean image before and after rotation,
    eigenfaces, reconstructions and a scatter of the images. DATA is as for `evaluate`.

    \b
    Examples:
      facefactor explore orl/ --report orl.html
      facefactor explore scans.npz --report scans.html --components 4 --rotation promax
    """
    from facefactor import evaluation
    from facefactor.report import exploration_html

    dataset = load(data, pattern, shape)
    found = evaluation.explore(dataset, **model)
    write_page(report, exploration_html(found, f"What is learnt from {data.resolve().name}"))
    note(f"Wrote {report}")
    sys.exit(1 if dataset.skipped else 0)
