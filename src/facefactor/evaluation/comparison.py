"""Identification: run methods over the folds of a protocol."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.typing import ArrayLike

from facefactor.datasets.conditions import read_conditions
from facefactor.datasets.dataset import Dataset
from facefactor.errors import DataError
from facefactor.evaluation.copies import CopyWarning, find_copies
from facefactor.evaluation.galleries import GalleryMethod
from facefactor.evaluation.methods import DEFAULTS
from facefactor.evaluation.plan import (
    Components,
    Entrant,
    Methods,
    at_shape_of,
    checked,
    entrants,
    training_notes,
)
from facefactor.evaluation.protocols import Fold, kth_photo
from facefactor.evaluation.results import Evaluation, Result, Trial
from facefactor.evaluation.scoring import Count, Scorer
from facefactor.linalg.arrays import Array
from facefactor.linalg.parallel import parallel_map
from facefactor.progress import Progress, silent

Job = tuple[Sequence[Entrant], Sequence[Fold]]
"""Some methods, and the folds that one fit of each serves."""
Trials = dict[tuple[str, Count], list[Trial]]
"""By title and count, fold by fold."""


def evaluate(
    data: Dataset,
    methods: Methods = DEFAULTS,
    folds: Iterable[Fold | tuple[Array, Array]] | None = None,
    *,
    components: Components = (),
    train: Dataset | None = None,
    by: str | ArrayLike | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Compare methods at identification. None is ever fitted on a probe.

    Parameters
    ----------
    methods : names, or a mapping from titles to names, estimators, functions, tables of features
        or `GalleryMethod`s. The first is the baseline of the paired tests.
    folds : `kth_photo` by default. The splits of a scikit-learn splitter also serve.
    components : the counts to try, for all methods or by title.
    train : a generic training set, on which transformers are fitted in place of each gallery.
    by : each image's condition, in any form that `read_conditions` takes.
    scheduler : the address of a Dask cluster to run on. Its workers get the images.
    """
    folds = kth_photo(data.labels) if folds is None else [Fold(*fold) for fold in folds]
    _check(data, folds)
    conditions = None if by is None else read_conditions(data, by)
    plan, train = entrants(methods, components, train is not None), at_shape_of(data, train)
    notes = find_copies(data, folds, train)
    for note in notes:
        warnings.warn(note, CopyWarning, stacklevel=2)

    jobs = _jobs(plan, folds, generic=train is not None)
    shared, t_norm = (data, train), any(one.method.relative for one in plan)
    if scheduler:
        shared = _for_workers(data, plan), train and _for_workers(train, plan)
    running = parallel_map(partial(_run, t_norm), jobs, shared=shared, scheduler=scheduler)
    trials: Trials = {(one.title, m): [] for one in plan for m in one.counts}
    with warnings.catch_warnings():
        # scikit-learn takes one image per class for a sign of regression, at every fit.
        warnings.filterwarnings("ignore", "The number of unique classes")
        for done in progress(running, "Evaluating", len(jobs)):
            for setting, own in done.items():
                trials[setting] += own
    results = [
        Result(*setting, round(np.mean([trial.template_bytes for trial in own])), own)
        for setting, own in trials.items()
    ]

    notes += training_notes(data, train, plan)
    for result in results:
        if missed := sum(int(np.isinf(trial.ranks).sum()) for trial in result.trials):
            notes.append(
                f"{result}: {missed} probes count as misses because they, or their person's "
                "enrolled photos, show no usable face."
            )
    return Evaluation(data, folds, results, notes, train, conditions, t_norm)


def _jobs(plan: Sequence[Entrant], folds: Sequence[Fold], generic: bool) -> list[Job]:
    """Templates that owe nothing to the gallery are made once, for every fold."""
    each_fold = [
        one
        for one in plan
        if isinstance(one.method, GalleryMethod) or (one.method.learns and not generic)
    ]
    once: list[Job] = [([one], folds) for one in plan if one not in each_fold]
    return once + [(each_fold, [fold]) for fold in folds if each_fold]


def _run(t_norm: bool, shared: tuple[Dataset, Dataset | None], job: Job) -> Trials:
    (data, train), (methods, folds), trials = shared, job, {}
    for one in methods:
        training, used = train, np.arange(len(data.images))
        if one.method.learns:
            training = train or data.take(folds[0].gallery)
            used = np.unique(np.concatenate([side for fold in folds for side in fold]))
        with one.blamed(training):
            scorers = one.scorers(data.take(used), training)
            for m, made in zip(one.counts, scorers, strict=True):
                own = (_trial(*made, data.labels, fold, used, t_norm) for fold in folds)
                trials[one.title, m] = list(own)
    return trials


def _trial(
    scorer: Scorer, seconds: float, labels: Array, fold: Fold, used: Array, t_norm: bool
) -> Trial:
    classes, first = np.unique(labels[fold.gallery], return_index=True)
    own = labels[fold.probes]
    truth = np.where(np.isin(own, classes), np.searchsorted(classes, own), -1)

    def timed() -> Iterator[Array]:
        nonlocal seconds
        start = perf_counter()
        for scores in scorer.identify(*(np.searchsorted(used, side) for side in fold)):
            seconds += perf_counter() - start
            yield checked(scores)
            start = perf_counter()

    trial = Trial.of(timed(), truth, fold.gallery[first], t_norm)
    return replace(trial, seconds=seconds, template_bytes=scorer.template_bytes)


def _check(data: Dataset, folds: Sequence[Fold]) -> None:
    if not folds:
        raise DataError("Expected at least one fold.")
    for fold in folds:
        enrolled = np.unique(data.labels[fold.gallery])
        if len(enrolled) < 2:
            raise DataError(f"Expected at least two enrolled classes, got {len(enrolled)}.")
        if not np.isin(data.labels[fold.probes], enrolled).any():
            raise DataError(
                "No enrolled class has an image left to probe with. If the classes are in the "
                "file names, give a pattern, as in --pattern '{label}_*'."
            )


def _for_workers(data: Dataset, plan: Sequence[Entrant]) -> Dataset:
    """Workers may not see our files, so they get the bytes, if any method reads the originals."""
    if not any(isinstance(one.method, GalleryMethod) for one in plan):
        return replace(data, originals=())
    photos = [photo.read_bytes() if isinstance(photo, Path) else photo for photo in data.originals]
    return replace(data, originals=photos)
