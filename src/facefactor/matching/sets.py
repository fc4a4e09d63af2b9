"""Sets of faces, each summed up by its mean: one photo, a person's photos, a tracklet or a group.

The mean cosine between the faces of two sets is the dot product of the sets' means, so the faces
themselves are not needed again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from facefactor.caching import cached_property
from facefactor.linalg.arrays import Array, blocks, unit_length
from facefactor.linalg.parallel import parallel_map

PRODUCTS_AT_ONCE = 2**20
"""How many cosines a core holds at a time."""


@dataclass(frozen=True, eq=False)
class FaceSets:
    """A row for each set. `Rule.faces` makes sets of one face, and `pooled` joins them."""

    means: Array
    """(sets, size) in float32: the mean of the faces' centred unit vectors."""
    sizes: Array
    """How many faces each set has."""
    quality: Array
    """The faces' mean quality, from 0 for no face at all to 1."""
    crowding: Array
    """How much higher than usual strangers score with these faces, in Fisher's z."""

    @cached_property
    def lengths(self) -> Array:
        """Of the means: 1 for one face, and less as more of the faces' noise cancels."""
        lengths: Array = np.sqrt(np.vecdot(self.means, self.means)).clip(min=1e-3)
        return lengths

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, rows: Array | slice | tuple[slice, None]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The parts' rows, end to end."""
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))

    def pooled(self, labels: Array) -> Self:
        """One set for each label. The labels count from 0 with no gaps."""
        sizes = np.bincount(labels, self.sizes)
        shares = (self.sizes / sizes[labels]).astype(np.float32)
        quality, crowding = (np.bincount(labels, shares * x) for x in (self.quality, self.crowding))
        means = np.zeros((len(sizes), self.means.shape[1]), np.float32)
        order = np.argsort(labels, kind="stable")
        for part in blocks(len(order), means.shape[1]):
            rows = order[part]
            own, starts = np.unique(labels[rows], return_index=True)
            means[own] += np.add.reduceat(self.means[rows] * shares[rows, None], starts)
        return type(self)(means, *(x.astype(np.float32) for x in (sizes, quality, crowding)))


def close_pairs(one: FaceSets, other: FaceSets, least: float) -> Array:
    """(2, pairs): the rows of each whose means have a cosine of ``least`` or more."""

    def search(directions: Array, part: slice) -> Array:
        is_close = one.means[part] @ directions.T >= least * one.lengths[part, None]
        rows, columns = np.divmod(np.flatnonzero(is_close), len(directions))
        return np.array([rows + part.start, columns])

    parts = blocks(len(one), len(other), PRODUCTS_AT_ONCE) if len(other) else []
    found = parallel_map(search, parts, shared=unit_length(other.means))
    return np.hstack([np.empty((2, 0), np.intp), *found])


def best_of_each(keys: Array, scores: Array) -> Array:
    """The index of the highest score for each key, in the order of the keys."""
    order = np.argsort(-scores, kind="stable")
    best: Array = order[np.unique(keys[order], return_index=True)[1]]
    return best
