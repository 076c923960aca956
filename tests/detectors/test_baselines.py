"""hbos, pca, mcd, inne and cblof, against peers and literal formulas."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.covariance import EmpiricalCovariance, MinCovDet
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import oddkit
from oddkit.errors import InputError

RNG = np.random.default_rng(0)
X, NEW = np.split(RNG.gamma(3, size=(330, 4)) @ RNG.normal(size=(4, 4)) * [1, 10, 100, 0.1], [300])


def fitted(name, rows=X, **params):
    return oddkit.create(name, **params).fit(rows)


@pytest.mark.parametrize("params", [{}, {"n_bins": 7, "alpha": 0.5}])
def test_hbos_equals_pyod_on_columns_from_0_to_1(params):
    peer = pytest.importorskip("pyod.models.hbos").HBOS(**params)
    peer.fit(MinMaxScaler().fit_transform(X))
    assert_allclose(fitted("hbos", **params).outlier_scores_, peer.decision_scores_, atol=1e-9)


def test_hbos_by_hand():
    # The bins [0, 2) and [2, 4] hold a quarter and three quarters of the rows.
    detector = fitted("hbos", [[0], [2], [3], [4]], n_bins=2, alpha=0.5)
    rows = np.array([[-1.1], [-0.9], [1.9], [2], [4.9], [5.1]])
    assert_allclose(detector.outlier_score(rows), [1, 0, 0, -1, -1, 1])
    assert_allclose(detector.explain_columns(rows)[:, 0], [2, 1, 1, 0, 0, 2])


def test_pca_is_the_mahalanobis_distance():
    expected = EmpiricalCovariance().fit(X).mahalanobis(NEW)
    assert_allclose(fitted("pca").outlier_score(NEW), expected, rtol=1e-8)


@pytest.mark.parametrize("rows", [300, 3])
def test_unweighted_pca_is_the_error_of_rebuilding_a_row(rows):
    scaler = StandardScaler().fit(X[:rows])
    peer, new = PCA(1).fit(scaler.transform(X[:rows])), scaler.transform(NEW)
    expected = np.square(new - peer.inverse_transform(peer.transform(new))).sum(axis=1)
    ours = fitted("pca", X[:rows], n_components=1, weighted=False)
    assert_allclose(ours.outlier_score(NEW), expected, rtol=1e-9)


def test_pca_finds_a_row_that_breaks_an_exact_sum():
    rows = np.column_stack([X, X.sum(axis=1)])
    detector = fitted("pca", rows)
    assert detector.outlier_score(rows[:1] + np.eye(5)[4] * 10) > detector.outlier_scores_.max()


def test_pca_refuses_to_leave_out_every_component():
    with pytest.raises(InputError, match="leaves nothing to score"):
        fitted("pca", n_components=4)


@pytest.mark.parametrize("support_fraction", [None, 0.6])
def test_mcd_ranks_as_scikit_learn_does_with_a_fifth_of_the_rows_astray(support_fraction):
    rows = np.random.default_rng(1).normal(size=(300, 3)) @ [[1, 2, 3], [0, 1, 1], [0, 0, 0.2]]
    rows[:60, 2] += 3
    peer = MinCovDet(support_fraction=support_fraction, random_state=0).fit(rows)
    ours = fitted("mcd", rows, support_fraction=support_fraction).outlier_scores_
    assert ours[:60].min() > ours[60:].max()
    ratios = ours / peer.dist_  # Releases of scikit-learn differ in the last correction.
    assert np.abs(ratios / np.median(ratios) - 1).mean() < 0.03


def test_mcd_counts_a_flag_by_its_rarity():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=(1000, 2)), np.arange(1000) < 200, np.arange(1000) < 2])
    common, rare, far = fitted("mcd", rows).outlier_score(
        [[0, 0, 1, 0], [0, 0, 1, 1], [5, 0, 0, 0]]
    )
    assert common < 10 < far < 100 < rare


def test_mcd_scores_of_normal_rows_follow_chi_squared():
    scores = fitted("mcd", np.random.default_rng(0).normal(size=(20_000, 3))).outlier_scores_
    assert scores.mean() == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("rows", [X, np.rint(X[:, :1] / 3)])
def test_inne_equals_its_formula(rows):
    detector = fitted("inne", rows, n_estimators=9, max_samples=6)

    def verdict(x, sample):
        def nearest(c):
            return min((y for y in sample if y != c), key=lambda y: math.dist(c, y))

        def radius(c):
            return math.dist(c, nearest(c))

        # Equal balls that both hold x may differ in their verdicts.
        holding = [c for c in sample if math.dist(x, c) <= radius(c)]
        smallest = [c for c in holding if radius(c) == min(map(radius, holding))]
        others = [(c, y) for c in smallest for y in sample if math.dist(c, y) == radius(c)]
        return [1 - radius(y) / radius(c) for c, y in others] or [1]

    samples = detector.centers_.tolist()
    assert all(center in rows.tolist() for sample in samples for center in sample)
    for x, score in zip(rows[:40], detector.outlier_scores_, strict=False):
        verdicts = [verdict(x, sample) for sample in samples]
        low, high = (np.mean([pick(each) for each in verdicts]) for pick in (min, max))
        assert low - 1e-12 <= score <= high + 1e-12


def test_cblof_equals_pyod_where_the_clusters_are_plain():
    centers = np.repeat([[0, 0], [100, 0], [0, 100], [100, 100]], [200, 150, 20, 3], axis=0)
    rows = centers + np.random.default_rng(0).normal(size=centers.shape)
    peer = pytest.importorskip("pyod.models.cblof").CBLOF(n_clusters=4, random_state=0).fit(rows)
    assert_allclose(fitted("cblof", rows, n_clusters=4).outlier_scores_, peer.decision_scores_)


def test_cblof_by_hand():
    rows = np.repeat([0.0, 10, 13], [12, 10, 1])[:, None]
    scores = fitted("cblof", rows).outlier_score([[0], [4], [10], [13]])
    assert_allclose(scores, [0, 4, 0, 3], atol=1e-12)


@pytest.mark.parametrize("name", ["cblof", "inne", "mcd"])
def test_a_seed_gives_the_same_scores_for_rows_in_any_order(name):
    order = np.random.default_rng(0).permutation(len(X))
    assert_allclose(fitted(name, X[order]).outlier_scores_, fitted(name).outlier_scores_[order])


@pytest.mark.parametrize("name", ["cblof", "hbos", "inne", "mcd", "pca"])
def test_a_new_value_in_a_constant_column_is_flagged(name):
    detector = fitted(name, np.column_stack([X[:, 0], np.full(len(X), 7)]))
    assert_array_equal(detector.predict([[np.median(X[:, 0]), 70]]), [-1])
