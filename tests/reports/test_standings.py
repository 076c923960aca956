import numpy as np
import pytest

from oddkit.reports.standings import Comparison

GRID = [{"name": "knn", "grid": {"n_neighbors": [5, 10]}}, {"name": "ecod"}]


def grid_rows(at_5, at_10, ecod=(0.75, 0.75)):
    settings = [("knn", {"n_neighbors": 5}), ("knn", {"n_neighbors": 10}), ("ecod", {})]
    return [
        ("a", *setting, seed, outcome)
        for setting, outcomes in zip(settings, (at_5, at_10, ecod), strict=True)
        for seed, outcome in enumerate(outcomes)
    ]


def test_a_grid_ranks_by_its_mean_and_its_best_is_one_setting_for_all_seeds(invent):
    comparison = Comparison(invent(grid_rows((0.9, 0.7), (0.4, 0.8)), GRID))
    mean, best = comparison.mean("roc_auc"), comparison.best("roc_auc")
    np.testing.assert_allclose(mean.values, [[0.7, 0.75]])
    np.testing.assert_allclose(mean.spread, [[np.std([0.65, 0.75], ddof=1), 0]])
    assert mean.mean_ranks.tolist() == [2, 1]
    np.testing.assert_allclose(best.values, [[0.8, 0.75]])
    assert best.chosen[0, 0] == '{"n_neighbors": 5}'


@pytest.mark.parametrize("status", ["failed", "timeout"])
def test_losing_a_cell_never_improves_a_rank(invent, status):
    comparison = Comparison(invent(grid_rows((1.0, status), (0.8, 0.8)), GRID))
    assert comparison.mean("roc_auc").mean_ranks.tolist() == [2, 1]
    assert comparison.best("roc_auc").values[0, 0] == 0.8


def test_skips_rank_last_only_if_nothing_ran(invent):
    skipped = ("skipped", "skipped")
    assert Comparison(invent(grid_rows((0.9, 0.9), skipped), GRID)).lead.ranks.tolist() == [[1, 2]]
    assert Comparison(invent(grid_rows(skipped, skipped), GRID)).lead.ranks.tolist() == [[2, 1]]


def test_a_detector_listed_twice_has_two_columns(invent):
    listed = [*GRID, {"name": "knn", "params": {"n_neighbors": 5}}, {"name": "ecod"}]
    comparison = Comparison(invent(grid_rows((0.9, 0.9), (0.5, 0.5)), listed))
    labels = [entry.label for entry in comparison.entries]
    assert labels == ["knn (k in [5, 10])", "ecod", "knn (k=5)"]
    np.testing.assert_allclose(comparison.lead.values, [[0.7, 0.75, 0.9]])
