"""``facefactor evaluate``"""

import re
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from facefactor.cli.console import note, progress, reporting_errors
from facefactor.cli.experiment import (
    data_options,
    load,
    note_skipped,
    refuse_to_overwrite,
    shape_to_read,
)
from facefactor.cli.options import PAGE, SHARE, Output

if TYPE_CHECKING:
    from facefactor.datasets import Dataset
    from facefactor.evaluation import Evaluation, Verification

COUNT = click.IntRange(1, 1000)
NOT_FOR_PAIRS = "folds", "random", "gallery", "probes", "strangers", "scheduler"
WRITERS = {
    None: "write_text",
    "csv": "write_summary_csv",
    "json": "write_json",
    "latex": "write_latex",
}
"""The function in `report` for each form. They go by name, so that only one is imported."""


@dataclass(frozen=True)
class Options:
    """The command line's options, as Click passes them."""

    data: Path
    pattern: str | None
    shape: tuple[int, int] | None
    names: tuple[str, ...]
    components: str
    choose_m: bool
    distances: tuple[str, ...]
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


def _path_or_share(ctx: object, param: object, word: str | None) -> Path | float | None:
    if word and re.fullmatch(r"\d*\.\d+", word) and not Path(word).exists():
        return float(word)
    return Path(word) if word else None


@click.command()
@data_options
@click.option("--method", "names", multiple=True, metavar="NAME[=M]", help="Repeat to compare.")
@click.option("--components", default="", metavar="M", help="Counts to try, as in 2,5,10-20.")
@click.option("--choose-m", is_flag=True, help="Choose among those on the --train people.")
@click.option(
    "--distance",
    "distances",
    multiple=True,
    metavar="[NAME=]DISTANCE",
    help="euclidean, cosine, yang or assembled.  [default: euclidean; for lda, cosine]",
)
@click.option(
    "--folds", type=COUNT, metavar="N", default=10, show_default=True, help="Run at most N folds."
)
@click.option("--random", type=COUNT, metavar="N", help="Enrol N random images of each class.")
@click.option("--gallery", metavar="GLOB", help="Enrol the images whose paths match: one fold.")
@click.option("--probes", metavar="GLOB", help="With --gallery.  [default: all the others]")
@click.option("--strangers", type=SHARE, metavar="SHARE", help="Hold this share of classes out.")
@click.option("--train", metavar="DATA|SHARE", callback=_path_or_share, help="Fit on other people.")
@click.option("--train-pattern", metavar="GLOB", help="For --train DATA.  [default: --pattern]")
@click.option("--pairs", type=click.Path(path_type=Path), help="Verify pairs, listed as in LFW.")
@click.option("--by", metavar="PATTERN|COLUMN", help="Results by condition: '*_{pose}.png'.")
@click.option(
    "--seed", type=click.IntRange(0), metavar="N", default=0, help="For every random choice."
)
@click.option(
    "--cropped/--detect",
    default=None,
    help="Take whole images, or give every method the same aligned faces.",
)
@click.option("--models", metavar="DIR", help="The folder of weights for deep and --detect.")
@click.option("--csv", "form", flag_value="csv", help="Print the table as CSV.")
@click.option("--json", "form", flag_value="json", help="Print it as JSON, with the curves.")
@click.option("--latex", "form", flag_value="latex", help="Print it as a booktabs table.")
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save the curves here as PDF.",
)
@click.option("--report", type=PAGE, help="Write an HTML report with plots.")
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
      src, esrc, crc                 sparse and collaborative representation
      gallery-2dfa, multiview, deep  what `enroll --method` builds
      mine.py:name, module:name      an estimator or a function of your own
      features.csv, features.npy     a row of features for each image

    \b
      facefactor evaluate orl/ --components 2-20 --report orl.html
      facefactor evaluate orl/ --method pca=20,39 --method lda --train 0.5 --latex
      facefactor evaluate orl/ --train 0.5 --components 2-19 --choose-m --distance cosine
      facefactor evaluate yaleb/ --method src --method esrc --method crc --train 0.5
      facefactor evaluate coil20/ --pattern '{label}__*' --random 4 --by '*__{angle}.png'
      facefactor evaluate lfw/ --detect --gallery '*_0001.jpg' --strangers 0.5
      facefactor evaluate lfw/ --pairs pairs.txt --method deep
    """
    from facefactor import evaluation, report

    given = Options(**options)
    _check_usage(given)
    methods, components = _methods(given)
    tables = map(Path, [*methods, (given.by or "").rpartition(":")[0]])
    refuse_to_overwrite(given.predictions, [given.data, given.pairs, given.train, *tables])
    if given.figures:
        given.figures.mkdir(parents=True, exist_ok=True)  # A bad folder shows before the work.
    study = _verify if given.pairs else _identify
    with warnings.catch_warnings(action="ignore", category=evaluation.CopyWarning):
        found = study(
            given,
            methods,
            components=components,
            choose_m=given.choose_m,
            distance=_distances(given),
            by=given.by,
            progress=progress,
        )

    # The files come first, as a reader such as `head` may cut the printing short.
    written = _write_files(found, given)
    for warning in found.warnings:
        note(f"Warning: {warning}")
    getattr(report, WRITERS[given.form])(found, sys.stdout)
    for path in written:
        note(f"Wrote {path}")
    sys.exit(1 if found.data.skipped or (found.train and found.train.skipped) else 0)


def _check_usage(given: Options) -> None:
    if given.pairs:
        source = click.get_current_context().get_parameter_source
        if clash := [name for name in NOT_FOR_PAIRS if source(name) != ParameterSource.DEFAULT]:
            raise click.UsageError(f"--pairs takes no --{clash[0]}.")
        if isinstance(given.train, float):
            raise click.UsageError("With --pairs, --train takes other images, not a share.")
    if given.gallery and given.random:
        raise click.UsageError("Choose either --gallery or --random.")
    if given.choose_m and not given.train:
        raise click.UsageError("--choose-m needs --train.")
    if given.probes and not given.gallery:
        raise click.UsageError("--probes needs --gallery.")


def _identify(given: Options, methods: dict[str, Any], **options: Any) -> "Evaluation":
    from facefactor import evaluation

    data = load(given.data, given.pattern, given.shape, given.cropped is False, given.models)
    train = _training_set(given, data)
    if isinstance(given.train, float):
        train, data = evaluation.split_people(data, given.train, given.seed)

    if given.gallery:
        folds = evaluation.fixed_gallery(data.names, given.gallery, given.probes)
    elif given.random:
        folds = evaluation.random_photos(data.labels, given.random, given.folds, given.seed)
    else:
        folds = evaluation.kth_photo(data.labels, given.folds)
    if given.strangers:
        folds = evaluation.open_set(folds, data.labels, given.strangers, given.seed)
    return evaluation.evaluate(
        data, methods, folds, train=train, scheduler=given.scheduler, **options
    )


def _verify(given: Options, methods: dict[str, Any], **options: Any) -> "Verification":
    from facefactor.datasets import load_pairs
    from facefactor.evaluation import GalleryMethod, detect_faces, evaluate_pairs

    assert given.pairs
    # On pairs a gallery looks for faces unless it is told not to, so the others get them too.
    has_gallery = any(isinstance(method, GalleryMethod) for method in methods.values())
    detect = has_gallery if given.cropped is None else not given.cropped
    pairs = load_pairs(
        given.data,
        given.pairs,
        pattern=given.pattern,
        shape=shape_to_read(given.data, given.shape, detect),
        skip_bad=True,
        progress=progress,
    )
    note_skipped(pairs.data)
    if detect:
        pairs = detect_faces(pairs, shape=given.shape, models=given.models, progress=progress)
    return evaluate_pairs(pairs, methods, train=_training_set(given, pairs.data), **options)


def _training_set(given: Options, data: "Dataset") -> "Dataset | None":
    if not isinstance(given.train, Path):
        return None
    pattern = given.train_pattern or given.pattern
    return load(given.train, pattern, data.shape, bool(data.faces), given.models)


def _write_files(found: "Evaluation | Verification", given: Options) -> list[Path]:
    from facefactor import report

    if given.predictions:
        with given.predictions.open("w", encoding="utf-8", newline="") as file:
            report.write_predictions_csv(found, file)
    if given.report:
        title = f"Evaluation of {given.data.resolve().name}"
        given.report.write_text(report.evaluation_html(found, title), "utf-8")
    figures = report.save_figures(found, given.figures) if given.figures else []
    return [*filter(None, [given.predictions, given.report]), *figures]


def _methods(given: Options) -> tuple[dict[str, Any], dict[str, list[int]]]:
    """Each method by its name, and the counts of components to try it at."""
    from facefactor.evaluation import DEFAULT_METHODS, load_method

    defaults: tuple[str, ...] = DEFAULT_METHODS
    if given.pairs:
        defaults = ("deep",)
    elif given.cropped is False:
        defaults = "gallery-2dfa", "multiview"
    counts: dict[str, list[int]] = {}
    for word in given.names or defaults:
        name, _, own = word.partition("=")
        counts.setdefault(name, []).extend(_counts(own or given.components))
    # With --detect the faces are found beforehand, once for all the methods.
    cropped = given.cropped or None
    methods = {name: load_method(name, cropped=cropped, models=given.models) for name in counts}
    return methods, counts


def _distances(given: Options) -> str | dict[str, str]:
    """One distance for all the methods, or else those of the methods that are named."""
    named = {name: own for name, _, own in (word.rpartition("=") for word in given.distances)}
    if "" in named and len(given.distances) > 1:
        raise click.UsageError("Give one --distance for all, or name each, as in pca=cosine.")
    return named.get("", named)


def _counts(text: str) -> list[int]:
    counts: list[int] = []
    for part in filter(None, text.split(",")):
        found = re.fullmatch(r"\s*([1-9]\d{0,3})(?:-(\d{1,4}))?\s*", part)
        if not found or not (span := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise click.UsageError(f"Expected counts of components, as in 2,5,10-20; got {part!r}.")
        counts += span
    return counts
