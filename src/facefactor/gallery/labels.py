"""Whose each scanned face is: what people said, and what the rule makes of the rest."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from facefactor.caching import cached_property
from facefactor.gallery.enrolled import Enrolled
from facefactor.gallery.identification import Identifier
from facefactor.linalg.arrays import Array
from facefactor.matching.grouping import Groups
from facefactor.matching.known import Known
from facefactor.matching.naming import NO_DECISIONS, NOBODY, Names, name_faces
from facefactor.matching.sets import FaceSets
from facefactor.storage.faces import Scanned
from facefactor.storage.people import Who

UNKNOWN, DOUBTFUL, MATCH, CONFIRMED, IGNORED = range(5)


@dataclass(frozen=True, eq=False)
class Said:
    """What people said, as arrays (2, decisions) whose first row has the faces' IDs."""

    enrolled: Array
    """Each face with the number of its person."""
    confirmed: Array
    """The same, for those that are not enrolled."""
    rejected: Array
    ignored: Array
    """Each face with its `Decision.mark`."""
    apart: Array

    @classmethod
    def of(
        cls, who: Enrolled, confirmed: Array, rejected: Array, ignored: Array, apart: Array
    ) -> Self:
        """From decisions that name people by their IDs."""
        numbers = np.full(max([0, *filter(None, who.numbers)]) + 2, NOBODY)
        numbers[[person.id for person in who.people]] = np.arange(len(who.people))

        def numbered(pairs: Array) -> Array:
            people = numbers[pairs[1].clip(max=len(numbers) - 1)]
            return np.array([pairs[0], people])[:, people != NOBODY]

        enrolled = np.array([who.faces, who.roster.people]) if who.roster else NO_DECISIONS
        confirmed = confirmed[:, ~np.isin(confirmed[0], who.faces)]
        return cls(enrolled, numbered(confirmed), numbered(rejected), ignored, apart)


@dataclass(frozen=True, eq=False)
class Labels:
    """What is known of each scanned face, in the order of their IDs."""

    faces: Array
    contents: Array
    groups: Groups
    people: Sequence[Who]
    """By number."""
    known: Known | None
    """None if nobody is enrolled."""
    confirmed: Array
    """(2, decisions): a face's row, and its person's number. Enrolled faces are among them."""
    rejected: Array
    ignored: Array
    """(2, decisions): a face's row, and its `Decision.mark`."""

    @cached_property
    def names(self) -> Names:
        """Whose each face is, even if it is ignored."""
        if self.known is None or not len(self.known.named.people):
            return Names.nobody(len(self.faces))
        return name_faces(self.known, self.groups, self.confirmed, self.rejected)

    @cached_property
    def status(self) -> Array:
        names = self.names
        status = np.where(names.is_sure, MATCH, np.where(names.people == NOBODY, UNKNOWN, DOUBTFUL))
        status[self.confirmed[0]] = CONFIRMED
        status[self._joined_an_ignored_group() & ~names.is_sure] = IGNORED
        status[self.ignored[0]] = IGNORED
        return status

    @property
    def is_named(self) -> Array:
        return np.asarray((self.status == MATCH) | (self.status == CONFIRMED))

    @property
    def is_unnamed(self) -> Array:
        """Neither named nor ignored."""
        return np.asarray(self.status <= DOUBTFUL)

    def is_of(self, person: Who) -> Array:
        """Which faces are or may be this person's."""
        return np.isin(
            self.names.people, [k for k, x in enumerate(self.people) if x.id == person.id]
        )

    def without(self, people: Collection[int]) -> "Labels":
        """The labels as they would be if the people with these numbers had never been named."""
        confirmed = self.confirmed[:, ~np.isin(self.confirmed[1], list(people))]
        return replace(self, known=self.known and self.known.without(people), confirmed=confirmed)

    def of_stranger(self, known: Known) -> "Labels":
        """The labels if the one person in ``known``, who has no name, were all that is known."""
        none = NO_DECISIONS
        return replace(self, people=[], known=known, confirmed=none, rejected=none)

    def _joined_an_ignored_group(self) -> Array:
        """The faces that came later to a group of which most faces were ignored."""
        (rows, marks), labels = self.ignored, self.groups.labels
        latest = np.zeros(labels.max(initial=0) + 1, np.int64)
        np.maximum.at(latest, labels[rows], marks)
        is_later = self.faces > latest[labels]
        ignored, earlier = (
            np.bincount(labels[x], minlength=len(latest)) for x in (rows, ~is_later)
        )
        is_ignored = (latest > 0) & (ignored >= 2) & (2 * ignored > earlier)
        return np.asarray(is_later & is_ignored[labels])


_NOTHING, _NONE = np.empty(0, np.int64), NO_DECISIONS
_NO_GROUPS = Groups(FaceSets(np.empty((0, 1), np.float32), *[_NOTHING] * 3), _NOTHING, _NONE)
NO_LABELS = Labels(_NOTHING, _NOTHING, _NO_GROUPS, [], None, _NONE, _NONE, _NONE)


def label_faces(scanned: Scanned, groups: Groups, identifier: Identifier, said: Said) -> Labels:
    named = np.hstack([said.confirmed, said.enrolled])
    decided = (_by_row(scanned.ids, pairs) for pairs in (named, said.rejected, said.ignored))
    who = identifier.people, identifier.known
    confirmed, rejected, ignored = decided
    return Labels(scanned.ids, scanned.contents, groups, *who, confirmed, rejected, ignored)


def taken_apart(groups: Groups, ids: Array, apart: Array) -> Groups:
    """With the faces that people took out of a group as groups of their own."""
    rows, marks = _by_row(ids, apart[:, apart[1] > 0])
    if not len(rows):
        return groups
    labels = groups.labels.copy()
    labels[rows] = labels.max() + marks
    return replace(groups, labels=np.unique(labels, return_inverse=True)[1])


def _by_row(ids: Array, pairs: Array) -> Array:
    """Pairs with the row of each face in place of its ID, less those that are not among ``ids``."""
    pairs = pairs[:, np.isin(pairs[0], ids)]
    return np.array([np.searchsorted(ids, pairs[0]), pairs[1]])
