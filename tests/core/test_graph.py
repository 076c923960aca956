import gc
import pickle
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import oddkit
from oddkit.neighbors import Locations, NeighborGraph, blocks, locations, ties

tables = arrays(
    np.int8, st.tuples(st.integers(8, 40), st.integers(1, 3)), elements=st.integers(-3, 3)
)


def as_matrix(points, indices, shape):
    matrix = np.zeros(shape, dtype=int)
    np.add.at(matrix, (points, indices), 1)
    return matrix


@given(X=tables, k=st.integers(1, 4))
def test_neighbourhoods_hold_every_tie_and_nothing_else(X, k):
    graph = NeighborGraph(X[3:], 4, "manhattan").at(k)
    for hoods in (graph, graph.query(X[:3] + 0.5)):
        distances = cdist(hoods.points, graph.points, "cityblock")
        radii = [np.sort(row[row > 0])[:k].max(initial=0) for row in distances]
        edges, reverse = hoods.edges, hoods.reverse
        assert_array_equal(hoods.radius, radii)
        assert_array_equal(
            as_matrix(edges.spread(np.arange(len(hoods))), edges.indices, distances.shape),
            (distances > 0) & (distances <= np.c_[radii]),
        )
        assert_array_equal(
            as_matrix(reverse.points, reverse.indices, distances.shape),
            (distances > 0) & (distances <= graph.radius),
        )


@given(X=tables)
def test_locations_are_the_distinct_rows_in_any_row_order(X):
    X = X * -1.0  # Makes negative zeros, which equal zeros.
    X[::2] += 0.0
    found = Locations(X)
    assert len(found) == len(np.unique(X + 0.0, axis=0))
    assert_array_equal(found.points[found.of_row], X)
    assert_array_equal(found.points, Locations(X[::-1]).points)
    assert_array_equal(found.find(X), found.of_row)
    assert_array_equal(found.find(X + 0.5), -1)


def test_a_hash_collision_merges_no_rows(monkeypatch):
    real = locations._multipliers
    monkeypatch.setattr(locations, "_multipliers", lambda d, seed: real(d, seed) * np.uint64(seed))
    assert len(Locations(np.eye(3))) == 3


@pytest.mark.parametrize("name", ["abod", "cof", "inflo", "knn", "ldof", "lof", "loop", "odin"])
def test_a_shared_graph_gives_the_scores_of_separate_fits(name):
    X, new = np.split(np.random.default_rng(0).integers(0, 5, size=(200, 4)), [150])
    graph = pickle.loads(pickle.dumps(NeighborGraph(X, 30)))
    hoods = graph.query(new)
    for k in (30, 3, 12):
        alone = oddkit.create(name, n_neighbors=k).fit(X)
        shared = oddkit.create(name, n_neighbors=k).fit(X, graph=graph)
        assert_array_equal(shared.outlier_scores_, alone.outlier_scores_)
        assert_array_equal(shared.outlier_score(new, neighborhoods=hoods), alone.outlier_score(new))


def test_a_graph_of_other_rows_or_a_smaller_k_is_refused():
    X = np.random.default_rng(0).normal(size=(50, 2))
    for graph in (NeighborGraph(X + 1, 20), NeighborGraph(X, 20, "cosine"), NeighborGraph(X, 5)):
        with pytest.raises(ValueError, match="graph"):
            oddkit.create("knn").fit(X, graph=graph)


def test_a_graph_is_freed_without_the_cycle_collector():
    graph = NeighborGraph(np.eye(9), 5)
    narrow = weakref.ref(graph.at(2))
    gc.disable()
    try:
        del graph
        assert narrow() is None
    finally:
        gc.enable()


def test_a_million_copies_are_one_location():
    X = np.zeros((1_000_000, 2))
    X[:30] = np.random.default_rng(0).normal(size=(30, 2))
    detector = oddkit.create("odin").fit(X)
    assert len(detector.graph_) == 31


def test_too_many_ties_are_refused_by_name_but_knn_needs_none(monkeypatch):
    monkeypatch.setattr(ties, "SPARE_EDGES", 1000)
    X = np.eye(100)
    with pytest.raises(ValueError, match="tied under the chebyshev metric"):
        oddkit.create("lof", n_neighbors=3, metric="chebyshev").fit(X)
    assert_array_equal(oddkit.create("knn", metric="chebyshev").fit(X).outlier_scores_, 1)


def test_too_many_tied_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(blocks, "SPARE_PAIRS", 1000)
    with pytest.raises(ValueError, match="pairs of neighbours"):
        oddkit.create("abod").fit(np.eye(100))


def test_abod_needs_no_pairs_of_tied_one_hot_rows(monkeypatch):
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(30)[rng.integers(30, size=1000)] for _ in range(3)])
    scores = oddkit.create("abod", n_neighbors=5).fit(X).outlier_scores_
    monkeypatch.setattr(blocks, "SPARE_PAIRS", 0)
    with pytest.raises(ValueError, match="pairs of neighbours"):
        oddkit.create("ldof", n_neighbors=5).fit(X)
    assert_array_equal(oddkit.create("abod", n_neighbors=5).fit(X).outlier_scores_, scores)
