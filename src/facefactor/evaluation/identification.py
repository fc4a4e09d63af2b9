"""Identification: run methods over the folds of a protocol."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from facefactor.datasets.conditions import read_conditions
from facefactor.datasets.dataset import Dataset
from facefactor.errors import DataError
from facefactor.evaluation.faces import training_faces
from facefactor.evaluation.leakage import (
    CopyWarning,
    crop_notes,
    find_copies,
    method_notes,
    training_notes,
)
from facefactor.evaluation.methods import DEFAULT_METHODS
from facefactor.evaluation.protocols import Fold, kth_photo
from facefactor.evaluation.results import Evaluation, Result
from facefactor.evaluation.selection import choose_counts
from facefactor.evaluation.sweeps import Components, Distances, Methods, Sweep, plan_sweeps
from facefactor.evaluation.trials import Job, Trials, run_job
from facefactor.linalg.arrays import Array
from facefactor.linalg.parallel import parallel_map
from facefactor.progress import Progress, silent


def evaluate(
    data: Dataset,
    methods: Methods = DEFAULT_METHODS,
    folds: Iterable[Fold | tuple[Array, Array]] | None = None,
    *,
    components: Components = (),
    choose_m: bool = False,
    distance: Distances = None,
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
    choose_m : run each method only at the count that does best among the people of ``train``.
    distance : "euclidean", "cosine", "yang" or "assembled", for all the methods that compare
        features, or by title. The default is "euclidean", and for ``lda`` "cosine".
    train : a generic training set, on which transformers are fitted in place of each gallery.
    by : each image's condition, in any form that `read_conditions` takes.
    scheduler : the address of a Dask cluster to run on. Its workers get the images.
    """
    folds = kth_photo(data.labels) if folds is None else [Fold(*fold) for fold in folds]
    _check_folds(data, folds)
    conditions = None if by is None else read_conditions(data, by)
    sweeps = plan_sweeps(methods, components, distance, generic=train is not None)
    train = train and training_faces(train, data.shape)
    notes = find_copies(data, folds, train)
    for note in notes:
        warnings.warn(note, CopyWarning, stacklevel=2)

    t_norm = any(sweep.method.relative for sweep in sweeps)
    with warnings.catch_warnings():
        # scikit-learn takes one image per class for a sign of regression, at every fit.
        warnings.filterwarnings("ignore", "The number of unique classes")
        if choose_m:
            photos = np.median(np.unique_counts(data.labels[folds[0].gallery])[1])
            sweeps = choose_counts(sweeps, train, int(photos), progress)
        jobs = _jobs(sweeps, folds, generic=train is not None)
        shared = data, train
        if scheduler:
            shared = _for_workers(data, sweeps), train and _for_workers(train, sweeps)
        running = parallel_map(partial(run_job, t_norm), jobs, shared=shared, scheduler=scheduler)
        trials: Trials = {(sweep.title, m): [] for sweep in sweeps for m in sweep.counts}
        for done in progress(running, "Evaluating", len(jobs)):
            for setting, own in done.items():
                trials[setting] += own
    results = [
        Result(*setting, round(np.mean([trial.template_bytes for trial in own])), own)
        for setting, own in trials.items()
    ]

    finders = {r.method for r in results if any(trial.found_faces for trial in r.trials)}
    notes += training_notes(data, train, sweeps) + crop_notes(data, train, sweeps, finders)
    notes += method_notes(sweeps, generic=train is not None) + _misses(results)
    setups = {sweep.title: sweep.setup for sweep in sweeps}
    return Evaluation(data, folds, results, notes, train, conditions, t_norm, setups)


def _misses(results: Sequence[Result]) -> list[str]:
    """One note serves for all the methods if they lack the same faces, as after `detect_faces`."""
    counts = {str(r): sum(int(np.isinf(t.ranks).sum()) for t in r.trials) for r in results}
    if len(counts) > 1 and len(set(counts.values())) == 1:
        counts = {"Every method": max(counts.values())}
    return [
        f"{name}: {missed} probes count as misses because they, or their person's enrolled photos, "
        "show no usable face."
        for name, missed in counts.items()
        if missed
    ]


def _jobs(sweeps: Sequence[Sweep], folds: Sequence[Fold], generic: bool) -> list[Job]:
    """Templates that owe nothing to the gallery are made once, for every fold."""

    def depends_on_gallery(sweep: Sweep) -> bool:
        return sweep.method.reads_originals or (sweep.method.learns and not generic)

    jobs: list[Job] = [([sweep], folds) for sweep in sweeps if not depends_on_gallery(sweep)]
    if for_each_fold := list(filter(depends_on_gallery, sweeps)):
        jobs += [(for_each_fold, [fold]) for fold in folds]
    return jobs


def _check_folds(data: Dataset, folds: Sequence[Fold]) -> None:
    if not folds:
        raise DataError("Expected at least one fold.")
    for fold in folds:
        enrolled = np.unique(data.labels[fold.gallery])
        if len(enrolled) < 2:
            raise DataError(f"Expected at least two enrolled classes, got {len(enrolled)}.")
        if data.faces and not data.usable[fold.gallery].any():
            raise DataError(
                "Found no face in the enrolled photos. If they are cropped already, drop --detect."
            )
        if not np.isin(data.labels[fold.probes], enrolled).any():
            raise DataError(
                "No enrolled class has an image left to probe with. If the classes are in the "
                "file names, give a pattern, as in --pattern '{label}_*'."
            )


def _for_workers(data: Dataset, sweeps: Sequence[Sweep]) -> Dataset:
    """Workers may not see our files, so they get the bytes, if any method reads the originals."""
    if not any(sweep.method.reads_originals for sweep in sweeps):
        return replace(data, originals=())
    photos = [photo.read_bytes() if isinstance(photo, Path) else photo for photo in data.originals]
    return replace(data, originals=photos)
