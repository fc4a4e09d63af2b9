"""Fit the scales of `multiview`, and print them for matching/calibration.py.

    python benchmarks/calibrate_patches.py

Only the tuning half of each set's people is enrolled or probed. Logistic regression weighs the
evidence, and the tails then follow the set whose strangers score highest.
"""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
from damage import SEEN, spoil
from face_sets import REAL, lfw_strangers, load, odd_kinds, other_cameras
from sklearn.linear_model import LogisticRegression

from facefactor.matching.calibration import Scale, Tail
from facefactor.matching.method import Roster, Sample
from facefactor.matching.patches import shortlist, template
from facefactor.matching.patches.decision import FULL, QUICK
from facefactor.matching.patches.multiview import Multiview

DRAWS = {1: 20, 2: 16, 3: 16, 5: 16, 10: 14, 20: 12, 40: 10}
"""By its size, how many galleries are drawn from each set."""
ODD_SIZES = 1, 2, 3, 5, 10, 40
"""The sizes of the galleries that hold one odd photo."""
SHARED_FAULTS = "blurred", "soft", "tiny", "noisy", "masked", "sunglasses"
"""Whole galleries are spoilt in these ways too, so that a poor photo can still be named."""
ODD_WEIGHT = 100
"""In the regression, a stranger who is like an odd photo counts as so many other trials."""
ODD_RATE = 0.04
"""The most strangers of any odd kind who may be accepted at a false-accept rate of 1%."""
RELIT_SET = "Yale B"
"""The set whose photos of a person differ in their lighting alone."""
SETS = *REAL, "make_faces", "posed strangers"
"""The last are the neutral photos of `make_faces`, which are the most like the enrolled ones."""


class Trial(NamedTuple):
    source: str
    """The set, or the way in which the probe and one enrolled photo differ from their set."""
    people: int
    known: bool
    right: bool
    terms: np.ndarray


def galleries(name):
    """A source, the enrolled faces, and probes with the number of their person or else -1."""
    rng = np.random.default_rng(0)
    faces = load(name)
    photos = [list(filter(None, own)) for own in faces.photos[::2]]
    more = lfw_strangers(slice(0, None, 2)) if name == "LFW-158" else []

    def some(items, most):
        return [items[k] for k in rng.permutation(len(items))[:most]]

    def drawn(photos, size, fold, strangers, more=()):
        people = some(photos, len(photos))
        known = [(p, x) for p, own in enumerate(people[:size]) for x in own if x != own[fold]]
        others = [(-1, x) for own in [*people[size:], more] for x in own]
        return [own[fold] for own in people[:size]], some(known, 20) + some(others, strangers)

    for size, draws in DRAWS.items():
        for draw in range(draws if size < 0.7 * len(photos) else 0):
            yield name, *drawn(photos, size, draw % faces.folds, 100 if more else 40, more)
            if name == "make_faces":
                posed = [own[0] for own in some(photos, size + 40)]
                yield "posed strangers", posed[:size], [(-1, face) for face in posed[size:]]
    strangers = min(12, len(photos) // 2)
    people = range(0, 2 * strangers, 2)
    for kind, odd in *odd_kinds(name, people, rng, SEEN), *other_cameras(name, people):
        for size in (size for size in 2 * ODD_SIZES if size <= len(photos) - strangers + 1):
            newcomer, *others = some(odd, len(odd))
            usual = [own[0] for own in some(photos[strangers:], size - 1)]
            yield kind, [*usual, newcomer], [(-1, face) for face in others]
    for fault in SHARED_FAULTS:
        spoilt = [[spoil(x, SEEN[fault], faces.eyes, rng) for x in own[:4]] for own in photos[:20]]
        for size in (size for size in ODD_SIZES if size < 0.7 * len(spoilt)):
            yield f"all {fault}", *drawn(spoilt, size, 0, 15)


def trials_of(name):
    """Each probe of a set's galleries, as a `Trial` under the name of each scale that judges it."""
    encoded = cache(lambda face: template.encode([face]))
    positions = cache(template.positions)
    model = Multiview().fit(Sample([], np.arange(0), []))
    for source, enrolled, probes in galleries(name):
        people, made = np.arange(len(enrolled)), list(map(encoded, enrolled))
        details = dict(enumerate(one.details.tobytes() for one in made))
        vectors = np.vstack([one.vectors for one in made])
        matcher = Multiview().matcher(Roster(model, people, vectors, details))
        stages = {"QUICK": QUICK, "FULL": FULL} if len(people) > 1 else {"ALONE": QUICK}
        for person, face in probes:
            rough = matcher.cosines(positions(face))
            for scale, stage in stages.items():
                photos = shortlist.best_photos(rough, people, stage.length)
                found = matcher.examine(positions(face), photos, rough, stage)
                first = int(found.scores.argmax())
                alone, in_cohort = found.cohort.evidence(first)
                right, terms = found.people[first] == person, (in_cohort or alone).terms
                yield scale, Trial(source, len(photos), person >= 0, right, terms)


def fit(trials, share=1):
    """The scale that accepts this share of the strangers whom the caller allows."""
    source, people, known, right, terms = map(np.array, zip(*trials, strict=True))
    used, odd = right | ~known, ~known & ~np.isin(source, SETS)
    counts = np.where(odd, ODD_WEIGHT, 1)
    # Strangers' scores rise with the size of the gallery, in a straight line against this.
    fewness = people**-0.5
    regression = LogisticRegression(C=100, solver="newton-cholesky")
    regression.fit(np.c_[terms, fewness][used], right[used], counts[used])
    weights = regression.coef_[0, :-1].round(2)
    scores, sizes = terms @ weights, np.unique(people)
    # One size has too few trials for a far quantile, so all sizes are pooled around one trend.
    sets = [(source == name) & ~known for name in SETS]
    slope = np.mean([trend(fewness[one], scores[one]) for one in sets]) if len(sizes) > 1 else 0
    level, shares = scores - slope * fewness, share * np.array([0.1, 0.01])
    low, high = np.max([np.quantile(level[one], 1 - shares) for one in sets], axis=0)
    for kind in np.unique(source[odd]):
        high = max(high, np.quantile(level[odd & (source == kind)], 1 - share * ODD_RATE))
    quantiles = (np.array([[low], [high]]) + slope * sizes**-0.5).round(2).tolist()
    return Scale(tuple(weights.tolist()), Tail(tuple(sizes.tolist()), *map(tuple, quantiles)))


def trend(x, scores):
    """The slope of the scores' 98th percentile."""
    steps = np.unique(x)
    return np.polyfit(steps, [np.quantile(scores[x == step], 0.98) for step in steps], 1)[0]


def report(trials):
    relit = [one for one in trials["FULL"] if one.source == RELIT_SET or not one.known]
    # A stranger has a try at several scales, so those get only a share of the rate.
    print(f"ALONE = {fit(trials['ALONE'], share=0.5)}")
    print(f"QUICK = {fit(trials['QUICK'])}")
    print(f"FULL = {fit(trials['FULL'], share=0.7)}")
    print(f"RELIT = {fit(relit, share=0.5)}")


if __name__ == "__main__":
    trials = defaultdict(list)
    for name in *REAL, "make_faces":
        for scale, trial in trials_of(name):
            trials[scale].append(trial)
    report(trials)
