"""``facefactor evaluate``"""

import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facefactor.cli.console import SHARE, note, progress, reporting_errors
from facefactor.cli.experiment import (
    PAGES,
    Output,
    data_options,
    load,
    print_table,
    spare,
    write_page,
)

if TYPE_CHECKING:
    from facefactor.datasets import Dataset
    from facefactor.evaluation import Fold

COUNT = click.IntRange(1, 1000)


@click.command()
@data_options
@click.option("--method", "names", multiple=True, metavar="NAME[=M]", help="Repeat to compare.")
@click.option("--components", default="", metavar="M", help="Counts to try, as in 2,5,10-20.")
@click.option("--folds", type=COUNT, default=10, show_default=True, help="At most so many.")
@click.option("--random", type=COUNT, metavar="N", help="Enrol N random images of each class.")
@click.option("--gallery", metavar="GLOB", help="Enrol the images whose paths match: one fold.")
@click.option("--probes", metavar="GLOB", help="With --gallery.  [default: all the others]")
@click.option("--strangers", type=SHARE, metavar="SHARE", help="Hold this share of classes out.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For --random and --strangers.")
@click.option("--cropped/--detect", default=True, help="Take whole images, or find the faces.")
@click.option("--models", metavar="DIR", help="The models of the method deep.")
@click.option("--csv", "form", flag_value="csv", help="Print the table as CSV.")
@click.option("--json", "form", flag_value="json", help="Print it as JSON, with the curves.")
@click.option("--report", type=Output(*PAGES), help="Write an HTML report with plots.")
@click.option("--predictions", type=Output(".csv"), help="Write every probe's answer as CSV.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on Dask. Its workers see the images.")
@reporting_errors()
def evaluate(data: Path, pattern: str | None, shape: tuple[int, int] | None, **given: Any) -> None:
    """Compare methods on labelled images.

    DATA is a folder per class, a flat folder with --pattern, a CSV of paths and labels, or a .npz
    or .mat file. By default fold k enrols the k-th image of each class and probes with the rest.

    \b
    Methods; the first is the baseline of the paired tests:
      pca, 2dpca, 2dfa               the default three
      varimax, quartimax, promax     2DFA by its rotation; also unrotated
      2dpca-unit, kernel-pca, lda
      gallery-2dfa, multiview, deep  what `enroll --method` builds
      module:name                    any scikit-learn estimator or pipeline

    \b
    Examples:
      facefactor evaluate orl/ --components 2-20 --report orl.html
      facefactor evaluate orl/ --method pca=20,39 --method multiview --strangers 0.5
      facefactor evaluate coil20/ --pattern '{label}__*' --random 4 --csv
      facefactor evaluate lfw/ --detect --gallery '*_0001.jpg'
    """
    from facefactor import evaluation
    from facefactor.report import tables

    methods, components = _methods(**given)
    dataset = load(data, pattern, shape)
    spare(given["predictions"], [data])
    with warnings.catch_warnings(action="ignore", category=evaluation.CopyWarning):
        found = evaluation.evaluate(
            dataset,
            methods,
            _folds(dataset, **given),
            components=components,
            scheduler=given["scheduler"],
            progress=progress,
        )
    for warning in found.warnings:
        note(f"Warning: {warning}")
    if given["form"] == "csv":
        tables.write_summary_csv(found, sys.stdout)
    elif given["form"] == "json":
        tables.write_json(found, sys.stdout)
    else:
        click.echo(tables.describe(found))
        for table in tables.results_table(found), tables.mistakes_table(found):
            if table.rows:
                print_table(table)
    if given["predictions"]:
        with given["predictions"].open("w", encoding="utf-8", newline="") as file:
            tables.write_predictions_csv(found, file)
    if given["report"]:
        from facefactor.report import evaluation_html

        write_page(given["report"], evaluation_html(found, f"Evaluation of {data.resolve().name}"))
    sys.exit(1 if dataset.skipped else 0)


def _methods(
    names: tuple[str, ...], components: str, cropped: bool, models: str | None, **_: Any
) -> tuple[dict[str, Any], dict[str, list[int]]]:
    from facefactor.evaluation import GalleryMethod
    from facefactor.evaluation.methods import DEFAULTS, GALLERIES, as_method

    methods = {}
    counts: dict[str, list[int]] = {}
    for word in names or (DEFAULTS if cropped else ("gallery-2dfa", "multiview")):
        name, _equals, own = word.partition("=")
        if name in GALLERIES:
            methods[name] = as_method(GalleryMethod(GALLERIES[name], cropped, models))
        elif cropped:
            methods[name] = as_method(name)
        else:
            raise click.UsageError(f"Only {', '.join(GALLERIES)} can find faces.")
        counts[name] = counts.get(name, []) + _counts(own or components)
    return methods, counts


def _counts(text: str) -> list[int]:
    counts: list[int] = []
    for part in filter(None, text.split(",")):
        found = re.fullmatch(r"\s*([1-9]\d{0,3})(?:-(\d{1,4}))?\s*", part)
        if not found or not (span := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise click.UsageError(f"Expected counts of components, as in 2,5,10-20; got {part!r}.")
        counts += span
    return counts


def _folds(
    data: "Dataset",
    folds: int,
    random: int | None,
    gallery: str | None,
    probes: str | None,
    strangers: float | None,
    seed: int,
    **_: Any,
) -> "list[Fold]":
    from facefactor.evaluation import protocols

    if gallery and random:
        raise click.UsageError("Choose either --gallery or --random.")
    if probes and not gallery:
        raise click.UsageError("--probes needs --gallery.")
    if gallery:
        chosen = protocols.fixed_gallery(data.names, gallery, probes)
    elif random:
        chosen = protocols.random_photos(data.labels, random, folds, seed)
    else:
        chosen = protocols.kth_photo(data.labels, folds)
    return protocols.open_set(chosen, data.labels, strangers, seed) if strangers else chosen
