"""What both kinds of evaluation share: the settings to try, and running one method over them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from facefactor.datasets.dataset import Dataset
from facefactor.errors import DataError
from facefactor.evaluation.galleries import GalleryMethod
from facefactor.evaluation.methods import as_method
from facefactor.evaluation.scoring import Count, Method, Scorer
from facefactor.images.face import resize
from facefactor.linalg.arrays import Array

Methods = Sequence[str] | Mapping[str, Any]
Components = Iterable[int] | Mapping[str, Iterable[int]]


@dataclass(frozen=True, eq=False)
class Entrant:
    """A method, with its title and the counts of components to try."""

    title: str
    method: Method
    counts: Sequence[Count]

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
    def blamed(self, training: Dataset | None) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            fitted = f"fitted on {len(training.images)} images: " if training else ""
            raise DataError(f"{self.title}: {fitted * self.method.learns}{error}") from error


def entrants(methods: Methods, components: Components, generic: bool) -> list[Entrant]:
    if not isinstance(methods, Mapping):
        listed = [methods] if isinstance(methods, str) else methods
        if not all(isinstance(name, str) for name in listed):
            raise DataError("Give each of your own methods a title, as in {'mine': estimator}.")
        methods = {name: name for name in listed}
    if not methods:
        raise DataError("Expected at least one method.")
    if not isinstance(components, Mapping):
        components = dict.fromkeys(methods, tuple(components))
    if unknown := components.keys() - methods.keys():
        raise DataError(f"Got components for {', '.join(unknown)}, which is not being compared.")
    found = []
    for title, given in methods.items():
        method, counts = as_method(given, generic), sorted(set(map(int, components.get(title, ()))))
        if counts and counts[0] < 1:
            raise DataError(f"Expected at least 1 component, got {counts[0]}.")
        found.append(Entrant(title, method, method.settings(counts)))
    return found


def at_shape_of(data: Dataset, train: Dataset | None) -> Dataset | None:
    if train is None or train.shape == data.shape:
        return train
    return replace(train, images=np.stack([resize(image, data.shape) for image in train.images]))


def training_notes(data: Dataset, train: Dataset | None, plan: Sequence[Entrant]) -> list[str]:
    if train is None:
        return []
    notes = []
    if not any(one.method.learns or isinstance(one.method, GalleryMethod) for one in plan):
        notes.append("None of these methods has anything to fit on the training set.")
    if len(both := np.intersect1d(data.labels, train.labels)):
        notes.append(
            f"{len(both)} classes, such as {both[0]}, are also named in the training set. If they "
            "are the same people, the figures flatter the methods that learn."
        )
    return notes


def checked(scores: Array) -> Array:
    if not (scores < np.inf).all():
        raise ValueError("some of its scores are NaN or infinite")
    return scores
