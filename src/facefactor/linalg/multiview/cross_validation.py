"""Choose a ridge, in units of `facefactor.linalg.ridge.ridge_unit`, by cross-validation.

``benchmarks/multiview_defaults.py`` compares the choices with the best in hindsight. The constants
here were set on other splits of its data.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from math import ceil
from typing import Literal

import numpy as np

from facefactor.linalg.arrays import Array, unit_length
from facefactor.linalg.pca import Eigenspace
from facefactor.linalg.ridge import scatter_diagonal

RIDGES = 1.0, 3.0, 0.3, 10.0, 0.1, 30.0, 100.0, 300.0, 1000.0
"""In order of preference."""
SHARES = 1.0, 0.5, 0.25, 0.125
"""The shares of its directions that LDA may keep."""
FOLDS = 5
PROBES = 400
"""So many held-out samples are enough, so a large set needs only one of its folds."""
KNOWN_CLASSES_WEIGHT = 0.25
"""The least weight of folds whose classes were learnt, which flatter a small ridge."""
DROPPING_PENALTY = 1.2
"""Folds have fewer samples, and so favour fewer directions. Dropping any must win by so much."""
LEADING_AXES = 20
"""So many principal axes of each view show whether adjacent samples are alike."""

Task = Literal["cross-view", "all-views", "both"]
"""Whether one view will be matched to another, or all the views side by side."""
Learner = Callable[[list[Eigenspace], Array], Callable[[float], list[Array]]]
"""From views and class codes, to a function from a ridge to each view's directions (k, p)."""


def best_for_matching(
    spaces: Sequence[Eigenspace], codes: Array, learn: Learner, shares: Sequence[float]
) -> tuple[float, float]:
    """The ridge, and the share of the directions, that best match one view to the next.

    Each held-out sample looks for its class among all the samples. The first setting wins a tie.
    """
    losses = dict.fromkeys(product(RIDGES, shares), 0.0)
    for weight, probes, gallery, ridge, scores in _held_out(spaces, codes, learn):
        same = codes[probes, None] == codes[gallery]
        for share, (first, second) in product(shares, pairwise([*scores, scores[0]])):
            count = ceil(share * first.shape[1])
            loss = _log_rank(first[: len(probes), :count], second[:, :count], same, ~same)
            losses[ridge, share] += loss * weight * (DROPPING_PENALTY if share < 1 else 1)
    return min(losses, key=losses.__getitem__)


def best_for_identifying(
    spaces: Sequence[Eigenspace], codes: Array | None, learn: Learner, task: Task
) -> float:
    """The ridge with which a held-out sample best finds the other samples of its person.

    Finding itself would reward all that its views share, such as the lighting. So that counts only
    if nobody has two samples, and then from one view to the next. Without ``codes``, adjacent
    samples stand for one person's, if they are more alike than chance.
    """
    n = len(spaces[0].table)
    by_order = codes is None and _adjacent_are_alike(spaces)
    codes = np.arange(n) if codes is None else codes
    has_others, losses = by_order or codes.max() < n - 1, dict.fromkeys(RIDGES, 0.0)
    for weight, probes, gallery, ridge, scores in _held_out(spaces, codes, learn):
        apart = np.abs(probes[:, None] - gallery)
        same = apart <= 1 if by_order else codes[probes, None] == codes[gallery]
        genuine, count = same & (apart > 0) if has_others else same, len(probes)
        if has_others and task != "cross-view":
            joined = np.hstack(scores)
            losses[ridge] += weight * _log_rank(joined[:count], joined, genuine, ~same)
        if not has_others or task != "all-views":
            pairs = pairwise([*scores, scores[0]])
            across = [_log_rank(first[:count], second, genuine, ~same) for first, second in pairs]
            losses[ridge] += weight * sum(across) / len(across)
    return min(losses, key=losses.__getitem__)


def leave_one_out_ridge(spaces: Sequence[Eigenspace], codes: Array) -> float:
    """The largest ridge within a standard error of the best, for regressions on the classes.

    A left-out sample's residual is its fitted one over one minus its leverage (Allen 1974). Ranks
    are compared because, with many small classes, predicting nothing has the least squared error.
    """
    n = len(codes)
    indicators = np.eye(codes.max() + 1)[codes]
    targets = indicators - indicators.mean(axis=0)

    def residuals(space: Eigenspace, ridge: float) -> Array:
        scores = space.scores / np.sqrt(scatter_diagonal([space], ridge))
        leverages = 1 / n + np.vecdot(scores, scores)[:, None]
        return np.asarray((targets - scores @ (scores.T @ targets)) / (1 - leverages))

    def losses(ridge: float) -> Array:
        predicted = indicators - np.mean([residuals(space, ridge) for space in spaces], axis=0)
        ahead = predicted > predicted[np.arange(n), codes, None]
        return np.asarray(np.log1p(ahead.sum(axis=1)))

    # Where no regression tells the classes apart, a larger ridge could win by chance.
    tried = {ridge: losses(ridge) for ridge in RIDGES if ridge <= 10}
    best = min(tried.values(), key=np.mean)
    bound = best.mean() + best.std() / np.sqrt(n)
    return max(ridge for ridge, loss in tried.items() if loss.mean() <= bound)


def _held_out(
    spaces: Sequence[Eigenspace], codes: Array, learn: Learner
) -> Iterator[tuple[float, Array, Array, float, list[Array]]]:
    """For each fold and ridge: its weight, probes, gallery, ridge and each view's gallery scores.

    The gallery starts with the probes, which were not learnt from.
    """
    for weight, train, probes in _folds(codes):
        known = [Eigenspace.of(space.scores[train]) for space in spaces]
        classes, known_codes = np.unique(codes[train], return_inverse=True)
        if len(classes) < 2 or not all(space.rank for space in known):
            continue
        directions_at = learn(known, known_codes)
        gallery = np.r_[probes, _at_most(4 * PROBES, train)]
        centred = [s.scores[gallery] - k.mean for s, k in zip(spaces, known, strict=True)]
        for ridge in RIDGES:
            scores = [x @ rows.T for x, rows in zip(centred, directions_at(ridge), strict=True)]
            yield weight, probes, gallery, ridge, scores


def _adjacent_are_alike(spaces: Sequence[Eigenspace]) -> bool:
    """Whether samples correlate with the next by three standard errors, on the leading axes."""
    axes = [unit_length(space.scores[:, :LEADING_AXES].T) for space in spaces]
    correlations = [np.vecdot(own[:, 1:], own[:, :-1]).mean() * np.sqrt(own.size) for own in axes]
    return bool(np.mean(correlations) > 3)


def _folds(codes: Array) -> Iterator[tuple[float, Array, Array]]:
    """Each fold's weight, training samples and probes.

    The first folds hold out whole classes, as when matching new people; the rest, some of each.
    """
    n, classes = len(codes), codes.max() + 1
    schemes = []
    if classes >= 2 * FOLDS:
        schemes.append((1.0, codes * FOLDS // classes))
    if n >= 2 * FOLDS and n > classes:
        # A few large classes, such as digits, are all the classes there will be, unlike people.
        weight = max(KNOWN_CLASSES_WEIGHT, (n / classes**2) ** 2)
        place_by_class = np.argsort(np.argsort(codes, kind="stable"))
        schemes.append((weight, place_by_class % FOLDS))
    for weight, folds in schemes:
        for fold in range(min(FOLDS, ceil(FOLDS * PROBES / n))):
            held_out = _at_most(PROBES, np.flatnonzero(folds == fold))
            yield weight, np.flatnonzero(folds != fold), held_out


def _log_rank(probes: Array, gallery: Array, genuine: Array, impostor: Array) -> float:
    """The mean log of one plus the impostors that are nearer to a probe than a true match is."""
    order = np.argsort(np.vecdot(gallery, gallery) - 2 * probes @ gallery.T, axis=1)
    genuine, impostor = (np.take_along_axis(mask, order, axis=1) for mask in (genuine, impostor))
    return float(np.log1p(np.cumsum(impostor, axis=1)[genuine]).mean()) if genuine.any() else 0.0


def _at_most(count: int, indices: Array) -> Array:
    """About so many, evenly spread in twos, since adjacent samples are often one person's."""
    return np.compress(np.arange(len(indices)) // 2 % ceil(len(indices) / count) == 0, indices)
