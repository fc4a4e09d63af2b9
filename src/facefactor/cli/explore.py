"""``facefactor explore``"""

import sys
from pathlib import Path
from typing import Any

import click

from facefactor.cli import options
from facefactor.cli.console import note, reporting_errors
from facefactor.cli.experiment import data_options, load

ROTATIONS = click.Choice(["varimax", "quartimax", "promax"])


@click.command()
@data_options
@click.option("--report", type=options.PAGE, required=True, help="The HTML file to write.")
@click.option(
    "--components",
    metavar="M",
    type=click.IntRange(1, 40),
    default=6,
    show_default=True,
    help="Factors to show.",
)
@click.option("--rotation", type=ROTATIONS, default="varimax", show_default=True)
@click.option("--detect", is_flag=True, help="Cut the central face out of each photo first.")
@click.option("--models", metavar="DIR", help="The folder of weights for --detect.")
@reporting_errors()
def explore(
    data: Path,
    pattern: str | None,
    shape: tuple[int, int] | None,
    report: Path,
    detect: bool,
    models: str | None,
    **model: Any,
) -> None:
    """Show what 2DFA and PCA learn from images.

    The report has a scree plot, each factor over the mean image before and after rotation,
    eigenfaces, reconstructions and a scatter of the images. DATA is as for `evaluate`.

    \b
      facefactor explore orl/ --report orl.html
      facefactor explore scans.npz --report scans.html --components 4 --rotation promax
    """
    from facefactor import evaluation
    from facefactor.report import exploration_html

    dataset = load(data, pattern, shape, detect, models)
    found = evaluation.explore(dataset, **model)
    report.write_text(
        exploration_html(found, f"What is learnt from {data.resolve().name}"), "utf-8"
    )
    note(f"Wrote {report}")
    sys.exit(1 if dataset.skipped else 0)
