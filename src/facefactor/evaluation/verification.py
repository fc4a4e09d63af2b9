"""Verification on pairs, by LFW's protocol: each fold is judged at the others' best threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from facefactor.datasets.conditions import read_conditions
from facefactor.datasets.dataset import Dataset
from facefactor.datasets.pairs import Pairs
from facefactor.errors import DataError
from facefactor.evaluation import metrics
from facefactor.evaluation.plan import (
    Components,
    Entrant,
    Methods,
    at_shape_of,
    checked,
    entrants,
    training_notes,
)
from facefactor.evaluation.results import Rates, Setting, Study, rates_by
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

    @property
    def rate(self) -> float:
        return float(self.fold_rates.mean())

    @property
    def accuracy(self) -> float:
        return self.rate


@dataclass(frozen=True, eq=False)
class Verification(Study[PairsResult]):
    pairs: Pairs
    results: Sequence[PairsResult]
    warnings: Sequence[str]
    train: Dataset | None = None
    conditions: Array | None = None
    """(pairs,): the conditions of both photos."""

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
            baseline, rates = self.baseline(result), result.fold_rates
            accepts = {
                f"true_accepts_at_{100 * rate:g}pct": (
                    float(result.roc.at(rate)) if rate * impostors >= 1 else None
                )
                for rate in FIXED_RATES
            }
            yield {
                "method": result.method,
                "components": result.components,
                "accuracy": result.accuracy,
                "standard_error": float(rates.std(ddof=1) / np.sqrt(len(rates))),
                "equal_error_rate": result.roc.equal_error_rate,
                **accepts,
                "baseline": baseline and str(baseline),
                "p_value": baseline and metrics.mcnemar_test(result.right, baseline.right),
                "seconds": result.seconds,
                "template_bytes": result.template_bytes,
            }


def evaluate_pairs(
    pairs: Pairs,
    methods: Methods = ("deep",),
    *,
    components: Components = (),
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
    plan, train = entrants(methods, components, generic=True), at_shape_of(pairs.data, train)
    notes, results = training_notes(pairs.data, train, plan), []
    if train is None and any(one.method.learns for one in plan) and _folds_share_people(pairs):
        notes.append(
            "Some people are in several folds, which flatters the methods that learn from the "
            "other folds. A training set of other people avoids that."
        )
    for one in progress(plan, "Evaluating", len(plan)):
        results += _run(one, pairs, train, notes)
    return Verification(pairs, results, notes, train, conditions)


def _run(one: Entrant, pairs: Pairs, train: Dataset | None, notes: list[str]) -> list[PairsResult]:
    """A result for each count. What the method has to say is added to ``notes``."""
    same, folds = pairs.same, [pairs.folds == k for k in np.unique(pairs.folds)]
    refitted = one.method.learns and train is None
    scores, right = (np.empty((len(one.counts), len(same)), kind) for kind in (float, bool))
    seconds, sizes = np.zeros(len(one.counts)), np.zeros(len(one.counts), int)
    for group in [[fold] for fold in folds] if refitted else [folds]:
        training = pairs.data.take(np.unique(pairs.indices[~group[0]])) if refitted else train
        with one.blamed(training):
            for i, (scorer, spent) in enumerate(one.scorers(pairs.data, training)):
                start = perf_counter()
                scored = list(map(checked, scorer.verify_folds(pairs.indices, group)))
                seconds[i] += spent + perf_counter() - start
                sizes[i] = scorer.template_bytes
                notes += [f"{one.title}: {note}" for note in scorer.notes]
                for fold, every in zip(group, scored, strict=True):
                    threshold = metrics.best_threshold(every[~fold], same[~fold])
                    scores[i, fold] = every[fold]
                    right[i, fold] = (every[fold] > threshold) == same[fold]
    return [
        PairsResult(
            one.title,
            m,
            int(sizes[i]),
            scores[i],
            right[i],
            np.array([right[i, fold].mean() for fold in folds]),
            metrics.ROC.of(scores[i, same], scores[i, ~same]),
            float(seconds[i]),
        )
        for i, m in enumerate(one.counts)
    ]


def _folds_share_people(pairs: Pairs) -> bool:
    people = pairs.data.labels[pairs.indices].ravel()
    return len(set(zip(people, pairs.folds.repeat(2), strict=True))) > len(set(people))
