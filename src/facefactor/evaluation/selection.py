"""Choose each method's count of components on the training people, before any probe is seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.errors import DataError
from facefactor.evaluation.protocols import random_photos, split_people
from facefactor.evaluation.sweeps import Sweep
from facefactor.evaluation.trials import run_job
from facefactor.progress import Progress

SPLITS = 2
"""How often the training people are cut in half. Each half is held out once."""
FOLDS = 5
"""How many galleries are drawn from each held-out half."""


def choose_counts(
    sweeps: Sequence[Sweep], train: Dataset | None, photos: int, progress: Progress
) -> list[Sweep]:
    """Keep one count of each sweep: the best at rank-1 among held-out training people.

    Each of those people enrols so many ``photos``, as in the study, if that leaves a probe.
    """
    if train is None:
        raise DataError("Choosing m needs a training set of other people, as in --train 0.5.")
    if all(len(sweep.counts) == 1 for sweep in sweeps):
        raise DataError("Choosing m needs counts to choose among, as in --components 2-20.")
    names, sizes = np.unique_counts(train.labels)
    several = train.take(np.isin(train.labels, names[sizes > 1]))
    if (sizes > 1).sum() < 4:
        raise DataError(
            "Choosing m needs four training people with two or more photos each, got "
            f"{(sizes > 1).sum()}."
        )
    held_out = [half for seed in range(SPLITS) for half in split_people(several, 0.5, seed)]
    splits = [(half, train.take(~np.isin(train.labels, half.labels))) for half in held_out]
    return [
        _chosen(sweep, train, splits, photos) if len(sweep.counts) > 1 else sweep
        for sweep in progress(sweeps, "Choosing m", len(sweeps))
    ]


def _chosen(
    sweep: Sweep, train: Dataset, splits: Sequence[tuple[Dataset, Dataset]], photos: int
) -> Sweep:
    possible = [m for m in sweep.counts if m and m <= sweep.method.most_components(train)]
    # Half of the people give fewer components. All that they give stands for the largest count.
    most = min(sweep.method.most_components(fitted_on) for _, fitted_on in splits)
    stands_for = {min(m, most): m for m in possible or sweep.counts if m}
    inner, rates = replace(sweep, counts=list(stands_for)), dict.fromkeys(stands_for, 0.0)
    for half, fitted_on in splits:
        enrolled = min(photos, np.unique_counts(half.labels)[1].max() - 1)
        folds = random_photos(half.labels, enrolled, FOLDS)
        trials = run_job(False, (half, fitted_on), ([inner], folds))
        for m in rates:
            rates[m] += sum(float(np.mean(trial.ranks == 1)) for trial in trials[sweep.title, m])
    best = max(rates, key=rates.__getitem__)
    return replace(sweep, counts=[stands_for[best]], chosen_on_training=True)
