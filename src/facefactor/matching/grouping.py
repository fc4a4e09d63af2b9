"""Gather faces into groups that each show one person, whoever that is."""

from dataclasses import dataclass, replace
from typing import Self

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
NONE = np.empty(0, np.intp)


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
    def of(
        cls,
        rule: Rule,
        faces: FaceSets,
        together: Array,
        labels: Array = NONE,
        crowding: Array = NONE,
    ) -> Self:
        """Group faces. ``labels`` and ``crowding`` are those of the first rows, if they are known.

        Known groups may grow and merge, but are not split.
        """
        known = len(labels)
        labels = np.append(labels, labels.max(initial=-1) + 1 + np.arange(len(faces) - known))
        labels = np.unique(labels, return_inverse=True)[1]
        if known < len(faces):
            crowding = np.append(crowding, _crowding(rule, faces, known))
        faces = replace(faces, crowding=crowding.astype(np.float32))
        if known < len(faces):
            sets, apart = faces.pooled(labels) if known else faces, labels[together]
            merged = _linkage(rule, len(faces)).labels(sets, apart, labels[known:])
            labels = np.unique(merged[labels], return_inverse=True)[1]
        return cls(faces, labels, together)

    @cached_property
    def sets(self) -> FaceSets:
        """A row for each group."""
        return self.faces.pooled(self.labels)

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


def _crowding(rule: Rule, faces: FaceSets, first: int) -> Array:
    """`FaceSets.crowding` of the faces from this row on, measured against the collection's people.

    A sample is grouped first, and one face is taken from each group. Otherwise a person's own
    photos would be their crowd.
    """
    sample = faces[np.random.default_rng(0).permutation(len(faces))[:COHORT]]
    labels = _linkage(rule, COHORT).labels(
        sample, np.empty((2, 0), np.intp), np.arange(len(sample))
    )
    cohort = sample[np.unique(labels)]

    def measure(faces: FaceSets, part: slice) -> Array:
        own = faces[part]
        return np.maximum(own.crowding, rule.crowding(rule.compare_all(own, cohort).z))

    parts = blocks(len(faces) - first, len(cohort), PRODUCTS_AT_ONCE // 4)
    return np.concatenate(list(parallel_map(measure, parts, shared=faces[first:])))
