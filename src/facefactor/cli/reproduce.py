"""``facefactor reproduce``"""

import sys
import warnings
from pathlib import Path

import click

from facefactor.cli.console import note, progress, reporting_errors
from facefactor.cli.experiment import PAGES, Output, print_table, write_page


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--report", type=Output(*PAGES), help="Write an HTML report, with Figure 1.")
@reporting_errors()
def reproduce(data: Path, report: Path | None) -> None:
    """Run the 2DFA paper's experiments, beside its figures.

    DATA is the ORL folder, for Table 1, or a Yale B folder, for Table 2.

    \b
    Examples:
      facefactor reproduce orl/
      facefactor reproduce ExtendedYaleB/ --report yale.html
    """
    from facefactor import evaluation
    from facefactor.report import tables

    with warnings.catch_warnings(action="ignore", category=evaluation.CopyWarning):
        found = evaluation.reproduce(data, progress=progress)
    if report:
        from facefactor.report import reproduction_html

        write_page(report, reproduction_html(found))
    skipped = found.evaluation.data.skipped
    for message in skipped:
        note(f"Skipped {message}")
    for warning in found.evaluation.warnings:
        note(f"Warning: {warning}")
    click.echo(tables.describe(found.evaluation))
    if found.caveat:
        click.echo(found.caveat)  # part of the result, so that a saved table carries it
    for table in tables.paper_tables(found):
        print_table(table)
    if report:
        note(f"Wrote {report}")
    sys.exit(1 if skipped else 0)
