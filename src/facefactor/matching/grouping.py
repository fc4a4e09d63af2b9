"""Gather faces into groups that each show one person, whoever that is."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from facefactor.caching import cached_property
from facefactor.linalg.arrays import Array, blocks, unit_length
from facefactor.linalg.parallel import parallel_map
from facefactor.matching.linkage import Linkage
from facefactor.matching.rule import Rule
from facefactor.matching.sets import PRODUCTS_AT_ONCE, FaceSets

VERSION = 4
"""Groups that were stored under another number are made again."""
FALSE_LINKS = 0.03
"""A set joins a group if no more than so many of the collection's strangers would be as like it.
``benchmarks/accuracy_collection.py --fit`` sweeps it."""
MIN_FACES = 5000
"""A smaller collection is judged as if it had this many faces, since it shows its crowds badly."""
COHORT = 1000
"""So many faces are sampled to show where the collection is crowded."""


class Earlier(NamedTuple):
    """The rows that were grouped before, with each one's group and crowding."""

    rows: Array
    labels: Array
    crowding: Array


NOTHING = Earlier(*[np.empty(0, np.intp)] * 3)


@dataclass(frozen=True, eq=False)
class Groups:
    """A collection's faces, and the group that each is in."""

    faces: FaceSets
    """With the crowding that the collection shows."""
    labels: Array
    """Each face's group, numbered from 0 with no gaps."""
    together: Array
    """(2, pairs): the rows of faces that were seen at once, and so are in different groups."""

    @classmethod
    def of(cls, rule: Rule, faces: FaceSets, together: Array, earlier: Earlier = NOTHING) -> Self:
        """Group faces. The ``earlier`` groups may grow and merge, but are not split."""
        labels = earlier.labels.max(initial=-1) + 1 + np.arange(len(faces))
        crowding, is_new = np.empty(len(faces), np.float32), np.ones(len(faces), bool)
        labels[earlier.rows], crowding[earlier.rows] = earlier.labels, earlier.crowding
        is_new[earlier.rows] = False
        labels, new = np.unique(labels, return_inverse=True)[1], np.flatnonzero(is_new)
        if not len(new):
            return cls(replace(faces, crowding=crowding), labels, together)
        crowding[new] = _crowding(rule, faces, new)
        faces = replace(faces, crowding=crowding)
        sets = faces.pooled(labels) if len(earlier.rows) else faces
        merged = _linkage(rule, len(faces)).labels(sets, labels[together], labels[new])
        return cls(faces, np.unique(merged[labels], return_inverse=True)[1], together)

    @cached_property
    def sets(self) -> FaceSets:
        """A row for each group."""
        return self.faces.pooled(self.labels)

    @cached_property
    def memo(self) -> dict[str, dict[int, Array]]:
        """What `naming` last worked out from these groups, which most decisions leave as it is."""
        return {}

    @cached_property
    def typicality(self) -> Array:
        """Each face's cosine to its group's mean."""
        directions, means = unit_length(self.sets.means), self.faces.means
        parts = blocks(*means.shape)
        cosines = [np.vecdot(means[part], directions[self.labels[part]]) for part in parts]
        return np.concatenate([np.empty(0, np.float32), *cosines])

    def members(self, groups: Array) -> Array:
        """The rows of these groups' faces."""
        sizes, ends = self.sets.sizes[groups].astype(np.intp), self._ends[groups]
        return np.asarray(
            self._order[np.repeat(ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum())]
        )

    def among(self, wanted: Array, sightings: Array, min_size: int) -> list[Array]:
        """The ``wanted`` rows of each group, most typical first. The most seen group comes first.

        Faces whose ``sightings`` are equal count as one.
        """
        rows = self._by_typicality[wanted[self._by_typicality]]
        sizes = np.bincount(self.labels[rows], minlength=1)
        firsts = np.zeros(len(wanted), bool)
        firsts[sightings[rows]] = True
        seen, ends = np.bincount(self.labels[firsts], minlength=len(sizes)), np.cumsum(sizes)
        order = np.lexsort((-sizes, -seen))
        order = order[seen[order] >= max(min_size, 1)]
        bounds = zip(ends[order].tolist(), sizes[order].tolist(), strict=True)
        return [rows[end - size : end] for end, size in bounds]

    @cached_property
    def _by_typicality(self) -> Array:
        return np.lexsort((-self.typicality, self.labels))

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.labels, kind="stable")

    @cached_property
    def _ends(self) -> Array:
        return np.cumsum(np.bincount(self.labels))


def evidence_needed(rule: Rule, faces: int, strangers: float) -> float:
    """The evidence that so many ``strangers`` reach with a face, in a collection of this size."""
    return rule.evidence_needed(strangers / max(faces, MIN_FACES))


def _linkage(rule: Rule, faces: int) -> Linkage:
    return Linkage(rule, evidence_needed(rule, faces, FALSE_LINKS))


def _crowding(rule: Rule, faces: FaceSets, rows: Array) -> Array:
    """`FaceSets.crowding` of these rows, measured against the collection's people.

    A sample is grouped first, and one face is taken from each group. Otherwise a person's own
    photos would be their crowd.
    """
    sample = faces[np.random.default_rng(0).permutation(len(faces))[:COHORT]]
    labels = _linkage(rule, COHORT).labels(
        sample, np.empty((2, 0), np.intp), np.arange(len(sample))
    )
    cohort = sample[np.unique(labels)]

    def measure(faces: FaceSets, part: slice) -> Array:
        own = faces[rows[part]]
        return np.maximum(own.crowding, rule.crowding(rule.compare_all(own, cohort).z))

    parts = blocks(len(rows), len(cohort), PRODUCTS_AT_ONCE // 4)
    return np.concatenate(list(parallel_map(measure, parts, shared=faces)))
