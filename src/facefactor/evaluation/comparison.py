"""Run methods over the folds of a protocol."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.errors import DataError
from facefactor.evaluation.galleries import GalleryMethod
from facefactor.evaluation.methods import DEFAULTS, as_method
from facefactor.evaluation.protocols import Fold, kth_photo
from facefactor.evaluation.results import Evaluation, Result, Trial
from facefactor.evaluation.split import Method, Split
from facefactor.images.face import resize
from facefactor.linalg.index import Index
from facefactor.linalg.parallel import parallel_map
from facefactor.progress import Progress, silent

Components = Iterable[int] | Mapping[str, Iterable[int]]
Plan = Sequence[tuple[str, Method, Sequence[int | None]]]

COPIES_NAMED = 10
COPY_TOLERANCE = 0.025
"""Thumbnails that differ by less than this share of their contrast show one photo."""


class CopyWarning(UserWarning):
    """A probe is a copy of an enrolled image, which flatters every method."""


def evaluate(
    data: Dataset,
    methods: Sequence[str] | Mapping[str, Any] = DEFAULTS,
    folds: Sequence[Fold] | None = None,
    *,
    components: Components = (),
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Compare methods, each fitted on a fold's gallery and never on its probes.

    ``methods`` lists names, or maps titles to names, scikit-learn estimators or `GalleryMethod`s;
    the first is the baseline of the paired tests. ``folds`` is `kth_photo` by default.
    ``components`` gives the counts to try, for all methods or by title. Folds run in parallel: in
    threads, or on the Dask cluster at the address ``scheduler``, whose workers get the images.
    """
    folds = kth_photo(data.labels) if folds is None else folds
    _check(data, folds)
    plan = _plan(methods if isinstance(methods, Mapping) else {n: n for n in methods}, components)
    notes = _copies(data, folds)
    for note in notes:
        warnings.warn(note, CopyWarning, stacklevel=2)
    shared = (_for_workers(data, plan) if scheduler else data), plan
    running = parallel_map(_run_fold, folds, shared=shared, scheduler=scheduler)
    with warnings.catch_warnings():
        # scikit-learn takes one image per class for a sign of regression, at every fit.
        warnings.filterwarnings("ignore", "The number of unique classes")
        trials = zip(*progress(running, "Evaluating", len(folds)), strict=True)
    results = [Result(title, m, next(trials)) for title, _, counts in plan for m in counts]
    for result in results:
        if missed := sum(int(np.isinf(trial.ranks).sum()) for trial in result.trials):
            notes.append(
                f"{result}: {missed} probes count as misses because they, or their person's "
                "enrolled photos, show no usable face."
            )
    return Evaluation(data, folds, results, notes)


def _plan(methods: Mapping[str, Any], components: Components) -> Plan:
    if not methods:
        raise DataError("Expected at least one method.")
    if not isinstance(components, Mapping):
        components = dict.fromkeys(methods, tuple(components))
    if unknown := components.keys() - methods.keys():
        raise DataError(f"Got components for {', '.join(unknown)}, which is not being compared.")
    plan = []
    for title, given in methods.items():
        method, counts = as_method(given), sorted(set(map(int, components.get(title, ()))))
        if counts and counts[0] < 1:
            raise DataError(f"Expected at least 1 component, got {counts[0]}.")
        plan.append((title, method, method.settings(counts)))
    return plan


def _run_fold(shared: tuple[Dataset, Plan], fold: Fold) -> list[Trial]:
    data, plan = shared
    classes, first, labels = np.unique(
        data.labels[fold.gallery], return_index=True, return_inverse=True
    )
    own = data.labels[fold.probes]
    truth = np.where(np.isin(own, classes), np.searchsorted(classes, own), -1)
    originals = [data.originals[i] for i in (*fold.gallery, *fold.probes) if data.originals]
    split = Split(data.images[fold.gallery], labels, data.images[fold.probes], originals)
    trials = []
    for title, method, counts in plan:
        for m in counts:
            start = split.clock()
            try:
                scores, size = method.match(split, m, counts[-1])
            except ValueError as error:
                raise DataError(f"{title}: {error}") from error
            if np.isnan(scores).any():
                raise DataError(f"{title}: some of its scores are NaN")
            trials.append(Trial.of(scores, truth, fold.gallery[first], split.clock() - start, size))
    return trials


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


def _copies(data: Dataset, folds: Sequence[Fold]) -> list[str]:
    """Look for copies by their thumbnails, which saving again or resizing hardly changes."""
    thumbs = np.stack([resize(image, (16, 16)).ravel() for image in data.images]).astype(np.float32)
    limits = COPY_TOLERANCE**2 * thumbs.var(axis=1) * thumbs.shape[1]
    pairs = {}
    for fold in folds:
        distances, nearest = Index(thumbs[fold.gallery]).search(thumbs[fold.probes], 1)
        for i in np.flatnonzero(distances[:, 0] <= limits[fold.probes]):
            pairs[fold.probes[i], fold.gallery[nearest[i, 0]]] = distances[i, 0]
    notes = [
        f"The probe {data.names[probe]} looks like a copy of the enrolled {data.names[enrolled]}."
        for probe, enrolled in sorted(pairs, key=pairs.__getitem__)[:COPIES_NAMED]
    ]
    if len(pairs) > len(notes):
        notes.append(f"In all, {len(pairs)} such pairs look like copies.")
    return notes


def _for_workers(data: Dataset, plan: Plan) -> Dataset:
    """Workers may not see our files, so they get the bytes, if any method reads the originals."""
    if not any(isinstance(method, GalleryMethod) for _, method, _ in plan):
        return replace(data, originals=())
    photos = [photo.read_bytes() if isinstance(photo, Path) else photo for photo in data.originals]
    return replace(data, originals=photos)
