"""The Mahalanobis metric, against SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from oddkit.neighbors import NeighborGraph, kneighbors, pairwise_distances
from oddkit.spec import create


def correlated(rows, seed=0):
    mixing = np.random.default_rng(9).normal(size=(5, 5))
    return np.random.default_rng(seed).normal(size=(rows, 5)) @ mixing + 3


def reference(A, B, training):
    return cdist(A, B, "mahalanobis", VI=np.linalg.pinv(np.cov(training.T), hermitian=True))


def singular(X):
    return np.column_stack([X, X[:, 0] + 2 * X[:, 1], np.full(len(X), 0.1), np.zeros(len(X))])


@pytest.mark.parametrize("widen", [np.asarray, singular])
def test_new_rows_are_measured_under_the_training_covariance(widen):
    X, new = widen(correlated(300)), widen(correlated(40, seed=1) * 3)
    expected = reference(new, X, X)
    assert_allclose(pairwise_distances(X, new, "mahalanobis"), expected.T, rtol=1e-8)
    distances, indices = kneighbors(X, 4, new, "mahalanobis")
    assert_array_equal(indices, expected.argsort(axis=1)[:, :4])
    assert_allclose(distances, np.sort(expected)[:, :4], rtol=1e-8)


def test_the_graph_counts_copies_in_the_covariance():
    X = correlated(200)
    X, new = np.vstack([X, X[[3] * 150]]), correlated(20, seed=1)
    knn = create("knn", n_neighbors=5, metric="mahalanobis").fit(X)
    assert_allclose(knn.outlier_scores_, np.sort(reference(X, X, X))[:, 5], rtol=1e-9)
    assert_allclose(knn.outlier_score(new), np.sort(reference(new, X, X))[:, 4], rtol=1e-9)
    assert NeighborGraph(X, 5, "mahalanobis").metric == "mahalanobis"


@pytest.mark.parametrize("name", ["knn", "lof", "odin", "abod", "cof", "ldof", "inflo"])
def test_units_order_and_company_change_no_score(name):
    X = correlated(400)
    fitted = create(name, metric="mahalanobis").fit(X)
    scores = fitted.outlier_scores_
    rescaled = create(name, metric="mahalanobis").fit(X * [1e200, 1, 1e-200, 7, 1e-3])
    assert_allclose(rescaled.outlier_scores_, scores, rtol=1e-8)
    assert_array_equal(
        create(name, metric="mahalanobis").fit(X[::-1]).outlier_scores_[::-1], scores
    )
    assert_array_equal([fitted.outlier_score(row[None])[0] for row in X[::37]], scores[::37])


@pytest.mark.parametrize("column", [5, 6, 7])
def test_a_new_row_that_breaks_an_exact_rule_is_far(column):
    X, new = singular(correlated(300)), singular(correlated(2, seed=1))
    new[1, column] += 0.05
    distances = kneighbors(X, 1, new, "mahalanobis").distances[:, 0]
    assert distances[0] < 3
    assert distances[1] > 1000


@pytest.mark.parametrize("X", [np.ones((4, 3)), correlated(3), [[-1.7e308], [1.7e308], [0]]])
def test_degenerate_tables_give_finite_distances(X):
    X = np.array(X)
    assert np.isfinite(kneighbors(X, 1, metric="mahalanobis").distances).all()
    assert np.isfinite(kneighbors(X, 1, np.full_like(X, 1e308), "mahalanobis").distances).all()
