import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq
from sklearn import metrics as sklearn

from facefactor.evaluation import metrics


@pytest.mark.parametrize("decimals", [0, 1, 12], ids=["many ties", "some ties", "no ties"])
@pytest.mark.parametrize("seed", range(3))
def test_roc_agrees_with_scikit_learn(seed, decimals):
    genuine = np.arange(500) < 80
    scores = np.random.default_rng(seed).normal(1.5 * genuine).round(decimals)
    false, true, _ = sklearn.roc_curve(genuine, scores, drop_intermediate=False)
    roc = metrics.ROC.of(scores[genuine], scores[~genuine])
    area = np.trapezoid(roc.true_accepts, roc.false_accepts)
    assert area == pytest.approx(sklearn.roc_auc_score(genuine, scores))
    crossing = brentq(lambda rate: 1 - rate - np.interp(rate, false, true), 0, 1)
    assert roc.equal_error_rate == pytest.approx(crossing, abs=1e-9)
    rates = [0, 0.001, 0.01, 0.05, 0.1, 0.5, 1]
    assert roc.at(rates) == pytest.approx([true[false <= rate].max() for rate in rates])


def test_no_answer_is_never_accepted():
    assert metrics.ROC.of([2, -np.inf], [1, -np.inf]).at([0, 1]).tolist() == [0.5, 0.5]
    assert metrics.ROC.of([-np.inf], [1]).equal_error_rate == 1


def test_cmc_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    scores, truth = rng.normal(size=(200, 7)), rng.integers(7, size=200)
    expected = [sklearn.top_k_accuracy_score(truth, scores, k=k) for k in range(1, 7)]
    assert metrics.cmc(metrics.true_ranks(scores, truth), 6) == pytest.approx(expected)


def test_equal_scores_do_no_better_than_chance():
    assert metrics.true_ranks(np.zeros((3, 3)), np.arange(3)).tolist() == [1, 2, 3]
    assert metrics.true_ranks(np.full((1, 3), -np.inf), np.array([0])).tolist() == [np.inf]


@pytest.mark.parametrize("seed", range(3))
def test_paired_tests_agree_with_scipy(seed):
    first, second = np.random.default_rng(seed).random((2, 40))
    assert metrics.paired_t_test(first, second) == pytest.approx(
        stats.ttest_rel(first, second).pvalue
    )
    first, second = first < 0.7, second < 0.5
    expected = stats.binomtest(np.sum(first & ~second), np.sum(first != second)).pvalue
    assert metrics.mcnemar_test(first, second) == pytest.approx(expected)


def test_a_method_does_not_differ_from_itself():
    right = np.array([True, False, True])
    assert (
        metrics.paired_t_test(right * 1.0, right * 1.0) == metrics.mcnemar_test(right, right) == 1
    )


@pytest.mark.parametrize("seed", range(5))
def test_no_threshold_beats_the_best(seed):
    rng = np.random.default_rng(seed)
    same = rng.random(40) < 0.5
    scores = np.where(rng.random(40) < 0.1, -np.inf, rng.normal(1.0 * same).round(1))
    best = max(np.mean((scores > cut) == same) for cut in [-np.inf, *scores])
    assert np.mean((scores > metrics.best_threshold(scores, same)) == same) == best


def test_t_norm_passes_over_classes_with_no_answer():
    scores = np.array([[1, 3, -np.inf], [-np.inf] * 3, [5, 5, 5]])
    assert metrics.t_norm(scores).tolist() == [[-1, 1, -np.inf], [-np.inf] * 3, [0, 0, 0]]


def test_precision():
    assert metrics.precision_at(np.array([1, 2]), np.array([[1, 1], [1, 2]])) == 0.75
