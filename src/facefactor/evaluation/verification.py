"""Verification on pairs, by LFW's protocol: each fold is judged at the others' best threshold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from facefactor.datasets.conditions import read_conditions
from facefactor.datasets.dataset import Dataset
from facefactor.datasets.pairs import Pairs
from facefactor.errors import DataError
from facefactor.evaluation import metrics
from facefactor.evaluation.faces import training_faces
from facefactor.evaluation.leakage import (
    crop_notes,
    method_notes,
    shared_people_notes,
    training_notes,
)
from facefactor.evaluation.methods.base import Count
from facefactor.evaluation.resampling import Estimate, jackknife
from facefactor.evaluation.results import Rates, Setting, Study, rates_by
from facefactor.evaluation.selection import choose_counts
from facefactor.evaluation.sweeps import (
    Components,
    Distances,
    Methods,
    Setup,
    Sweep,
    check_scores,
    plan_sweeps,
)
from facefactor.linalg.arrays import Array
from facefactor.progress import Progress, silent

FIXED_RATES = 0.1, 0.01, 0.001
"""The false-accept rates at which true accepts are reported."""


@dataclass(frozen=True, eq=False)
class PairsResult(Setting):
    """One setting on every pair."""

    scores: Array
    """(pairs,), each from a model that was not fitted on its fold."""
    right: Array
    """(pairs,): whether each was decided rightly."""
    fold_rates: Array
    roc: metrics.ROC
    """Over all the pairs together."""
    seconds: float
    resampled: Estimate
    found_faces: bool
    """Whether the method cut faces out of the photos by itself."""

    @property
    def accuracy(self) -> float:
        return float(self.fold_rates.mean())

    rate = accuracy

    @property
    def estimate(self) -> Estimate:
        return self.resampled


@dataclass(frozen=True, eq=False)
class Verification(Study[PairsResult]):
    """What `evaluate_pairs` found: a result for each method and count of components."""

    pairs: Pairs
    results: Sequence[PairsResult]
    warnings: Sequence[str]
    train: Dataset | None = None
    conditions: Array | None = None
    """(pairs,): the conditions of both photos."""
    setups: Mapping[str, Setup] = field(default_factory=dict)

    rate_name, unit = "accuracy", "pairs"

    @property
    def data(self) -> Dataset:
        return self.pairs.data

    def by_condition(self) -> list[Rates]:
        """For each result, the accuracy under each condition, and how many pairs that has."""
        conditions = self.conditions
        return [{} if conditions is None else rates_by(conditions, r.right) for r in self.results]

    def summary(self) -> Iterator[dict[str, Any]]:
        """A flat record of each result, fit for CSV, JSON or a data frame.

        A false-accept rate has no figure if there are too few pairs of two people to show it.
        """
        impostors = np.count_nonzero(~self.pairs.same)
        for result in self.results:
            rates = result.fold_rates
            accepts = {
                f"true_accepts_at_{100 * rate:g}pct": (
                    float(result.roc.at(rate)) if rate * impostors >= 1 else None
                )
                for rate in FIXED_RATES
            }
            figures = {
                "accuracy": result.accuracy,
                "standard_error": result.spread,
                "interval_low": result.interval[0],
                "interval_high": result.interval[1],
                "standard_error_over_folds": float(rates.std(ddof=1) / np.sqrt(len(rates))),
                "equal_error_rate": result.roc.equal_error_rate,
                **accepts,
                "seconds": result.seconds,
            }
            yield self._record(result, figures)


def evaluate_pairs(
    pairs: Pairs,
    methods: Methods = ("deep",),
    *,
    components: Components = (),
    choose_m: bool = False,
    distance: Distances = None,
    train: Dataset | None = None,
    by: str | ArrayLike | None = None,
    progress: Progress = silent,
) -> Verification:
    """Compare methods at telling whether two photos show one person.

    A method that learns is fitted on ``train``, or else for each fold on the other folds' photos.
    Any other method sees each photo once. The parameters are those of `evaluate`.
    """
    if len(np.unique(pairs.folds)) < 2 or len(np.unique(pairs.same)) < 2:
        raise DataError(
            "Expected pairs of one person and of two, in at least two folds; of the "
            f"{len(pairs.same)} pairs whose photos are here, {pairs.same.sum()} show one person."
        )
    conditions = None
    if by is not None:
        both = read_conditions(pairs.data, by)[pairs.indices]
        conditions = np.array([" and ".join(sorted(set(pair))) for pair in both])
    sweeps = plan_sweeps(methods, components, distance, generic=True)
    train = train and training_faces(train, pairs.data.shape)
    if choose_m:
        sweeps = choose_counts(sweeps, train, 1, progress)
    notes = (
        training_notes(pairs.data, train, sweeps) if train else shared_people_notes(pairs, sweeps)
    )
    if faceless := np.count_nonzero(~pairs.data.usable):
        notes.append(f"No face was found in {faceless} photos, so they were taken whole.")
    results = []
    for sweep in progress(sweeps, "Evaluating", len(sweeps)):
        results += _run(sweep, pairs, train, notes)
    finders = {result.method for result in results if result.found_faces}
    notes += crop_notes(pairs.data, train, sweeps, finders)
    notes += method_notes(sweeps, generic=train is not None)
    setups = {sweep.title: sweep.setup for sweep in sweeps}
    return Verification(pairs, results, notes, train, conditions, setups)


def _run(sweep: Sweep, pairs: Pairs, train: Dataset | None, notes: list[str]) -> list[PairsResult]:
    """A result for each count. What the method has to say is added to ``notes``."""
    folds = [pairs.folds == k for k in np.unique(pairs.folds)]
    fits: Iterable[tuple[Dataset | None, list[Array]]] = [(train, folds)]
    if sweep.method.learns and train is None:
        fits = ((pairs.data.take(np.unique(pairs.indices[~fold])), [fold]) for fold in folds)

    scores: dict[Count, list[Array]] = {m: [] for m in sweep.counts}
    seconds, sizes = dict.fromkeys(sweep.counts, 0.0), dict.fromkeys(sweep.counts, 0)
    found_faces = False
    for training, served in fits:
        with sweep.named_in_errors(training):
            scorers = sweep.scorers(pairs.data, training)
            for m, (scorer, spent) in zip(sweep.counts, scorers, strict=True):
                start = perf_counter()
                scores[m] += [check_scores(scorer.verify(pairs.indices))] * len(served)
                seconds[m] += spent + perf_counter() - start
                sizes[m] = scorer.template_bytes
                found_faces |= scorer.found_faces
                notes += [f"{sweep.title}: {note}" for note in scorer.notes]
    results, people = [], pairs.data.labels[pairs.indices]
    for m in sweep.counts:
        judged = _judge(scores[m], folds, pairs.same)
        estimate = jackknife(judged[1], pairs.folds, people)
        results.append(
            PairsResult(sweep.title, m, sizes[m], *judged, seconds[m], estimate, found_faces)
        )
    return results


def _judge(
    scores_by_fold: Sequence[Array], folds: Sequence[Array], same: Array
) -> tuple[Array, Array, Array, metrics.ROC]:
    """Decide each fold at the others' best threshold, given that fold's scores of every pair."""
    scores, right = np.empty(len(same)), np.empty(len(same), bool)
    for fold, every in zip(folds, scores_by_fold, strict=True):
        threshold = metrics.best_threshold(every[~fold], same[~fold])
        scores[fold] = every[fold]
        right[fold] = (every[fold] > threshold) == same[fold]
    fold_rates = np.array([right[fold].mean() for fold in folds])
    return scores, right, fold_rates, metrics.ROC.of(scores[same], scores[~same])
