"""``facefactor evaluate``"""

import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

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
from facefactor.text import printable

if TYPE_CHECKING:
    from facefactor.datasets import Dataset
    from facefactor.evaluation import Evaluation, Fold, Verification

COUNT = click.IntRange(1, 1000)
FOR_FOLDS = "folds", "random", "gallery", "probes", "strangers", "scheduler"


@click.command()
@data_options
@click.option("--method", "names", multiple=True, metavar="NAME[=M]", help="Repeat to compare.")
@click.option("--components", default="", metavar="M", help="Counts to try, as in 2,5,10-20.")
@click.option("--folds", type=COUNT, default=10, show_default=True, help="At most so many.")
@click.option("--random", type=COUNT, metavar="N", help="Enrol N random images of each class.")
@click.option("--gallery", metavar="GLOB", help="Enrol the images whose paths match: one fold.")
@click.option("--probes", metavar="GLOB", help="With --gallery.  [default: all the others]")
@click.option("--strangers", type=SHARE, metavar="SHARE", help="Hold this share of classes out.")
@click.option("--train", metavar="DATA|SHARE", help="Fit on other images, or on a share of people.")
@click.option("--train-pattern", metavar="GLOB", help="For --train DATA.  [default: --pattern]")
@click.option("--pairs", type=click.Path(path_type=Path), help="Verify pairs, listed as in LFW.")
@click.option("--by", metavar="PATTERN|COLUMN", help="Results by condition: '*_{pose}.png'.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For every random choice.")
@click.option(
    "--cropped/--detect",
    default=None,
    help="Take whole images, or find faces.  [default: --detect for pairs]",
)
@click.option("--models", metavar="DIR", help="The folder of weights for the method deep.")
@click.option("--csv", "form", flag_value="csv", help="Print the table as CSV.")
@click.option("--json", "form", flag_value="json", help="Print it as JSON, with the curves.")
@click.option("--latex", "form", flag_value="latex", help="Print it as a booktabs table.")
@click.option("--figures", type=click.Path(file_okay=False, path_type=Path), help="Save PDFs here.")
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
      2dpca-unit, kernel-pca, lda, kernel-fisher, laplacianfaces, lbph
      gallery-2dfa, multiview, deep  what `enroll --method` builds
      mine.py:name, module:name      an estimator or a function of your own
      features.csv, features.npy     a row of features for each image

    \b
    Examples:
      facefactor evaluate orl/ --components 2-20 --report orl.html
      facefactor evaluate orl/ --method pca=20,39 --method lda --train 0.5 --latex
      facefactor evaluate coil20/ --pattern '{label}__*' --random 4 --by '*__{angle}.png'
      facefactor evaluate lfw/ --detect --gallery '*_0001.jpg' --strangers 0.5
      facefactor evaluate lfw/ --pairs pairs.txt --method deep
    """
    from facefactor.evaluation import CopyWarning

    train_on = _training(given["train"])
    methods, components = _methods(**given)
    tables = [*methods, (given["by"] or "").rpartition(":")[0]]
    spare(given["predictions"], [data, given["pairs"], train_on, *map(Path, tables)])
    if given["figures"]:
        given["figures"].mkdir(exist_ok=True)
    options = {"components": components, "by": given["by"], "progress": progress}
    study = _verify if given["pairs"] else _identify
    with warnings.catch_warnings(action="ignore", category=CopyWarning):
        found = study(data, pattern, shape, train_on, methods, options, given)

    written = _write_files(found, f"Evaluation of {data.resolve().name}", **given)
    for warning in found.warnings:
        note(f"Warning: {warning}")
    _print(found, given["form"])
    for path in written:
        note(f"Wrote {path}")
    sys.exit(1 if found.data.skipped or (found.train and found.train.skipped) else 0)


def _identify(
    path: Path,
    pattern: str | None,
    shape: tuple[int, int] | None,
    train_on: Path | float | None,
    methods: dict[str, Any],
    options: dict[str, Any],
    given: dict[str, Any],
) -> "Evaluation":
    from facefactor import evaluation

    data, train = load(path, pattern, shape), None
    if isinstance(train_on, float):
        train, data = evaluation.split_people(data, train_on, given["seed"])
    elif train_on:
        train = load(train_on, given["train_pattern"] or pattern, data.shape)
    folds, scheduler = _folds(data, **given), given["scheduler"]
    return evaluation.evaluate(data, methods, folds, train=train, scheduler=scheduler, **options)


def _verify(
    path: Path,
    pattern: str | None,
    shape: tuple[int, int] | None,
    train_on: Path | float | None,
    methods: dict[str, Any],
    options: dict[str, Any],
    given: dict[str, Any],
) -> "Verification":
    from facefactor.datasets import load_pairs
    from facefactor.evaluation import GalleryMethod, evaluate_pairs

    source = click.get_current_context().get_parameter_source
    if clash := [name for name in FOR_FOLDS if source(name) != ParameterSource.DEFAULT]:
        raise click.UsageError(f"--pairs takes no --{clash[0]}.")
    if isinstance(train_on, float):
        raise click.UsageError("With --pairs, --train takes other images, not a share.")
    if not shape and all(isinstance(method, GalleryMethod) for method in methods.values()):
        shape = 16, 16  # These methods read the originals, so a full-size stack would be wasted.
    pairs = load_pairs(
        path, given["pairs"], pattern=pattern, shape=shape, skip_bad=True, progress=progress
    )
    for message in pairs.data.skipped:
        note(f"Skipped {message}")
    train_pattern = given["train_pattern"] or pattern
    train = load(train_on, train_pattern, pairs.data.shape) if train_on else None
    return evaluate_pairs(pairs, methods, train=train, **options)


def _write_files(
    found: "Evaluation | Verification",
    title: str,
    report: Path | None,
    predictions: Path | None,
    figures: Path | None,
    **_: Any,
) -> list[Path]:
    from facefactor import report as reports

    if predictions:
        with predictions.open("w", encoding="utf-8", newline="") as file:
            reports.write_predictions_csv(found, file)
    if report:
        write_page(report, reports.evaluation_html(found, title))
    saved = reports.save_figures(found, figures) if figures else []
    return [*filter(None, [predictions, report]), *saved]


def _print(found: "Evaluation | Verification", form: str | None) -> None:
    from facefactor import report
    from facefactor.evaluation import Evaluation
    from facefactor.report import tables

    if form:
        write = {"csv": report.write_summary_csv, "json": report.write_json}
        write.get(form, report.write_latex)(found, sys.stdout)
        return
    click.echo(printable(tables.describe(found)))
    for table in tables.result_tables(found):
        print_table(table)
    if isinstance(found, Evaluation) and (mistakes := tables.mistakes_table(found)).rows:
        print_table(mistakes)


def _training(word: str | None) -> Path | float | None:
    if word and re.fullmatch(r"\d*\.\d+", word) and not Path(word).exists():
        return float(word)
    return Path(word) if word else None


def _methods(
    names: tuple[str, ...], components: str, cropped: bool | None, models: str | None, **given: Any
) -> tuple[dict[str, Any], dict[str, list[int]]]:
    from facefactor.evaluation import GalleryMethod
    from facefactor.evaluation.methods import DEFAULTS, GALLERIES, as_method

    methods = {}
    counts: dict[str, list[int]] = {}
    for word in names or (("gallery-2dfa", "multiview") if cropped is False else DEFAULTS):
        name, _equals, own = word.partition("=")
        if name in GALLERIES:
            methods[name] = as_method(GalleryMethod(GALLERIES[name], cropped, models))
        elif cropped is False:
            raise click.UsageError(f"Only {', '.join(GALLERIES)} can find faces.")
        else:
            methods[name] = as_method(name, generic=bool(given["train"] or given["pairs"]))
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
