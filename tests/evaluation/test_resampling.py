import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from facefactor.datasets import Dataset, make_faces
from facefactor.evaluation import Fold, evaluate, kth_photo, open_set
from facefactor.evaluation.resampling import jackknife
from facefactor.evaluation.results import ONE_PERCENT

SIMULATION = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "error_bars.py")


def one_fold(right):
    """``right`` is (people, probes)."""
    people = np.arange(len(right)).repeat(right.shape[1])
    return jackknife(right.ravel(), 0 * people, people)


def test_with_equal_numbers_of_probes_these_are_the_statistics_of_peoples_rates():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 20, 30)) < rng.random((2, 20, 1))
    assert one_fold(a).error == pytest.approx(stats.sem(a.mean(axis=1)))
    expected = stats.ttest_rel(a.mean(axis=1), b.mean(axis=1)).pvalue
    assert one_fold(a).p_value(one_fold(b)) == pytest.approx(expected)


def test_leaving_someone_out_removes_every_pair_that_they_are_in():
    rng = np.random.default_rng(0)
    people, right = rng.integers(8, size=(60, 2)), rng.random(60) < 0.7
    rates = np.array([right[(people != person).all(axis=1)].mean() for person in range(8)])
    expected = np.sqrt(7 / 8 * np.square(rates - right.mean()).sum())
    assert jackknife(right, np.zeros(60), people).error == pytest.approx(expected)


def test_repeating_a_fold_does_not_shrink_the_error():
    data = Dataset.of(*make_faces(8, 6, shape=(24, 20), light=2, pose=3))
    fold = kth_photo(data.labels, 1)
    once, often = (evaluate(data, ["pca", "2dfa"], folds).results for folds in (fold, 5 * fold))
    assert often[0].spread == pytest.approx(once[0].spread)
    assert often[1].p_value(often[0]) == pytest.approx(once[1].p_value(once[0]))


def test_a_few_people_prove_little_however_many_probes_they_have():
    perfect, hopeless = one_fold(np.ones((3, 500), bool)), one_fold(np.zeros((3, 500), bool))
    assert perfect.interval[0] < 0.5 < hopeless.interval[1]
    assert (perfect.interval[1], hopeless.interval[0]) == pytest.approx((1, 0))
    assert (perfect.p_value(hopeless), perfect.p_value(perfect)) == (0.25, 1)


def test_one_person_gives_no_interval():
    data = Dataset.of(*make_faces(2, 4, shape=(24, 20)))
    _, record = evaluate(data, ["pca", "2dfa"], [Fold(np.array([0, 4]), np.arange(1, 4))]).summary()
    assert (record["interval_low"], record["interval_high"], record["p_value"]) == (0, 1, 1)


def test_the_open_set_rate_that_is_resampled_is_the_curves():
    data = Dataset.of(*make_faces(60, 6, shape=(24, 20)))
    [result] = evaluate(data, ["2dfa"], open_set(kth_photo(data.labels, 3), data.labels)).results
    low, high = result.identified.interval
    assert result.identified.value == pytest.approx(result.mean("open_set")[ONE_PERCENT])
    assert 0 < low < result.identified.value < high < 1


@pytest.mark.parametrize(
    ("study", "options"),
    [
        ("identification", {"people": 20, "photos": 8}),
        ("identification", {"people": 20, "photos": 5, "folds": 3}),
        ("identification", {"people": 200, "photos": 3, "noise": 0.5, "strangers": 0.5}),
        ("verification", {"people": 50, "photos": 6, "count": 300}),
    ],
    ids=["one fold", "folds", "open set", "pairs"],
)
def test_intervals_cover_the_truth_and_equal_methods_seldom_differ(study, options):
    _, covered, differ, *_ = SIMULATION["simulate"](partial(SIMULATION[study], **options), 120)
    assert 0.9 <= covered < 1
    assert 0 < differ <= 0.1
