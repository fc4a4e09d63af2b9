"""What an evaluation found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.evaluation import metrics
from facefactor.evaluation.protocols import Fold
from facefactor.linalg.arrays import Array

FALSE_ACCEPT_RATES = 10.0 ** (np.arange(-80, 1) / 20)
"""Where curves are sampled. Each fold has its own model, so rates are averaged, never scores."""
ONE_PERCENT = 40
CMC_DEPTH = 50


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting on one fold."""

    ranks: Array
    """(probes,): where the true class stands; inf if nowhere, and NaN for a stranger."""
    guesses: Array
    """(probes,): the index of an enrolled image of the best class, or -1 if there was no answer."""
    scores: Array
    """(probes,): the best class's."""
    equal_error_rate: float
    roc: Array
    """The true accept rate at `FALSE_ACCEPT_RATES`, over every probe against every class."""
    open_set: Array | None
    """The share of known probes named rightly, when those shares of strangers get a name."""
    seconds: float
    template_bytes: int

    @classmethod
    def of(cls, scores: Array, truth: Array, examples: Array, seconds: float, size: int) -> Self:
        """Judge scores (probes, classes) by each probe's class, which is -1 for a stranger."""
        known, own = truth >= 0, truth[:, None] == np.arange(scores.shape[1])
        ranks = np.where(known, metrics.true_ranks(scores, truth), np.nan).astype(np.float32)
        first = scores.argmax(axis=1)
        best = scores[np.arange(len(scores)), first]
        roc, open_set = metrics.ROC.of(scores[own], scores[~own]), None
        if not known.all():
            named = np.where(ranks == 1, best, -np.inf)[known]
            open_set = metrics.ROC.of(named, best[~known]).at(FALSE_ACCEPT_RATES)
        guesses = np.where(best > -np.inf, examples[first], -1)
        curves = roc.equal_error_rate, roc.at(FALSE_ACCEPT_RATES), open_set
        return cls(ranks, guesses, best, *curves, seconds, size)

    @property
    def known_ranks(self) -> Array:
        ranks: Array = self.ranks[~np.isnan(self.ranks)]
        return ranks


@dataclass(frozen=True, eq=False)
class Result:
    """One setting on every fold."""

    method: str
    components: int | None
    trials: Sequence[Trial]

    def __str__(self) -> str:
        return f"{self.method}, m = {self.components}" if self.components else self.method

    @property
    def fold_rates(self) -> Array:
        return np.array([np.mean(trial.known_ranks == 1) for trial in self.trials])

    @property
    def rank1(self) -> float:
        return float(self.fold_rates.mean())

    @property
    def spread(self) -> float:
        """The standard deviation of rank-1 over the folds; for one fold, the binomial one."""
        if len(self.trials) > 1:
            return float(self.fold_rates.std(ddof=1))
        return float(np.sqrt(self.rank1 * (1 - self.rank1) / len(self.trials[0].known_ranks)))

    @property
    def cmc(self) -> Array:
        curves = [metrics.cmc(trial.known_ranks, CMC_DEPTH) for trial in self.trials]
        return np.asarray(np.mean(curves, axis=0))

    def mean(self, field: str) -> Any:
        """A field of `Trial` averaged over the folds that have it, or None if none has."""
        values = [value for trial in self.trials if (value := getattr(trial, field)) is not None]
        return np.mean(values, axis=0).tolist() if values else None

    def p_value(self, other: Self) -> float:
        """Whether rank-1 differs: a paired t-test over the folds, or McNemar's test on one fold."""
        if len(self.trials) > 1:
            return metrics.paired_t_test(self.fold_rates, other.fold_rates)
        return metrics.mcnemar_test(self.trials[0].ranks == 1, other.trials[0].ranks == 1)


@dataclass(frozen=True)
class Mistake:
    """Indices into the data set."""

    probe: int
    taken_for: int
    enrolled: int
    rank: int


@dataclass(frozen=True, eq=False)
class Evaluation:
    data: Dataset
    folds: Sequence[Fold]
    results: Sequence[Result]
    warnings: Sequence[str]

    @property
    def methods(self) -> dict[str, list[Result]]:
        names = dict.fromkeys(result.method for result in self.results)
        return {name: [r for r in self.results if r.method == name] for name in names}

    def best(self, method: str) -> Result:
        """A method's best setting. It is picked in hindsight, so its rate is optimistic."""
        return max(self.methods[method], key=lambda result: result.rank1)

    def baseline(self, result: Result) -> Result | None:
        """What a result is tested against: the first method at the same m, or else at its best."""
        first = self.results[0].method
        if result.method == first:
            return None
        alike = (r for r in self.methods[first] if r.components == result.components)
        return next(alike, None) or self.best(first)

    def mistakes(
        self, result: Result, count: int = 6, solved_by: Result | None = None
    ) -> list[Mistake]:
        """The probes whose own class ranked lowest, one a class.

        With ``solved_by``, only those that this other result got right.
        """
        labels, wrong = self.data.labels, []
        for k, trial in enumerate(result.trials):
            wanted = solved_by.trials[k].ranks == 1 if solved_by else True
            missed = np.flatnonzero((trial.ranks > 1) & np.isfinite(trial.ranks) & wanted)
            wrong += [(int(trial.ranks[i]), k, i) for i in missed]
        worst: dict[str, Mistake] = {}
        for rank, k, i in sorted(wrong, reverse=True):
            probe, gallery = int(self.folds[k].probes[i]), self.folds[k].gallery
            if len(worst) < count and labels[probe] not in worst:
                own = int(gallery[labels[gallery] == labels[probe]][0])
                worst[labels[probe]] = Mistake(probe, int(result.trials[k].guesses[i]), own, rank)
        return list(worst.values())

    def summary(self) -> Iterator[dict[str, Any]]:
        """A flat record of each result, fit for CSV, JSON or a data frame."""
        for result in self.results:
            baseline, open_set = self.baseline(result), result.mean("open_set")
            yield {
                "method": result.method,
                "components": result.components,
                "rank1": result.rank1,
                "spread": result.spread,
                "rank5": float(result.cmc[4]),
                "equal_error_rate": result.mean("equal_error_rate"),
                "identified_at_1pct": open_set and open_set[ONE_PERCENT],
                "baseline": baseline and str(baseline),
                "p_value": baseline and result.p_value(baseline),
                "seconds": result.mean("seconds"),
                "template_bytes": round(result.mean("template_bytes")),
            }
