import numpy as np
import pytest

from oddkit.reports import trends
from oddkit.reports.standings import comparisons

GRID = {"knn": {"grid": {"n_neighbors": [5, 10]}}}
SKIPPED = ("skipped", "skipped")


@pytest.fixture
def compare(invent):
    return lambda *arguments, **options: comparisons([invent(*arguments, **options)])[0]


def grid_rows(at_5, at_10, ecod=(0.75, 0.75), dataset="a"):
    settings = [("knn", {"n_neighbors": 5}), ("knn", {"n_neighbors": 10}), ("ecod", {})]
    return [
        (dataset, *setting, seed, outcome)
        for setting, outcomes in zip(settings, (at_5, at_10, ecod), strict=True)
        for seed, outcome in enumerate(outcomes)
    ]


def test_a_grid_ranks_by_its_mean_and_its_best_is_one_setting_for_all_seeds(compare):
    comparison = compare(grid_rows((0.9, 0.7), (0.4, 0.8)), GRID)
    mean, best = comparison.mean("roc_auc"), comparison.best("roc_auc")
    assert comparison.labels == ["ecod", "knn"]
    np.testing.assert_allclose(mean.values, [[0.75, 0.7]])
    np.testing.assert_allclose(mean.spread, [[0, np.std([0.65, 0.75], ddof=1)]])
    np.testing.assert_allclose(best.values, [[0.75, 0.8]])
    assert best.chosen[0, 1] == '{"n_neighbors": 5}'


@pytest.mark.parametrize("status", ["failed", "timeout"])
def test_losing_a_cell_never_improves_a_rank(compare, status):
    comparison = compare(grid_rows((1.0, status), (0.8, 0.8)), GRID)
    assert comparison.labels == ["ecod", "knn"]
    assert comparison.best("roc_auc").values[0, 1] == 0.8


def test_a_skipped_setting_costs_a_sweep_nothing(compare):
    assert compare(grid_rows((0.9, 0.9), SKIPPED), GRID).labels == ["knn", "ecod"]


@pytest.mark.parametrize(
    ("skips", "datasets", "ranks"), [(0, 6, [1, 2, 3]), (2, 4, [1, 2, 3]), (3, 6, [1, 2, np.nan])]
)
def test_ranks_are_over_what_all_ranked_detectors_ran_on(compare, rows_of, skips, datasets, ranks):
    table = [(0.9, 0.8, "skipped" if row < skips else 0.7) for row in range(6)]
    lead = compare(rows_of(table, "abc")).lead
    assert lead.block[0].sum() == datasets
    np.testing.assert_array_equal(lead.mean_ranks, ranks)


def test_a_curves_points_are_means_over_the_same_data_sets(compare):
    rows = grid_rows((0.9, 0.7), (0.6, 0.6)) + grid_rows((0.4, 0.4), (0.2, 0.2), dataset="b")
    rows += grid_rows((0.0, 0.0), SKIPPED, dataset="small")
    trend = trends.sweep(compare(rows, GRID), "n_neighbors", "roc_auc")
    assert trend.means.loc["knn"].to_dict() == pytest.approx({5: 0.6, 10: 0.4})
    assert "2 data sets, of 3" in trend.scope


def test_any_parameter_has_a_curve_for_each_choice_of_the_others(compare):
    grid = {"method": ["mean", "largest"], "p": [1, 2]}
    rows = [
        ("a", "knn", {"method": method, "p": p}, 0, len(method) / 10 + p / 100)
        for method in grid["method"]
        for p in grid["p"]
    ]
    means = trends.sweep(compare(rows, {"knn": {"grid": grid}}), "method", "roc_auc").means
    assert (list(means.index), list(means)) == (["knn (p=1)", "knn (p=2)"], ["mean", "largest"])
    np.testing.assert_allclose(means, [[0.41, 0.71], [0.42, 0.72]])
