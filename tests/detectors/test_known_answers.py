"""Answers worked out by hand or published, and inputs on which other libraries go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

import oddkit
from oddkit.neighbors import NeighborGraph
from oddkit_detectors import ABODDetector, ODINDetector

GRAPH_DETECTORS = ["abod", "cof", "inflo", "knn", "ldof", "lof", "loop", "odin", "rknn"]
DETECTORS = [
    *GRAPH_DETECTORS,
    "cblof",
    "ecod",
    "hbos",
    "iforest",
    "inne",
    "l1depth",
    "mcd",
    "novelty",
    "pca",
]


def column(*values):
    return np.array(values, dtype=float)[:, None]


def test_odin_by_hand():
    X = column(0, 1, 3, 7, 15)
    assert_allclose(ODINDetector(n_neighbors=2).fit(X).outlier_scores_, [0.4, 0, 0, 0.6, 1])


@pytest.mark.parametrize(
    ("rows", "votes"), [((0, 1, 3, 7, 15), (3, 5, 5, 2, 0)), ((0, 1, 2, 6), (2.5, 5, 4.5, 0))]
)
def test_votes_by_hand(rows, votes):
    graph = NeighborGraph(column(*rows), 2)
    assert_array_equal(graph.votes(np.array([2.0, 1.0]))[graph.locations.of_row], votes)


def test_odin_says_who_counts_a_row():
    X = column(0, 1, 3, 7, 15)
    assert ODINDetector(n_neighbors=2).fit(X).explain_rows(column(15, 7, 1, 99)) == [
        "no other row counts this one among its 2 nearest",
        "only 1 other row counts this one among its 2 nearest",
        "3 other rows count this one among their 2 nearest",
        "no other row counts this one among its 2 nearest",
    ]


@pytest.mark.parametrize("variant", ["paper", "pyod"])
def test_ecod_terms_sum_to_the_score(variant):
    X = np.random.default_rng(0).exponential(size=(300, 4)) * [1, -1, 1, -1]
    detector = oddkit.create("ecod", variant=variant).fit(X)
    assert_array_equal(detector.explain_columns(X).sum(axis=1), detector.outlier_scores_)


@pytest.mark.parametrize("origin", [0.0, 1.0, -1.0, 1e300])
def test_ecod_tells_apart_values_that_differ_in_their_last_bits(origin):
    steps = np.random.default_rng(0).integers(-200, 200, (900, 3)).astype(float)
    close = origin + steps * np.spacing(abs(origin))
    wide, narrow = (oddkit.create("ecod", variant="pyod").fit(X[:500]) for X in (steps, close))
    assert_array_equal(narrow.outlier_scores_, wide.outlier_scores_)
    assert_array_equal(narrow.outlier_score(close[500:]), wide.outlier_score(steps[500:]))


def test_abod_flags_isolated_anomalies():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (200, 20)), rng.normal(6, 1, (3, 20))])
    labels = ABODDetector(n_neighbors=10, contamination=0.05).fit(X).predict(X)
    assert_array_equal(labels[-3:], -1)


def masking_auc(name, spread, anomalies=15):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (300, 50)), rng.normal(6, spread, (anomalies, 50))])
    return roc_auc_score(np.arange(len(X)) >= 300, oddkit.create(name).fit(X).outlier_scores_)


def test_tight_groups_hide_from_abod():
    assert masking_auc("abod", 0.05) <= 0.05
    assert masking_auc("abod", 0.3) <= 0.05
    assert masking_auc("abod", 2.0) >= 0.995
    assert masking_auc("abod", 0.05, anomalies=1) == 1
    assert masking_auc("abod", 1.0, anomalies=3) >= 0.99


@pytest.mark.parametrize("spread", [0.05, 0.3, 1.0, 2.0])
@pytest.mark.parametrize("name", ["knn", "ecod", "l1depth"])
def test_tight_groups_do_not_hide_from(name, spread):
    assert masking_auc(name, spread) >= 0.995


@pytest.mark.parametrize("name", ["abod", "cof", "inflo", "knn", "ldof", "lof", "loop"])
def test_planted_outliers_outrank_the_rows_beside_sixty_copies(name):
    rng = np.random.default_rng(0)
    ordinary = rng.normal(size=(300, 5))
    planted = np.vstack([np.eye(5), -np.eye(5)]) * 15
    X = np.vstack([planted, ordinary, np.repeat(ordinary[:1], 60, axis=0)])
    scores = oddkit.create(name).fit(X).outlier_scores_
    assert scores[:10].min() > scores[10:].max()


@pytest.mark.parametrize("name", DETECTORS)
def test_repeats_of_breastw_give_finite_scores(name, shared_data):
    X = np.load(shared_data / "breastw.npz")["X"]
    assert np.isfinite(oddkit.create(name).fit(X).outlier_scores_).all()


@pytest.mark.parametrize(
    "change", [lambda X: X + 1e9, lambda X: X * 2.0**532, lambda X: X / 2.0**532]
)
@pytest.mark.parametrize("name", sorted(set(DETECTORS) - {"abod"}))
def test_offset_and_scale_keep_the_ranking(name, change):
    X = np.random.default_rng(0).integers(0, 9, size=(200, 4)).astype(float)
    plain, changed = (oddkit.create(name).fit(rows).outlier_scores_ for rows in (X, change(X)))
    changed = changed / changed.max() * plain.max()
    assert_array_equal(rankdata(plain.round(9)), rankdata(changed.round(9)))


@pytest.mark.parametrize("method", ["fast", "exact"])
@pytest.mark.parametrize("factor", [1e-70, 1e70])
def test_abod_scales_with_the_fourth_power(method, factor):
    X = np.random.default_rng(0).normal(size=(100, 4))
    plain, scaled = (
        ABODDetector(method=method).fit(rows).outlier_scores_ for rows in (X, X * factor)
    )
    assert_allclose(scaled * factor**4, plain, rtol=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("name", "params"), [*((name, {}) for name in DETECTORS), ("abod", {"method": "exact"})]
)
def test_any_finite_input_gives_finite_scores(name, params, seed):
    rng = np.random.default_rng(seed)
    magnitudes = [0, 5e-324, 1e-310, 1e-160, 1, 1e160, 1.7e308]
    chosen = magnitudes if seed < 3 else magnitudes[2 * seed - 5 :][:1]
    X = rng.choice(chosen, size=(160, 1 + seed % 3)) * rng.uniform(-1, 1, size=(160, 1))
    detector = oddkit.create(name, **params).fit(np.vstack([X[:80], X[:1] + 1]))
    assert np.isfinite(
        [*detector.outlier_scores_, *detector.outlier_score(X), detector.threshold_]
    ).all()


@pytest.mark.parametrize("name", DETECTORS)
def test_identical_rows_flag_nothing_and_warn_once(name):
    with pytest.warns(UserWarning, match="identical") as caught:
        detector = oddkit.create(name).fit(np.ones((40, 3)))
    assert len(caught) == 1
    assert np.ptp(detector.outlier_scores_) == 0
    assert_array_equal(detector.predict(np.ones((2, 3))), 1)
    assert np.isfinite(detector.outlier_score(np.zeros((2, 3)))).all()
