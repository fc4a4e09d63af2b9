"""``facefactor evaluate``"""

import re
import sys
import warnings
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Options:
    data: Path
    pattern: str | None
    shape: tuple[int, int] | None
    names: tuple[str, ...]
    components: str
    folds: int
    random: int | None
    gallery: str | None
    probes: str | None
    strangers: float | None
    train: Path | float | None
    train_pattern: str | None
    pairs: Path | None
    by: str | None
    seed: int
    cropped: bool | None
    models: str | None
    form: str | None
    figures: Path | None
    report: Path | None
    predictions: Path | None
    scheduler: str | None


def _training(ctx: click.Context, param: click.Parameter, word: str | None) -> Path | float | None:
    if word and re.fullmatch(r"\d*\.\d+", word) and not Path(word).exists():
        return float(word)
    return Path(word) if word else None


@click.command()
@data_options
@click.option("--method", "names", multiple=True, metavar="NAME[=M]", help="Repeat to compare.")
@click.option("--components", default="", metavar="M", help="Counts to try, as in 2,5,10-20.")
@click.option("--folds", type=COUNT, default=10, show_default=True, help="At most so many.")
@click.option("--random", type=COUNT, metavar="N", help="Enrol N random images of each class.")
@click.option("--gallery", metavar="GLOB", help="Enrol the images whose paths match: one fold.")
@click.option("--probes", metavar="GLOB", help="With --gallery.  [default: all the others]")
@click.option("--strangers", type=SHARE, metavar="SHARE", help="Hold this share of classes out.")
@click.option("--train", metavar="DATA|SHARE", callback=_training, help="Fit on other people.")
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
def evaluate(**options: Any) -> None:
    """Compare methods on labelled images.

    DATA is a folder per class, a flat folder with --pattern, a CSV of paths and labels, or a .npz
    or .mat file. By default fold k enrols the k-th image of each class and probes with the rest.

    \b
    Methods; the first is the baseline of the paired tests:
      pca, 2dpca, 2dfa               the default three; on pairs it is deep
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

    given = Options(**options)
    methods, components = _methods(given)
    tables = map(Path, [*methods, (given.by or "").rpartition(":")[0]])
    spare(given.predictions, [given.data, given.pairs, given.train, *tables])
    if given.figures:
        given.figures.mkdir(exist_ok=True)
    study = _verify if given.pairs else _identify
    with warnings.catch_warnings(action="ignore", category=CopyWarning):
        found = study(given, methods, components=components, by=given.by, progress=progress)

    written = _write_files(found, given)
    for warning in found.warnings:
        note(f"Warning: {warning}")
    _print(found, given.form)
    for path in written:
        note(f"Wrote {path}")
    sys.exit(1 if found.data.skipped or (found.train and found.train.skipped) else 0)


def _identify(given: Options, methods: dict[str, Any], **options: Any) -> "Evaluation":
    from facefactor import evaluation

    data, train = load(given.data, given.pattern, given.shape), None
    if isinstance(given.train, float):
        train, data = evaluation.split_people(data, given.train, given.seed)
    elif given.train:
        train = load(given.train, given.train_pattern or given.pattern, data.shape)
    folds, scheduler = _folds(data, given), given.scheduler
    return evaluation.evaluate(data, methods, folds, train=train, scheduler=scheduler, **options)


def _verify(given: Options, methods: dict[str, Any], **options: Any) -> "Verification":
    from facefactor.datasets import load_pairs
    from facefactor.evaluation import GalleryMethod, evaluate_pairs

    source = click.get_current_context().get_parameter_source
    if clash := [name for name in FOR_FOLDS if source(name) != ParameterSource.DEFAULT]:
        raise click.UsageError(f"--pairs takes no --{clash[0]}.")
    if isinstance(given.train, float):
        raise click.UsageError("With --pairs, --train takes other images, not a share.")
    shape, train = given.shape, None
    if not shape and all(isinstance(method, GalleryMethod) for method in methods.values()):
        shape = 16, 16  # These methods read the originals, so a full-size stack would be wasted.
    assert given.pairs
    pairs = load_pairs(
        given.data,
        given.pairs,
        pattern=given.pattern,
        shape=shape,
        skip_bad=True,
        progress=progress,
    )
    for message in pairs.data.skipped:
        note(f"Skipped {message}")
    if given.train:
        train = load(given.train, given.train_pattern or given.pattern, pairs.data.shape)
    return evaluate_pairs(pairs, methods, train=train, **options)


def _write_files(found: "Evaluation | Verification", given: Options) -> list[Path]:
    from facefactor import report

    if given.predictions:
        with given.predictions.open("w", encoding="utf-8", newline="") as file:
            report.write_predictions_csv(found, file)
    if given.report:
        title = f"Evaluation of {given.data.resolve().name}"
        write_page(given.report, report.evaluation_html(found, title))
    figures = report.save_figures(found, given.figures) if given.figures else []
    return [*filter(None, [given.predictions, given.report]), *figures]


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


def _methods(given: Options) -> tuple[dict[str, Any], dict[str, list[int]]]:
    from facefactor.evaluation import GalleryMethod
    from facefactor.evaluation.methods import DEFAULTS, GALLERIES, as_method

    methods = {}
    counts: dict[str, list[int]] = {}
    usual = ("gallery-2dfa", "multiview") if given.cropped is False else DEFAULTS
    for word in given.names or (["deep"] if given.pairs else usual):
        name, _equals, own = word.partition("=")
        if name in GALLERIES:
            methods[name] = as_method(GalleryMethod(GALLERIES[name], given.cropped, given.models))
        elif given.cropped is False:
            raise click.UsageError(f"Only {', '.join(GALLERIES)} can find faces.")
        else:
            methods[name] = as_method(name, generic=bool(given.train or given.pairs))
        counts[name] = counts.get(name, []) + _counts(own or given.components)
    return methods, counts


def _counts(text: str) -> list[int]:
    counts: list[int] = []
    for part in filter(None, text.split(",")):
        found = re.fullmatch(r"\s*([1-9]\d{0,3})(?:-(\d{1,4}))?\s*", part)
        if not found or not (span := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise click.UsageError(f"Expected counts of components, as in 2,5,10-20; got {part!r}.")
        counts += span
    return counts


def _folds(data: "Dataset", given: Options) -> "list[Fold]":
    from facefactor.evaluation import protocols

    gallery, probes, random, strangers = given.gallery, given.probes, given.random, given.strangers
    folds, seed = given.folds, given.seed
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
