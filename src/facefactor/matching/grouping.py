"""Gather faces into people by average linkage, without a distance matrix.

The mean cosine between two groups of unit vectors is the dot product of their means, so a group
needs only its mean. Merging two groups never brings them nearer to a third than the nearer of them
was. So only pairs that start above the threshold can ever merge, and all pairs that are each
other's nearest can merge at once (reciprocal nearest neighbours).

Two poor faces look alike for being poor, by the product of their flaws. So each vector carries its
flaw as one more number, which `_negated` makes count against the dot product.
"""

import numpy as np

from facefactor.linalg.arrays import Array, blocks, unit_length
from facefactor.linalg.parallel import parallel_map
from facefactor.matching.deep import pair_chance

VERSION = 2
"""Groups that were stored under another number are made again."""
STRANGERS = 0.05
"""Two groups merge if no more than so many strangers in the collection would be as close to a
face. ``benchmarks/accuracy_collection.py --fit`` fits it."""
FEWEST = 2000
"""A smaller collection is treated as if it had this many faces."""
POOR = 0.35
"""A face of lower quality may join a group, but never starts one or joins two."""
PILOT, FEW_PEOPLE = 2000, 30
"""So many faces show what the average person looks like. Among so few people, it counts half."""
TILE = 512, 2048
NEIGHBOURS = 16
"""The most pairs that are held, per face."""


def group_faces(vectors: Array, quality: Array, apart: Array) -> Array:
    """A label for each unit vector. ``apart`` (2, pairs) are rows that must not share one."""
    count, is_good = len(vectors), quality >= POOR
    labels, good = np.arange(count), np.random.default_rng(0).permutation(np.flatnonzero(is_good))
    if not len(good):
        return labels
    vectors, threshold = _prepared(vectors, quality, good[:PILOT])
    number = np.full(count, -1)
    number[good] = np.arange(len(good))
    within = number[apart[:, is_good[apart].all(axis=0)]]
    labels[good] = good[average_linkage(vectors[good], threshold, within)]
    _attach(labels, vectors, good, np.flatnonzero(~is_good & (quality > 0)), threshold, apart)
    return labels


def group_means(vectors: Array, labels: Array) -> tuple[Array, Array]:
    """The distinct labels in order, and the mean vector of each."""
    groups, members, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sums = np.zeros((len(groups), vectors.shape[1]), np.float32)
    np.add.at(sums, members, vectors)
    return groups, sums / sizes[:, None].astype(np.float32)


def average_linkage(vectors: Array, threshold: float, apart: Array) -> Array:
    """Merge while two groups' mean dot product is ``threshold`` or more, sparing pairs ``apart``.

    The last column holds the flaws. A group's label is one of its rows.
    """
    means, sizes = vectors.copy(), np.ones(len(vectors), np.float32)
    labels = unsettled = np.arange(len(vectors))
    while len(unsettled) > 1:
        pairs, crowded = _close_pairs(means[unsettled], threshold)
        merged = _merge(unsettled[pairs], means, sizes, labels, threshold, apart)
        if np.array_equal(merged, labels):
            break
        labels, unsettled = merged, np.unique(merged[unsettled[crowded]])
    return labels


def seen_together(scenes: Array, start: Array, end: Array) -> Array:
    """(2, pairs): the rows that share a scene, at times that overlap."""
    order = np.lexsort((start, scenes))
    pairs, first, gap = [np.empty((2, 0), np.intp)], np.arange(len(order)), 0
    while len(first := first[first + (gap := gap + 1) < len(order)]):
        one, other = order[first], order[first + gap]
        overlap = (scenes[one] == scenes[other]) & (start[other] <= end[one])
        pairs.append(np.array([one[overlap], other[overlap]]))
        first = first[overlap]
    return np.hstack(pairs)


def _prepared(vectors: Array, quality: Array, pilot: Array) -> tuple[Array, float]:
    """The vectors less the average person, each with its flaw; and the threshold for them.

    Without the centring, faces that are near the average are near many others. A first grouping of
    the ``pilot`` rows lets each person count once in it, however often they were photographed.
    """
    chance = STRANGERS / max(len(vectors), FEWEST)
    threshold, usual = _cosine_at(chance, 1), _cosine_at(0.5, 1)
    flaws = (1 - quality) * np.sqrt(_cosine_at(chance, 0.5) - threshold) / 0.5
    prepared = np.column_stack([vectors, flaws.astype(np.float32)])
    labels = average_linkage(prepared[pilot], threshold, np.empty((2, 0), np.intp))
    _, people = group_means(vectors[pilot], labels)
    trust = len(people) / (len(people) + FEW_PEOPLE)
    prepared[:, :-1] = unit_length(vectors - trust * people.mean(axis=0))
    removed = usual * trust * (2 - trust)
    return prepared, (threshold - removed) / (1 - removed)


def _cosine_at(chance: float, quality: float) -> float:
    """The cosine that this share of pairs of strangers reach."""
    cosines = np.linspace(0, 1, 1000, endpoint=False)
    return float(np.mean(pair_chance(cosines, quality, quality) > chance))


def _merge(
    pairs: Array, means: Array, sizes: Array, labels: Array, threshold: float, apart: Array
) -> Array:
    """Merge along these pairs of groups, updating ``means`` and ``sizes``. Returns new labels."""
    count = len(means)
    pairs, apart = np.sort(pairs, axis=0), labels[apart]
    scores = _dots(means, pairs)
    while True:
        kept = scores >= threshold
        pairs, scores = pairs[:, kept], scores[kept]
        apart = apart[:, np.isin(apart, pairs, kind="table").all(axis=0)]
        kept = ~np.isin(_keys(pairs, count), _keys(apart, count))
        pairs, scores = pairs[:, kept], scores[kept]
        if not len(scores):
            return labels
        one, other = pairs[:, _mutually_nearest(pairs, scores, count)]
        sizes[one] += sizes[other]
        means[one] += (sizes[other] / sizes[one])[:, None] * (means[other] - means[one])
        target, changed = np.arange(count), np.zeros(count, bool)
        target[other], changed[one], changed[other] = one, True, True
        labels, apart = target[labels], target[apart]
        stale = changed[pairs].any(axis=0)
        fresh = np.array(np.divmod(np.unique(_keys(target[pairs[:, stale]], count)), count))
        fresh = fresh[:, fresh[0] != fresh[1]]
        pairs = np.hstack([pairs[:, ~stale], fresh])
        scores = np.append(scores[~stale], _dots(means, fresh))


def _mutually_nearest(pairs: Array, scores: Array, count: int) -> Array:
    """Which pairs are the best that both their ends have. A fixed shuffle settles ties."""
    shuffle = np.random.default_rng(0).permutation(len(scores))
    ranks = (scores * 2**24).astype(np.int64) * len(scores) + shuffle
    best = np.zeros(count, np.int64)
    for ends in pairs:
        np.maximum.at(best, ends, ranks)
    mutual: Array = (best[pairs] == ranks).all(axis=0)
    return mutual


def _close_pairs(vectors: Array, threshold: float) -> tuple[Array, Array]:
    """(2, pairs) of rows that reach the threshold; and which rows have more that were left out."""
    strips = blocks(len(vectors), 1, TILE[0])
    pairs, crowded = [], np.zeros(len(vectors), bool)
    for found, left_out in parallel_map(_strip_pairs, strips, shared=(vectors, threshold)):
        pairs.append(found)
        crowded |= left_out
    return np.hstack(pairs), crowded


def _strip_pairs(shared: tuple[Array, float], strip: slice) -> tuple[Array, Array]:
    """As `_close_pairs`, between some rows and all later ones."""
    vectors, threshold = shared
    pairs, scores = np.empty((2, 0), np.intp), np.empty(0, np.float32)
    crowded, most = np.zeros(len(vectors), bool), NEIGHBOURS * TILE[0]
    rows = _negated(vectors[strip])
    for start in range(strip.start, len(vectors), TILE[1]):
        tile = rows @ vectors[start : start + TILE[1]].T
        hits = np.flatnonzero(tile >= threshold)
        found = np.array(np.divmod(hits, tile.shape[1])) + np.array([[strip.start], [start]])
        later = found[0] < found[1]
        pairs, scores = (
            np.hstack([pairs, found[:, later]]),
            np.append(scores, tile.flat[hits[later]]),
        )
        if len(scores) > most:
            order = np.argpartition(-scores, most)
            crowded[pairs[:, order[most:]]] = True
            pairs, scores = pairs[:, order[:most]], scores[order[:most]]
    return pairs, crowded


def _attach(
    labels: Array, vectors: Array, good: Array, poor: Array, threshold: float, apart: Array
) -> None:
    """Give each poor face the label of the nearest group of good ones, if that is near enough."""
    if not len(poor):
        return
    groups, means = group_means(vectors[good], labels[good])
    means = _negated(means)
    parts = (vectors[poor[part]] for part in blocks(len(poor), len(groups), 2**23))
    nearest = np.concatenate(list(parallel_map(_nearest, parts, shared=means)))
    scores = np.full(len(labels), np.inf)
    scores[poor] = np.vecdot(vectors[poor], means[nearest])
    labels[poor] = np.where(scores[poor] >= threshold, groups[nearest], poor)
    one, other = apart[:, labels[apart[0]] == labels[apart[1]]]
    worse = np.where(scores[one] < scores[other], one, other)
    labels[worse] = worse


def _nearest(means: Array, vectors: Array) -> Array:
    nearest: Array = (vectors @ means.T).argmax(axis=1)
    return nearest


def _dots(vectors: Array, pairs: Array) -> Array:
    dots = np.empty(pairs.shape[1], np.float32)
    for part in blocks(len(dots), vectors.shape[1]):
        one, other = vectors[pairs[:, part]]
        dots[part] = np.vecdot(_negated(one), other)
    return dots


def _negated(vectors: Array) -> Array:
    """With the sign of the last column turned."""
    return np.column_stack([vectors[:, :-1], -vectors[:, -1]])


def _keys(pairs: Array, count: int) -> Array:
    """A number for each pair, whichever way round it is."""
    keys: Array = np.minimum(*pairs) * count + np.maximum(*pairs)
    return keys
