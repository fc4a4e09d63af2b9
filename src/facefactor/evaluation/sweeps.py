"""A method and the counts of components to try it at, for identification and verification alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.errors import DataError
from facefactor.evaluation.methods import as_method
from facefactor.evaluation.methods.base import Contender, Count, Scorer, Use
from facefactor.evaluation.methods.distances import DISTANCES
from facefactor.linalg.arrays import Array

Methods = Sequence[str] | Mapping[str, Any]
Components = Iterable[int] | Mapping[str, Iterable[int]]
Distances = str | Mapping[str, str] | None


@dataclass(frozen=True)
class Setup:
    """How a method was run, for a caption to say."""

    distance: str | None
    training_use: Use
    chosen_on_training: bool
    """Whether the training people chose its count of components."""


@dataclass(frozen=True, eq=False)
class Sweep:
    title: str
    method: Contender
    counts: Sequence[Count]
    chosen_on_training: bool = False

    @property
    def setup(self) -> Setup:
        return Setup(self.method.distance, self.method.training_use, self.chosen_on_training)

    def scorers(self, data: Dataset, training: Dataset | None) -> Iterator[tuple[Scorer, float]]:
        """One for each count, with the seconds that it would have taken to make alone."""
        start = perf_counter()
        scorer_for = self.method.prepare(data, training, self.counts)
        shared = perf_counter() - start
        for m in self.counts:
            start = perf_counter()
            scorer = scorer_for(m)
            yield scorer, shared + perf_counter() - start

    @contextmanager
    def named_in_errors(self, training: Dataset | None) -> Iterator[None]:
        """Say which of the methods raised a `ValueError`."""
        try:
            yield
        except ValueError as error:
            fitted = ""
            if training and self.method.learns:
                fitted = f"fitted on {len(training.images)} images: "
            raise DataError(f"{self.title}: {fitted}{error}") from error


def plan_sweeps(
    methods: Methods, components: Components, distance: Distances, generic: bool
) -> list[Sweep]:
    """Check the arguments of `evaluate`. ``generic`` is as for `as_method`."""
    if not isinstance(methods, Mapping):
        names = [methods] if isinstance(methods, str) else methods
        if not all(isinstance(name, str) for name in names):
            raise DataError("Give each of your own methods a title, as in {'mine': estimator}.")
        methods = {name: name for name in names}
    if not methods:
        raise DataError("Expected at least one method.")
    if not isinstance(components, Mapping):
        components = dict.fromkeys(methods, tuple(components))
    if unknown := components.keys() - methods.keys():
        raise DataError(f"Got components for {', '.join(unknown)}, which is not being compared.")
    contenders = {title: as_method(given, generic) for title, given in methods.items()}
    sweeps = []
    for title, method in _with_distances(contenders, distance).items():
        counts = sorted(set(map(int, components.get(title, ()))))
        if counts and counts[0] < 1:
            raise DataError(f"Expected at least 1 component, got {counts[0]}.")
        sweeps.append(Sweep(title, method, method.settings(counts)))
    return sweeps


def _with_distances(methods: dict[str, Contender], distance: Distances) -> dict[str, Contender]:
    """One distance goes to every method that compares features."""
    comparing = [title for title, method in methods.items() if method.distance]
    if isinstance(distance, str):
        distance = dict.fromkeys(comparing or methods, distance)
    methods = dict(methods)
    for title, name in (distance or {}).items():
        if name not in DISTANCES:
            raise DataError(f"Expected a distance among {', '.join(DISTANCES)}, got {name}.")
        if title not in comparing:
            why = "gives scores of its own" if title in methods else "is not being compared"
            raise DataError(f"Got a distance for {title}, which {why}.")
        methods[title] = copy(methods[title])
        methods[title].distance = name
    return methods


def check_scores(scores: Array) -> Array:
    """Minus infinity is allowed, as it means no answer."""
    if not (scores < np.inf).all():
        raise ValueError("some of its scores are NaN or infinite")
    return scores
