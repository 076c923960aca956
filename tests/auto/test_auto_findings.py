import numpy as np
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from oddkit_detectors.auto import AutoDetector
from oddkit_detectors.auto.cells import _weights


def scores(X):
    return AutoDetector().fit(X).outlier_scores_


@pytest.mark.parametrize("rows", [300, 10_000])
@pytest.mark.parametrize("columns", [1, 2, 10, 50])
@pytest.mark.parametrize("spread", [0, 0.05, 1])
def test_a_burst_cannot_hide(rows, columns, spread):
    rng = np.random.default_rng(0)
    X, burst = rng.normal(size=(rows, columns)), np.arange(rows) < rows // 20
    X[burst] = 6 + spread * X[burst]
    assert roc_auc_score(burst, scores(X)) >= 0.99


def test_a_very_far_burst_outranks_heavy_tails():
    X = np.random.default_rng(0).standard_t(2, (3000, 8))
    burst = np.arange(3000) < 150
    X[burst] = 20 * X.max()
    assert roc_auc_score(burst, scores(X)) >= 0.995


@pytest.mark.parametrize("rows", [8, 15, 40, 300, 20_000])
@pytest.mark.parametrize("seed", range(3))
def test_a_grossly_wrong_cell_ranks_first(rows, seed):
    X = np.random.default_rng(seed).lognormal(sigma=0.5, size=(rows, 6))
    X[5, 3] = 1000
    assert scores(X).argmax() == 5


def test_wronger_cells_rank_higher_and_hide_no_smaller_error():
    X = np.random.default_rng(0).normal(size=(1000, 5))
    X[:5, 0] = [1e30, 1e12, 1e6, 100, 9]
    assert list(np.argsort(-scores(X))[:5]) == [0, 1, 2, 3, 4]


def test_copies_of_one_row_hide_no_outlier():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 12, (10, 4)), np.full((60, 4), 0.5), rng.normal(size=(300, 4))])
    assert set(np.argsort(-scores(X))[:10]) == set(range(10))


def related_columns(relation, rng, rows):
    """Columns of which the first follows from the others."""
    a, b, noise = rng.normal(size=(3, rows))
    group = rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    level = np.array([3, 0, 9, 6])[group] + 0.3 * noise
    return {
        "line": [a + 0.1 * noise, a],
        "sum": [a + b, a, b],
        "curve": [np.abs(a) + 0.05 * noise, a],
        "product": [np.exp((a + b) / 2), np.exp(a / 2), np.exp(b / 2)],
        "one-hot": [level, *np.eye(4)[group].T],
        "rarity": [level, -np.log(np.bincount(group) / rows)[group]],
    }[relation]


@pytest.mark.parametrize("relation", ["line", "sum", "curve", "product", "one-hot", "rarity"])
@pytest.mark.parametrize("rows", [400, 3000])
def test_an_ordinary_value_in_the_wrong_row_ranks_high_until_mended(relation, rows):
    rng = np.random.default_rng(0)
    category = np.eye(5)[rng.choice(5, rows, p=[0.5, 0.3, 0.13, 0.05, 0.02])]
    clean = np.column_stack(
        [*related_columns(relation, rng, rows), rng.normal(size=(rows, 3)), category]
    )
    low, high = np.argsort(clean[:, 0])[[rows // 10, -rows // 10]]
    X = clean.copy()
    X[[low, high], 0] = clean[[high, low], 0]
    detector = AutoDetector().fit(X)
    assert {low, high} <= set(np.argsort(-detector.outlier_scores_)[:5])
    mended = detector.outlier_score(clean[[low, high]])
    assert (mended < np.quantile(detector.outlier_scores_, 0.97)).all()


@pytest.mark.parametrize("error", [-2, 50, 1e9])
def test_the_wrong_cell_adds_most_to_the_score(error):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(1000, 2)), 3, axis=1) + 0.2 * rng.normal(size=(1000, 6))
    wrong = np.arange(12) % 6
    X[np.arange(12), wrong] += error * np.sign(X[np.arange(12), wrong])
    assert list(AutoDetector().fit(X).explain_columns(X[:12]).argmax(axis=1)) == list(wrong)


@pytest.mark.parametrize("rows", [500, 50_000])
def test_a_category_seen_once_ranks_first(rows):
    rng = np.random.default_rng(0)
    category = np.append(3, rng.integers(0, 3, rows - 1))
    assert scores(np.column_stack([rng.normal(size=(rows, 4)), np.eye(4)[category]])).argmax() == 0


def test_new_rows_like_the_training_rows_are_flagged_about_as_often():
    X = np.random.default_rng(0).normal(size=(3000, 10))
    assert 0.07 < (AutoDetector().fit(X[:1000]).predict(X[1000:]) == -1).mean() < 0.14


def test_one_solution_gives_each_columns_ridge_regression_on_the_others():
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(4, 3, 50)), rng.normal(size=(4, 50))
    flat = features.reshape(12, 50)
    weights = _weights(flat @ flat.T / 50, targets @ flat.T / 50, 0.1).reshape(4, 4, 3)
    for column, target in enumerate(targets):
        others = np.delete(features, column, axis=0).reshape(9, 50).T
        expected = Ridge(alpha=0.1 * 50, fit_intercept=False).fit(others, target).coef_
        np.testing.assert_allclose(weights[column], np.insert(expected.reshape(3, 3), column, 0, 0))


def test_it_beats_isolation_forest_on_the_benchmark_tables(shared_data):
    gains = []
    for path in sorted(shared_data.glob("*.npz")):
        with np.load(path) as arrays:
            rows = np.random.default_rng(0).permutation(len(arrays["y"]))[:10_000]
            X, y = arrays["X"][rows], arrays["y"][rows]
        forest = -IsolationForest(random_state=0).fit(X).score_samples(X)
        gains.append(roc_auc_score(y, scores(X)) - roc_auc_score(y, forest))
    assert np.mean(gains) >= 0.025
