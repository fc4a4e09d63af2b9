"""Check `evaluate`'s 95% intervals and paired tests by simulation. Prints Markdown; needs no data.

python benchmarks/error_bars.py [STUDIES]

Each study draws new people from one population, and compares two methods that are equally good on
that population, although each finds its own people hard. The true rate is the mean over all the
studies. The last two columns take probes or folds for independent, which `evaluate` does not do.
"""

import sys
import warnings
from functools import partial

import numpy as np
from scipy import stats

from facefactor.datasets import Dataset, Pairs
from facefactor.evaluation import (
    CopyWarning,
    evaluate,
    evaluate_pairs,
    kth_photo,
    metrics,
    open_set,
)

FEATURES = 16


def draw(rng, photos, noise):
    """People with these numbers of photos, and each photo's features under two methods."""
    people = np.arange(len(photos)).repeat(photos)
    faces, shared = rng.normal(size=(len(photos), FEATURES)), rng.normal(size=len(photos))
    methods = {}
    for name in "ab":
        hardness = noise * np.exp(0.25 * (shared + rng.normal(size=len(photos))))[people, None]
        methods[name] = faces[people] + hardness * rng.normal(size=(len(people), FEATURES))
    # The methods are tables of features, so nothing looks at these pixels.
    return Dataset.of(rng.integers(256, size=(len(people), 4, 4), dtype="u1"), people), methods


def identification(rng, people, photos, folds=1, noise=0.8, strangers=0, uneven=False):
    counts = 1 + rng.geometric(1 / (photos - 1), people) if uneven else [photos] * people
    data, methods = draw(rng, counts, noise)
    protocol = kth_photo(data.labels, folds)
    if strangers:
        protocol = open_set(protocol, data.labels, strangers, rng.integers(1 << 30))
        a, b = evaluate(data, methods, protocol).results
        return a.identified, b.identified, np.nan, np.nan
    a, b = evaluate(data, methods, protocol).results
    if folds > 1:
        naive = stats.sem(a.fold_rates), metrics.paired_t_test(a.fold_rates, b.fold_rates)
    else:
        naive = independent(a.trials[0].ranks == 1, b.trials[0].ranks == 1)
    return a.estimate, b.estimate, *naive


def verification(rng, people, photos, count, noise=0.8):
    """Half of the pairs show one person. As in LFW, nobody is in two of the ten folds."""
    data, methods = draw(rng, [photos] * people, noise)
    each = people // 10
    first = rng.integers(people, size=count)
    other = first // each * each + (first + rng.integers(1, each, count)) % each
    second = np.where(np.arange(count) % 2, first, other)
    shots = (
        rng.integers(photos, size=count) + [[0], [1]] * rng.integers(1, photos, count)
    ) % photos
    pairs = Pairs(data, (np.array([first, second]) * photos + shots).T, first // each)
    a, b = evaluate_pairs(pairs, methods).results
    return a.estimate, b.estimate, *independent(a.right, b.right)


def independent(a, b):
    return stats.sem(a), metrics.mcnemar_test(a, b)


PROTOCOLS = {
    "One fold, 34 people × 35 photos": partial(identification, people=34, photos=35),
    "One fold, 12 people × 10": partial(identification, people=12, photos=10),
    "One fold, 60 people, uneven": partial(identification, people=60, photos=12, uneven=True),
    "One fold, 40 people × 10, easy": partial(identification, people=40, photos=10, noise=0.35),
    "Ten folds, 40 people × 10": partial(identification, people=40, photos=10, folds=10),
    "Open set, one fold, 200 people × 5": partial(
        identification, people=200, photos=5, noise=0.5, strangers=0.5
    ),
    "Open set, five folds, 40 people × 10": partial(
        identification, people=40, photos=10, folds=5, noise=0.5, strangers=0.5
    ),
    "1,000 pairs of 50 people": partial(verification, people=50, photos=10, count=1000),
    "600 pairs of 600 people": partial(verification, people=600, photos=2, count=600),
}


def simulate(study, studies):
    """The true rate; then coverage and false positives, over people and as if independent."""
    with warnings.catch_warnings(action="ignore", category=CopyWarning):
        found = [study(np.random.default_rng(seed)) for seed in range(studies)]
    truth = np.mean([(a.value, b.value) for a, b, *_ in found])
    outcomes = [
        (
            a.interval[0] <= truth <= a.interval[1],
            a.p_value(b) < 0.05,
            np.nan if np.isnan(error) else abs(a.value - truth) <= 1.96 * error,
            np.nan if np.isnan(p) else p < 0.05,
        )
        for a, b, error, p in found
    ]
    return truth, *np.mean(outcomes, axis=0)


def main(studies=1000):
    print("| Protocol | True rate | Covered | p < 0.05 | Naive: covered | Naive: p < 0.05 |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, study in PROTOCOLS.items():
        cells = ("–" if np.isnan(x) else f"{100 * x:.1f}" for x in simulate(study, studies))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
