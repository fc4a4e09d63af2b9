"""Fit methods, and score them on folds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.evaluation.methods.base import Count, Scorer
from facefactor.evaluation.protocols import Fold
from facefactor.evaluation.results import Trial
from facefactor.evaluation.sweeps import Sweep, check_scores
from facefactor.linalg.arrays import Array

Job = tuple[Sequence[Sweep], Sequence[Fold]]
"""Some methods, and the folds that one fit of each serves."""
Trials = dict[tuple[str, Count], list[Trial]]
"""By title and count, fold by fold."""


def run_job(t_norm: bool, shared: tuple[Dataset, Dataset | None], job: Job) -> Trials:
    """``shared`` is the data and any training set. ``t_norm`` is as for `Trial.of`."""
    data, train = shared
    sweeps, folds = job
    trials: Trials = {}
    for sweep in sweeps:
        # A table of features has a row for every image, so only a learner can skip unused ones.
        training, used = train, np.arange(len(data.images))
        if sweep.method.learns:
            training = train or data.take(folds[0].gallery[data.usable[folds[0].gallery]])
            used = np.unique(np.concatenate([side for fold in folds for side in fold]))
        with sweep.named_in_errors(training):
            scorers = sweep.scorers(data.take(used), training)
            for m, (scorer, seconds) in zip(sweep.counts, scorers, strict=True):
                trials[sweep.title, m] = [
                    _trial(scorer, seconds, data, fold, used, t_norm) for fold in folds
                ]
    return trials


def _trial(
    scorer: Scorer, seconds: float, data: Dataset, fold: Fold, used: Array, t_norm: bool
) -> Trial:
    """Score one fold. The scorer holds the images ``used``, and took ``seconds`` to make."""
    people, usable = np.unique_inverse(data.labels)[1], data.usable
    classes, first = np.unique(people[fold.gallery], return_index=True)
    own = people[fold.probes]
    truth = np.where(np.isin(own, classes), np.searchsorted(classes, own), -1)
    gallery = fold.gallery[usable[fold.gallery]]
    enrolled, answerable = np.isin(classes, people[gallery]), usable[fold.probes]

    def timed_scores() -> Iterator[Array]:
        """Time the method alone, and not the judging of each block."""
        nonlocal seconds
        start = perf_counter()
        for scores in scorer.identify(*(np.searchsorted(used, i) for i in (gallery, fold.probes))):
            seconds += perf_counter() - start
            yield check_scores(scores)
            start = perf_counter()

    scores = timed_scores()
    if not (enrolled.all() and answerable.all()):
        scores = _without_the_faceless(scores, answerable, enrolled)
    trial = Trial.of(scores, truth, fold.gallery[first], t_norm)
    return replace(
        trial,
        people=own,
        seconds=seconds,
        template_bytes=scorer.template_bytes,
        found_faces=scorer.found_faces,
    )


def _without_the_faceless(
    blocks: Iterator[Array], probes: Array, classes: Array
) -> Iterator[Array]:
    """Give no answer where the masks of ``probes`` and ``classes`` say that there is no face."""
    for scores in blocks:
        whole = np.full((len(scores), len(classes)), -np.inf, scores.dtype)
        whole[:, classes] = scores
        answerable, probes = np.split(probes, [len(scores)])
        whole[~answerable] = -np.inf
        yield whole
