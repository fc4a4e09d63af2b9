"""Name a collection's faces: first whole groups, then each face among the people who claim it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from facefactor.linalg.arrays import Array
from facefactor.matching import grouping
from facefactor.matching.grouping import Groups
from facefactor.matching.known import Known
from facefactor.matching.sets import FaceSets, best_of_each, close_pairs
from facefactor.matching.uniqueness import BEYOND_DOUBT

FALSE_NAMES = 0.05
"""A group takes a name if no more than so many of the collection's strangers would be as like the
person. It is laxer than `grouping.FALSE_LINKS`, as far fewer pairs are put to it."""
FALSE_QUESTIONS = 0.5
"""The same, for a group to be worth a question."""
RIVAL_CHANCE = 1e-3
"""A rival that is no nearer than this share of strangers cannot beat a claim, so is not scored."""
NOBODY = -1
NO_DECISIONS = np.empty((2, 0), np.int64)


@dataclass(frozen=True, eq=False)
class Names:
    """For each face: whose it is or may be, how like them it is, and whether that is sure."""

    people: Array
    """Numbers as in `Known`, or `NOBODY`."""
    scores: Array
    """0 where there is none."""
    is_sure: Array

    @classmethod
    def nobody(cls, count: int) -> Self:
        return cls(np.full(count, NOBODY), np.zeros(count, np.float32), np.zeros(count, bool))


@dataclass(frozen=True, eq=False)
class _Claims:
    """Pairs of a group and a named set that are at least worth a question."""

    groups: Array
    references: Array
    scores: Array
    is_sure: Array


def name_faces(known: Known, groups: Groups, confirmed: Array, rejected: Array) -> Names:
    """``confirmed`` and ``rejected`` (2, decisions) pair a face's row with a person's number."""
    faces, named = groups.faces, known.named
    claims = _claims(known, groups, named.sets, "named")
    claims = _claims(known, groups, _grown(named.sets, groups.sets, claims), "grown")
    claims = _open_claims(claims, named.people, groups.labels[rejected[0]], rejected[1])

    names = Names.nobody(len(faces))
    people, scores, is_sure = names.people, names.scores, names.is_sure
    for person, rows, own in _claimed_faces(known, groups, claims):
        wins = own > scores[rows]
        if len(rivals := known.rejected.sets[known.rejected.people == person]):
            wins &= own > _nearest(known, faces[rows], rivals)
        wins &= ~np.isin(rows, rejected[0, rejected[1] == person])
        people[rows[wins]], scores[rows[wins]] = person, own[wins]
    rows = np.flatnonzero((people != NOBODY) & bool(len(known.background)))
    rows = rows[_nearest(known, faces[rows], known.background) > scores[rows]]
    people[rows], scores[rows] = NOBODY, 0
    is_sure[:] = np.isin(groups.labels, claims.groups[claims.is_sure]) & (people != NOBODY)
    people[confirmed[0]], is_sure[confirmed[0]] = confirmed[1], True
    is_sure[_second_faces(known, groups, names, confirmed[0])] = False
    return names


def _claims(known: Known, groups: Groups, references: FaceSets, slot: str) -> _Claims:
    rule, count = known.rule, len(groups.faces)
    sure = grouping.evidence_needed(rule, count, FALSE_NAMES)
    doubtful = grouping.evidence_needed(rule, count, FALSE_QUESTIONS)

    def search(rows: list[int]) -> list[Array]:
        near, of = close_pairs(groups.sets, references[np.array(rows)], rule.least_cosine(doubtful))
        ends = np.cumsum(np.bincount(of, minlength=len(rows)))
        return np.split(near[np.argsort(of, kind="stable")], ends[:-1])

    near = _remembered(groups, slot, [hash(x.tobytes()) for x in references.means], search)
    pairs = np.array([np.concatenate(near), np.arange(len(near)).repeat(list(map(len, near)))])
    likeness = rule.compare(groups.sets[pairs[0]], references[pairs[1]])
    is_sure, kept = (likeness.evidence >= sure) & likeness.is_typical, likeness.evidence >= doubtful
    return _Claims(pairs[0, kept], pairs[1, kept], likeness.score[kept], is_sure[kept])


def _grown(references: FaceSets, groups: FaceSets, claims: _Claims) -> FaceSets:
    """Each named set pooled with its nearest sure group.

    One photo may happen to be like a relative. Together with the person's own group, it is not.
    """
    sure = np.flatnonzero(claims.is_sure)
    best = sure[best_of_each(claims.references[sure], claims.scores[sure])]
    both = FaceSets.joined([references, groups[claims.groups[best]]])
    grown = both.pooled(np.append(np.arange(len(references)), claims.references[best]))
    grown.crowding[claims.references[best]] = groups.crowding[claims.groups[best]]
    return grown


def _nearest(known: Known, sets: FaceSets, rivals: FaceSets) -> Array:
    """Each set's best score with a rival, or -1 if none is close."""
    pairs = close_pairs(sets, rivals, known.rule.evidence_needed(RIVAL_CHANCE))
    scores = np.full(len(sets), -1, np.float32)
    np.maximum.at(scores, pairs[0], known.rule.compare(sets[pairs[0]], rivals[pairs[1]]).score)
    return scores


def _open_claims(claims: _Claims, people: Array, refused: Array, refused_to: Array) -> _Claims:
    """The sure claims, and for each other group its best question that has not had a "no"."""
    count = people.max() + 1
    keys = claims.groups * count + people[claims.references]
    is_open = claims.is_sure | ~np.isin(keys, refused * count + refused_to)
    rows = np.flatnonzero(is_open)
    best = rows[best_of_each(claims.groups[rows], (claims.scores + 2 * claims.is_sure)[rows])]
    kept = np.union1d(best, np.flatnonzero(claims.is_sure))
    return _Claims(*(column[kept] for column in vars(claims).values()))


def _claimed_faces(known: Known, groups: Groups, claims: _Claims) -> list[tuple[int, Array, Array]]:
    """Each claimant, the rows of the faces in their groups, and each one's best score with them."""
    named, claimants = known.named, known.named.people[claims.references]
    people = np.unique(claimants).tolist()
    rows = [groups.members(np.unique(claims.groups[claimants == one])) for one in people]
    own = [named.sets[named.people == one] for one in people]

    def score(number: int) -> Array:
        faces, sets = groups.faces[rows[number]], own[number]
        scores = [known.rule.compare(faces, sets[k : k + 1]).score for k in range(len(sets))]
        return np.asarray(np.max(scores, axis=0))

    keys = [hash((x.tobytes(), y.means.tobytes())) for x, y in zip(rows, own, strict=True)]
    scores = _remembered(groups, "scores", keys, lambda numbers: map(score, numbers))
    return list(zip(people, rows, scores, strict=True))


def _remembered(
    groups: Groups, slot: str, keys: list[int], make: Callable[[list[int]], Iterable[Array]]
) -> list[Array]:
    """A value for each key. ``make`` gets the places of the keys that the last call did not have.

    A decision changes one person's sets, so the work for everyone else need not be done again.
    """
    values = dict(groups.memo.get(slot, {}))
    if missing := [number for number, key in enumerate(keys) if key not in values]:
        values |= zip((keys[number] for number in missing), make(missing), strict=True)
    groups.memo[slot] = {key: values[key] for key in keys}
    return [values[key] for key in keys]


def _second_faces(known: Known, groups: Groups, names: Names, confirmed: Array) -> list[int]:
    """The rows that lose their name to a better face in the same photo, just as in `identify`."""
    one, other = groups.together
    people, is_sure = names.people, names.is_sure
    is_clash = is_sure[one] & is_sure[other] & (people[one] == people[other])
    ranks = names.scores.copy()
    ranks[confirmed] = np.inf
    worse = np.where(ranks[one] < ranks[other], one, other)[is_clash]

    def chance(row: int) -> float:
        likeness = known.compare(groups.faces[row : row + 1])
        return known.chance(likeness, people[row], len(known.named.sets))

    return [row for row in np.setdiff1d(worse, confirmed).tolist() if chance(row) > BEYOND_DOUBT]
