"""Agglomerative clustering by the rule, without a matrix of all scores.

In each round, every set that has changed is compared with all the others, and the pairs that the
rule accepts are kept. Along those pairs, sets that are each other's nearest merge (reciprocal
nearest neighbours), until no pair is left.
"""

from dataclasses import dataclass

import numpy as np

from facefactor.linalg.arrays import Array, blocks, unit_length
from facefactor.linalg.parallel import parallel_map
from facefactor.matching.rule import Rule
from facefactor.matching.sets import FaceSets

MANY = 8192
"""Above so many new sets, a rough search for sure merges comes before the search of all pairs."""
SURE_SCORE = 0.55
"""A merge from this score on is safe to make without having seen every other candidate."""
WORTHWHILE = 0.95
"""The rough search is repeated while it leaves less than this share of the sets."""
CELL = 1024
"""The rough search compares so many sets with each other."""
TILE = 512, 2048
"""The rows and columns of the cosines that a core holds at a time."""
PAIRS_PER_SET = 16
"""The most pairs that are held for each set in a round. Later rounds find the others."""


@dataclass(frozen=True, eq=False)
class Linkage:
    """Merges two sets if they have this much evidence of being one person, and are typical."""

    rule: Rule
    evidence: float

    def labels(self, sets: FaceSets, apart: Array, new: Array) -> Array:
        """For each set, the row of one set that it was merged with, or its own.

        ``apart`` (2, pairs) are rows that must not be merged. Only the ``new`` rows are compared
        with the others, so a clustering can take in more faces without being made again.
        """
        labels = np.arange(len(sets))
        sets = sets[labels]  # A copy, which the merges change.
        before = np.inf
        while MANY < len(new) < WORTHWHILE * before:
            pairs = new[_likely_pairs(unit_length(sets.means[new]))]
            labels = self._merge(sets, labels, pairs, apart, SURE_SCORE)
            before, new = len(new), np.unique(labels[new])
        while len(new):
            rows = np.append(new, np.setdiff1d(labels, new))
            pairs, left_out = self._close_pairs(sets[rows], len(new))
            merged = self._merge(sets, labels, rows[pairs], apart, -1)
            changed = merged[merged != labels]
            labels = merged
            new = np.union1d(changed, labels[rows[left_out]]) if len(changed) else changed
        return labels

    def _scores(self, sets: FaceSets, pairs: Array) -> Array:
        """The score of each of (2, pairs) of rows, or -inf if the rule refuses the pair."""
        scores = np.empty(pairs.shape[1], np.float32)
        for part in blocks(len(scores), sets.means.shape[1], 2**19):
            likeness = self.rule.compare(sets[pairs[0, part]], sets[pairs[1, part]])
            is_accepted = (likeness.evidence >= self.evidence) & likeness.is_typical
            scores[part] = np.where(is_accepted, likeness.score, -np.inf)
        return scores

    def _merge(
        self, sets: FaceSets, labels: Array, pairs: Array, apart: Array, least: float
    ) -> Array:
        """Merge along those pairs that score ``least``, changing ``sets``. Returns new labels."""
        count = len(sets)
        pairs, apart = np.sort(pairs, axis=0), labels[apart]
        scores = self._scores(sets, pairs)
        while True:
            # Drop the pairs that are too far, and those that must stay apart.
            kept = scores >= least
            pairs, scores = pairs[:, kept], scores[kept]
            apart = apart[:, np.isin(apart, pairs, kind="table").all(axis=0)]
            kept = ~np.isin(_keys(pairs, count), _keys(apart, count))
            pairs, scores = pairs[:, kept], scores[kept]
            if not len(scores):
                return labels
            # Merge each other's nearest.
            one, other = pairs[:, _mutually_nearest(pairs, scores, count)]
            sets.sizes[one] += sets.sizes[other]
            shares = sets.sizes[other] / sets.sizes[one]
            for column in sets.means, sets.quality[:, None], sets.crowding[:, None]:
                column[one] += shares[:, None] * (column[other] - column[one])
            target, changed = np.arange(count), np.zeros(count, bool)
            target[other], changed[one], changed[other] = one, True, True
            labels, apart = target[labels], target[apart]
            # Point the pairs that those were in at the merged sets, and score them again.
            stale = changed[pairs].any(axis=0)
            fresh = np.array(np.divmod(np.unique(_keys(target[pairs[:, stale]], count)), count))
            fresh = fresh[:, fresh[0] != fresh[1]]
            pairs = np.hstack([pairs[:, ~stale], fresh])
            scores = np.append(scores[~stale], self._scores(sets, fresh))

    def _close_pairs(self, sets: FaceSets, new: int) -> tuple[Array, Array]:
        """The close pairs that one of the first rows is in; and which rows have pairs left out."""
        least, most = self.rule.least_cosine(self.evidence), PAIRS_PER_SET * TILE[0]

        def search(directions: Array, strip: slice) -> tuple[Array, Array]:
            pairs, cosines = np.empty((2, 0), np.intp), np.empty(0, np.float32)
            left_out = np.zeros(len(sets), bool)
            for start in range(strip.start, len(sets), TILE[1]):
                tile = directions[strip] @ directions[start : start + TILE[1]].T
                hits = np.flatnonzero(tile >= least)
                found = np.array(np.divmod(hits, tile.shape[1])) + np.array(
                    [[strip.start], [start]]
                )
                is_later = found[0] < found[1]
                pairs = np.hstack([pairs, found[:, is_later]])
                cosines = np.append(cosines, tile.flat[hits[is_later]])
                if len(cosines) > most:
                    order = np.argpartition(-cosines, most)
                    left_out[pairs[:, order[most:]]] = True
                    pairs, cosines = pairs[:, order[:most]], cosines[order[:most]]
            return pairs, left_out

        strips = blocks(new, 1, TILE[0])
        pairs, left_out = zip(
            *parallel_map(search, strips, shared=unit_length(sets.means)), strict=True
        )
        return np.hstack(pairs), np.any(left_out, axis=0)


def _mutually_nearest(pairs: Array, scores: Array, count: int) -> Array:
    """Which pairs are the best that both their ends have. A fixed shuffle settles ties."""
    shuffle = np.random.default_rng(0).permutation(len(scores))
    ranks = (scores * 2**24).astype(np.int64) * len(scores) + shuffle
    best = np.zeros(count, np.int64)
    for ends in pairs:
        np.maximum.at(best, ends, ranks)
    mutual: Array = (best[pairs] == ranks).all(axis=0)
    return mutual


def _likely_pairs(vectors: Array) -> Array:
    """(2, rows): each row with the nearest in its cell, of rows that are near the same pivot."""
    count = len(vectors)
    pivots = vectors[np.random.default_rng(count).choice(count, count // CELL + 1)]
    parts = blocks(count, len(pivots), 2**20)
    nearest = parallel_map(lambda to, part: (vectors[part] @ to).argmax(1), parts, shared=pivots.T)
    order = np.argsort(np.concatenate(list(nearest)), kind="stable")
    cells = (order[part] for part in blocks(count, 1, CELL))
    partners = np.concatenate(list(parallel_map(_partners, cells, shared=vectors)))
    return np.array([order, partners])[:, order != partners]


def _partners(vectors: Array, cell: Array) -> Array:
    cosines = vectors[cell] @ vectors[cell].T
    np.fill_diagonal(cosines, -1)
    partners: Array = cell[cosines.argmax(axis=1)]
    return partners


def _keys(pairs: Array, count: int) -> Array:
    """A number for each pair, whichever way round it is."""
    keys: Array = np.minimum(*pairs) * count + np.maximum(*pairs)
    return keys
