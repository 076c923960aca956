import numpy as np
import pytest
from scipy import stats

from oddkit.reports import statistics


@pytest.mark.parametrize(("datasets", "decimals"), [(6, 1), (8, 9), (14, 1), (22, 9), (60, 9)])
def test_tests_equal_scipy(datasets, decimals):
    rng = np.random.default_rng(datasets)
    values = (rng.random((datasets, 4)) + np.linspace(0, 0.4, 4)).round(decimals)
    tests = statistics.compare(values)
    assert tests.friedman == pytest.approx(tuple(stats.friedmanchisquare(*values.T)))
    first, second = np.triu_indices(4, 1)
    differences = (values[:, first] - values[:, second]).round(decimals)
    raw = np.array([stats.wilcoxon(column).pvalue for column in differences.T])
    np.testing.assert_allclose(tests.pairs[first, second], statistics.holm(raw))
    np.testing.assert_array_equal(tests.pairs, tests.pairs.T)


def test_holm_by_hand():
    corrected = statistics.holm(np.array([0.01, 0.04, 0.03, 0.005, 0.6, 0.7]))
    np.testing.assert_allclose(corrected, [0.05, 0.12, 0.12, 0.03, 1, 1])


def test_failures_rank_last_and_rounding_is_a_tie():
    values = np.array([[0.1 + 0.2, 0.3, -np.inf, -0.5, -np.inf]])
    assert statistics.ranks(values).tolist() == [[1.5, 1.5, 4.5, 3, 4.5]]


@pytest.mark.parametrize("datasets", [8, 20])
def test_a_failure_is_the_largest_loss(datasets):
    values = np.random.default_rng(0).random((2, datasets))
    values[0, :2] = values[1, 1] = -np.inf
    finite = np.maximum(values, -1e6)
    expected = stats.wilcoxon(*finite).pvalue
    assert statistics.wilcoxon(values[:1], values[1:]) == pytest.approx([expected])


def test_equal_detectors_do_not_differ():
    tests = statistics.compare(np.ones((20, 3)))
    assert tests.friedman == (0, 1)
    assert (tests.pairs == 1).all()


def test_two_detectors_need_no_friedman_test():
    tests = statistics.compare(np.column_stack([np.arange(1.0, 7), np.zeros(6)]))
    assert tests.friedman is None
    assert tests.pairs[0, 1] == 2 / 2**6
    assert tests.differ[0, 1]


@pytest.mark.parametrize(
    ("differing", "expected"),
    [
        ([], [(0, 3)]),
        ([(0, 3)], [(0, 2), (1, 3)]),
        ([(1, 2)], [(0, 1), (2, 3)]),
        ([(0, 1), (1, 2), (2, 3)], []),
    ],
)
def test_a_bar_never_spans_a_pair_that_differs(differing, expected):
    differ = np.zeros((4, 4), bool)
    for first, second in differing:
        differ[first, second] = differ[second, first] = True
    assert statistics.groups(differ) == expected
