"""What people have told a gallery, as the sets that the rule compares new faces with."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import Self

import numpy as np

from facefactor.linalg.arrays import Array, descending
from facefactor.matching.method import Ranking, Roster
from facefactor.matching.rule import Likeness, Rule
from facefactor.matching.sets import FaceSets, best_of_each

SAME_LOOK = 0.45
"""One person's photos are pooled from this score on. Their profiles, or their childhood, then make
a set of their own, and are not averaged away."""
DOUBTFUL_CHANCE = 0.25
"""The least stranger's chance of a face that seems to be a relative's, or that is nearer to a
rival. The calibration knows only unrelated strangers, and would give far less."""


@dataclass(frozen=True, eq=False)
class References:
    """Sets of faces, and the person whom each set was said to be, or not to be."""

    sets: FaceSets
    people: Array
    labels: Array
    """For each face that went in, the row of its set."""

    @classmethod
    def of(cls, rule: Rule, templates: Array, people: Array) -> Self:
        """Each round pools every person's most typical remaining face with those like it."""
        faces, is_alone = rule.faces(templates), np.bincount(people)[people] == 1
        labels, left, count = np.cumsum(is_alone) - 1, np.flatnonzero(~is_alone), is_alone.sum()
        while len(left):
            remaining, owners = faces[left], np.unique(people[left], return_inverse=True)[1]
            typicality = np.vecdot(remaining.means, remaining.pooled(owners).means[owners])
            leaders = best_of_each(owners, typicality + remaining.quality)
            follows = rule.compare(remaining, remaining[leaders[owners]]).score >= SAME_LOOK
            follows[leaders] = True
            labels[left[follows]] = count + owners[follows]
            left, count = left[~follows], count + len(leaders)
        sets = faces if is_alone.all() else faces.pooled(labels)
        return cls(sets, people[np.unique(labels, return_index=True)[1]], labels)


@dataclass(frozen=True, eq=False)
class Known:
    """The faces that people have named, and their rivals. People are numbered as in the roster."""

    rule: Rule
    named: References
    """The enrolled faces, and then the confirmed ones."""
    rejected: References
    """The faces that were said not to be someone's. They are rivals of that person."""
    background: FaceSets
    """Faces of people who are not enrolled. They are rivals of everyone."""

    @classmethod
    def of(cls, rule: Rule, roster: Roster) -> Self:
        templates, people = roster.templates, roster.people
        rejected = templates[:0], people[:0]
        if decided := roster.decided:
            no = decided.is_rejected
            templates = np.vstack([templates, decided.templates[~no]])
            people = np.append(people, decided.people[~no])
            rejected = decided.templates[no], decided.people[no]
        named, background = References.of(rule, templates, people), roster.model["background"]
        return cls(rule, named, References.of(rule, *rejected), rule.faces(background))

    def without(self, people: Collection[int]) -> Self:
        """As if these people had never been named."""
        named, kept = self.named, ~np.isin(self.named.people, list(people))
        return replace(self, named=replace(named, sets=named.sets[kept], people=named.people[kept]))

    def compare(self, probe: FaceSets, opinions: Sequence[tuple[float, Array]] = ()) -> Likeness:
        """Compare one set with every named set, allowing for the crowd that the gallery shows.

        Each of the ``opinions`` is another view's weight, and its z with each enrolled photo or
        NaN. They are averaged with the network's z, whose weight is 1.
        """
        likeness = self.rule.compare(probe, self.named.sets)
        if opinions:
            # The crowding so far is the network's alone, so it must not be diluted by the blend.
            own = np.maximum(probe.crowding, self.named.sets.crowding)
            z = self._blended(likeness.raw_z - own, opinions) + own
            likeness = replace(likeness, raw_z=z)
        others = self.rule.compare(probe, self.background).z
        crowding = self.rule.crowding(np.append(self._best_by_person(likeness.z), others)[None])
        return replace(likeness, one=replace(probe, crowding=np.maximum(probe.crowding, crowding)))

    def rank(self, likeness: Likeness, top: int, claim: int | None = None) -> Ranking:
        """The ``top`` people, or only the claimed one, as if a stranger had only them to match."""
        scores = self._best_by_person(likeness.score)
        if claim is None:
            people, tries = descending(scores, top), len(self.named.sets)
        else:
            people, tries = np.array([claim]), int(np.count_nonzero(self.named.people == claim))
        return Ranking(people, scores[people], self.chance(likeness, people[0], tries))

    def chance(self, likeness: Likeness, person: int, tries: int) -> float:
        """The share of strangers who, given so many sets to match, would do as well."""
        rows = np.flatnonzero(self.named.people == person)
        own = replace(likeness, other=likeness.other[rows], raw_z=likeness.raw_z[rows])
        best = own.score.argmax()
        margin = self.rule.calibration.small_gallery_margin / sqrt(self.named.people.max() + 1)
        chance = float(self.rule.stranger_chance(own.evidence[best] - margin, tries))
        if chance >= DOUBTFUL_CHANCE:
            return chance
        rivals = self.background, self.rejected.sets[self.rejected.people == person]
        nearest = (self.rule.compare(own.one, sets).score.max() for sets in rivals if len(sets))
        is_doubtful = not own.is_typical[best] or max(nearest, default=-1) > own.score[best]
        return DOUBTFUL_CHANCE if is_doubtful else chance

    def _best_by_person(self, by_set: Array) -> Array:
        by_person = np.full(self.named.people.max() + 1, -np.inf, by_set.dtype)
        np.maximum.at(by_person, self.named.people, by_set)
        return by_person

    def _blended(self, z: Array, opinions: Sequence[tuple[float, Array]]) -> Array:
        sums, weights = z.copy(), np.ones_like(z)
        for weight, by_photo in opinions:
            photos = np.flatnonzero(np.isfinite(by_photo))
            sets = self.named.labels[photos]
            counts = np.bincount(sets, minlength=len(z))
            sums += weight * np.bincount(sets, by_photo[photos], len(z)) / counts.clip(min=1)
            weights += weight * (counts > 0)
        return np.asarray(sums / weights)
