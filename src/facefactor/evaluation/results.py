"""What an evaluation found."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from facefactor.caching import cached_property
from facefactor.datasets.dataset import Dataset
from facefactor.evaluation import metrics
from facefactor.evaluation.protocols import Fold
from facefactor.evaluation.resampling import Estimate, bootstrap, jackknife
from facefactor.evaluation.sweeps import Setup
from facefactor.images.folders import natural_key
from facefactor.linalg.arrays import Array

FALSE_ACCEPT_RATES = 10.0 ** (np.arange(-80, 1) / 20)
"""Where curves are sampled. Each fold has its own model, so rates are averaged, never scores."""
ONE_PERCENT = 40
"""The index of 1% among them."""
CMC_DEPTH = 50
IMPOSTOR_SCORES = 1 << 21
"""Past so many scores for wrong classes, evenly spaced quantiles stand for them."""

Rates = dict[str, tuple[float, int]]
"""By condition: the share of right answers, and how many answers there were."""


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
    people: Array = field(default_factory=lambda: np.empty(0, int))
    """(probes,): a number for each probe's class, which is the same in every fold."""
    seconds: float = 0
    template_bytes: int = 0
    found_faces: bool = False
    """Whether the method cut faces out of the photos by itself."""

    @classmethod
    def of(cls, blocks: Iterable[Array], truth: Array, examples: Array, t_norm: bool) -> Self:
        """Judge blocks of scores (probes, classes) by each probe's class, -1 for a stranger.

        ``examples`` has the index of an enrolled image of each class. ``t_norm`` applies to the
        ROC and the equal error rate.
        """
        step, done = ceil(len(truth) * len(examples) / IMPOSTOR_SCORES), 0
        parts: list[tuple[Array, ...]] = []
        for scores in blocks:
            classes = truth[done : done + len(scores)]
            done += len(scores)
            own = classes[:, None] == np.arange(len(examples))
            normed = metrics.t_norm(scores) if t_norm else scores
            answers = metrics.true_ranks(scores, classes), scores.argmax(axis=1), scores.max(axis=1)
            # Each block starts at another quantile, so that their rounding cancels.
            quantiles = np.sort(normed[~own])[len(parts) % step :: step].copy()
            parts.append((*answers, normed[own], quantiles))
        ranks, first, best, genuine, impostor = map(np.concatenate, zip(*parts, strict=True))
        known = truth >= 0
        ranks = np.where(known, ranks, np.nan).astype(np.float32)
        roc, open_set = metrics.ROC.of(genuine, impostor), None
        if not known.all():
            named = np.where(ranks == 1, best, -np.inf)[known]
            open_set = metrics.ROC.of(named, best[~known]).at(FALSE_ACCEPT_RATES)
        guesses = np.where(best > -np.inf, examples[first], -1)
        return cls(ranks, guesses, best, roc.equal_error_rate, roc.at(FALSE_ACCEPT_RATES), open_set)

    @property
    def known_ranks(self) -> Array:
        ranks: Array = self.ranks[~np.isnan(self.ranks)]
        return ranks

    def identified(self, weights: Array) -> Array:
        """`open_set` at 1%, for each row of weights (draws, probes) that the probes count with."""
        stranger, right = np.isnan(self.ranks), self.ranks == 1
        order = np.flatnonzero(stranger)[np.argsort(-self.scores[stranger])]
        accepted = weights[:, order].cumsum(axis=1)
        too_many = accepted > FALSE_ACCEPT_RATES[ONE_PERCENT] * accepted[:, -1:]
        thresholds = self.scores[order[too_many.argmax(axis=1)], None]
        named = np.vecdot(weights[:, right], self.scores[right] > thresholds)
        return np.asarray(named / weights[:, ~stranger].sum(axis=1))


@dataclass(frozen=True, eq=False)
class Setting:
    """A method at one count of components."""

    method: str
    components: int | None
    template_bytes: int

    def __str__(self) -> str:
        return f"{self.method}, m = {self.components}" if self.components else self.method

    @property
    def rate(self) -> float:
        """The share of right answers, averaged over the folds."""
        raise NotImplementedError

    @property
    def estimate(self) -> Estimate:
        """That share, with its error over people."""
        raise NotImplementedError

    @property
    def spread(self) -> float:
        """The standard error of `rate` over people."""
        return self.estimate.error

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `rate` over people."""
        return self.estimate.interval

    def p_value(self, other: Self) -> float:
        """Whether `rate` differs from another result's, by a paired test over people."""
        return self.estimate.p_value(other.estimate)


Found = TypeVar("Found", bound=Setting)


class Study(Generic[Found]):
    """The results of several methods, each at one setting or more."""

    results: Sequence[Found]
    setups: Mapping[str, Setup]
    rate_name: ClassVar[str]
    """The key in `summary` of the share of right answers."""
    unit: ClassVar[str]
    """What that is a share of."""

    @property
    def methods(self) -> dict[str, list[Found]]:
        names = dict.fromkeys(result.method for result in self.results)
        return {name: [r for r in self.results if r.method == name] for name in names}

    def best(self, method: str) -> Found:
        """A method's best setting. It is picked in hindsight, so its rate is optimistic."""
        return max(self.methods[method], key=lambda result: result.rate)

    @property
    def best_results(self) -> list[Found]:
        """Each method's best setting."""
        return [self.best(method) for method in self.methods]

    def baseline(self, result: Found) -> Found | None:
        """What a result is tested against: the first method at the same size, or else its best."""
        first = self.results[0].method
        if result.method == first:
            return None
        alike = (r for r in self.methods[first] if r.template_bytes == result.template_bytes)
        return next(alike, None) or self.best(first)

    def in_hindsight(self, result: Found) -> bool:
        """Whether a result is the best of its method's several settings, as the probes decided."""
        return len(self.methods[result.method]) > 1 and result is self.best(result.method)

    def _record(self, result: Found, figures: dict[str, Any]) -> dict[str, Any]:
        """What every `summary` says of a result, around the ``figures`` of its own protocol."""
        baseline, setup = self.baseline(result), self.setups[result.method]
        chosen_on = self.unit if self.in_hindsight(result) else None
        return {
            "method": result.method,
            "components": result.components,
            **figures,
            "baseline": baseline and str(baseline),
            "p_value": baseline and result.p_value(baseline),
            "template_bytes": result.template_bytes,
            "distance": setup.distance,
            "m_chosen_on": "training" if setup.chosen_on_training else chosen_on,
        }


@dataclass(frozen=True, eq=False)
class Result(Setting):
    """One setting on every fold."""

    trials: Sequence[Trial]

    @property
    def fold_rates(self) -> Array:
        return np.array([np.mean(trial.known_ranks == 1) for trial in self.trials])

    @property
    def rank1(self) -> float:
        return float(self.fold_rates.mean())

    rate = rank1

    @cached_property
    def estimate(self) -> Estimate:
        right = [trial.known_ranks == 1 for trial in self.trials]
        people = [trial.people[~np.isnan(trial.ranks)] for trial in self.trials]
        folds = np.arange(len(right)).repeat(list(map(len, right)))
        return jackknife(np.concatenate(right), folds, np.concatenate(people))

    @cached_property
    def identified(self) -> Estimate | None:
        """The share of known probes named rightly when 1% of any strangers get a name.

        Known people and strangers are resampled, and the threshold is set again each time.
        """
        if not (trials := [trial for trial in self.trials if trial.open_set is not None]):
            return None
        people = np.unique(np.concatenate([trial.people for trial in trials]))

        def rate(weights: Array) -> Array:
            rates = [t.identified(weights[:, np.searchsorted(people, t.people)]) for t in trials]
            return np.asarray(np.mean(rates, axis=0))

        return bootstrap(rate, len(people), max(len(trial.people) for trial in trials))

    @property
    def cmc(self) -> Array:
        curves = [metrics.cmc(trial.known_ranks, CMC_DEPTH) for trial in self.trials]
        return np.asarray(np.mean(curves, axis=0))

    def mean(self, field: str) -> Any:
        """A field of `Trial` averaged over the folds that have it, or None if none has."""
        values = [value for trial in self.trials if (value := getattr(trial, field)) is not None]
        return np.mean(values, axis=0).tolist() if values else None


@dataclass(frozen=True)
class Mistake:
    """Indices into the data set."""

    probe: int
    taken_for: int
    enrolled: int
    rank: int


@dataclass(frozen=True, eq=False)
class Evaluation(Study[Result]):
    """What `evaluate` found: a result for each method and count of components."""

    data: Dataset
    folds: Sequence[Fold]
    results: Sequence[Result]
    warnings: Sequence[str]
    train: Dataset | None = None
    conditions: Array | None = None
    """(images,), as text."""
    t_normed: bool = False
    """Whether every row's ROC and equal error rate are of `metrics.t_norm`'s scores. They are if
    any method's scores are relative to the other classes, which would flatter it beside distances.
    """
    setups: Mapping[str, Setup] = field(default_factory=dict)

    rate_name, unit = "rank1", "probes"

    @property
    def strangers(self) -> int:
        """How many of the first fold's probes are of no enrolled class."""
        return int(np.isnan(self.results[0].trials[0].ranks).sum())

    def by_condition(self) -> list[Rates]:
        """For each result, rank-1 under each condition, and its known probes in all the folds."""
        if self.conditions is None:
            return [{} for _ in self.results]
        known = ~np.isnan(np.concatenate([trial.ranks for trial in self.results[0].trials]))
        conditions = self.conditions[np.concatenate([fold.probes for fold in self.folds])[known]]
        ranks = (np.concatenate([t.known_ranks for t in result.trials]) for result in self.results)
        return [rates_by(conditions, own == 1) for own in ranks]

    def mistakes(
        self, result: Result, count: int = 6, solved_by: Result | None = None
    ) -> list[Mistake]:
        """The probes whose own class ranked lowest, one a class.

        With ``solved_by``, only those that this other result got right.
        """
        labels, wrong = self.data.labels, []
        for k, trial in enumerate(result.trials):
            missed = (trial.ranks > 1) & np.isfinite(trial.ranks)
            if solved_by:
                missed &= solved_by.trials[k].ranks == 1
            wrong += [(int(trial.ranks[i]), k, i) for i in np.flatnonzero(missed)]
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
            baseline, identified = self.baseline(result), result.identified
            rival = baseline and baseline.identified
            low, high = identified.interval if identified else (None, None)
            figures = {
                "rank1": result.rank1,
                "spread": result.spread,
                "interval_low": result.interval[0],
                "interval_high": result.interval[1],
                "rank5": float(result.cmc[4]),
                "equal_error_rate": result.mean("equal_error_rate"),
                "t_normed": self.t_normed,
                "identified_at_1pct": identified and identified.value,
                "identified_spread": identified and identified.error,
                "identified_low": low,
                "identified_high": high,
                "identified_p_value": identified and rival and identified.p_value(rival),
                "seconds": result.mean("seconds"),
            }
            yield self._record(result, figures)


def rates_by(conditions: Array, right: Array) -> Rates:
    """Pool answers by their conditions, which come out in natural order."""
    names, codes, counts = np.unique(conditions, return_inverse=True, return_counts=True)
    rates = (np.bincount(codes, right) / counts).tolist()
    found = zip(names.tolist(), zip(rates, counts.tolist(), strict=True), strict=True)
    return dict(sorted(found, key=lambda item: natural_key(item[0])))
