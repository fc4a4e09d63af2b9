"""One fold as a method sees it: the gallery with its labels, and the probes without theirs."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from facefactor.images.reading import Source
from facefactor.linalg.arrays import Array, blocks

T = TypeVar("T")


@dataclass(eq=False)
class Split:
    gallery: Array
    """(g, rows, cols)"""
    labels: Array
    """(g,): each enrolled image's class, numbered from 0 with no gaps."""
    probes: Array
    """(p, rows, cols)"""
    originals: Sequence[Source] = ()
    """The gallery's photos and then the probes', at their own size and colour."""
    seconds_saved: float = 0
    _done: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Share work between settings, and keep count of it, so that each is charged in full."""
        if key in self._done:
            self.seconds_saved += self._done[key][1]
        else:
            start = self.clock()
            self._done[key] = compute(), self.clock() - start
        result: T = self._done[key][0]
        return result

    def clock(self) -> float:
        """Seconds, as they would have passed had nothing been shared."""
        return perf_counter() + self.seconds_saved

    def nearest(self, gallery: Array, probes: Array, squares: Sequence[Array] = ()) -> Array:
        """Score centred features by the squared distance to each class's nearest image.

        ``squares`` may give both sides' squared lengths, if they are known.
        """
        known, asked = squares or (np.vecdot(gallery, gallery), np.vecdot(probes, probes))
        parts = blocks(len(probes), len(gallery), 1 << 22)
        closest = [self.by_class(2 * (probes[part] @ gallery.T) - known) for part in parts]
        return np.asarray(np.concatenate(closest) - asked[:, None])

    def by_class(self, scores: Array) -> Array:
        """From scores against each enrolled image to the best in each class."""
        order = np.argsort(self.labels, kind="stable")
        starts = np.searchsorted(self.labels[order], np.arange(self.n_classes))
        if len(starts) == len(order):
            return scores[:, order]
        return np.maximum.reduceat(scores[:, order], starts, axis=1)


@runtime_checkable
class Method(Protocol):
    """Anything that `evaluate` can compare."""

    def settings(self, components: Sequence[int]) -> Sequence[int | None]:
        """Which of the counts asked for it will try; None if it has no count of components."""

    def match(self, split: Split, m: int | None, most: int | None) -> tuple[Array, int]:
        """Scores (probes, classes) with m components, and the bytes kept per enrolled image.

        ``most`` is the largest m that will be asked for, so that one decomposition can serve all.
        """
