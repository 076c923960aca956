"""Approximate search, against the exact one."""

import functools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from oddkit import GraphDetector, InputError
from oddkit.neighbors import (
    Index,
    NeighborGraph,
    advice,
    kneighbors,
    slow_search_hint,
    watch_searches,
    watching,
)

ROWS, K = 17_000, 10


@functools.cache
def embeddings(rows=ROWS, seed=0):
    """Overlapping clusters in 12 dimensions, bent into 67 columns of float32."""
    shape, rng = np.random.default_rng(99), np.random.default_rng(seed)
    centres, bend = shape.normal(size=(30, 12)), shape.normal(size=(12, 67)) / 5
    hidden = centres[rng.integers(30, size=rows)] + rng.normal(0, 0.7, (rows, 12))
    return (np.tanh(hidden @ bend) + rng.normal(0, 0.02, (rows, 67))).astype(np.float32)


def true_recall(found, exact):
    return (found.distances <= exact.distances[:, -1:]).mean()


@pytest.mark.parametrize(
    ("metric", "recall"),
    [("euclidean", 0.5), ("euclidean", 0.95), ("cosine", 0.9), ("manhattan", 0.9)],
)
def test_the_recall_is_reached_and_reported(metric, recall):
    X = embeddings()
    found, exact = kneighbors(X, K, metric=metric, recall=recall), kneighbors(X, K, metric=metric)
    assert recall <= true_recall(found, exact) < 1
    assert found.recall == pytest.approx(true_recall(found, exact), abs=0.03)
    assert (exact.recall, exact.is_exact, found.is_exact) == (1, True, False)

    distances, indices = found
    assert (np.diff(distances) >= 0).all()
    assert (np.diff(np.sort(indices)) > 0).all()
    assert (indices != np.arange(ROWS)[:, None]).all()
    groups = np.column_stack([np.arange(ROWS), indices])[::50]
    true_distances = Index(X.astype(float), metric).among(groups)[:, 0, 1:]
    assert_array_equal(distances[::50], true_distances)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_threads_precision_and_instruction_set_change_nothing(metric, monkeypatch):
    results = []
    for threads, kind, isa in [(1, "f4", "avx512"), (2, "f8", "avx2"), (7, "f4", "portable")]:
        monkeypatch.setenv("ODDKIT_ISA", isa)
        monkeypatch.setenv("ODDKIT_THREADS", str(threads))
        results.append(kneighbors(embeddings().astype(kind), K, metric=metric, recall=0.9))
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])


@pytest.mark.parametrize("hidden", [2, 40])  # A tree, and a scan
def test_exact_search_of_float32_is_that_of_its_float64_values(hidden):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(11_000, hidden)) @ rng.normal(size=(hidden, 37))).astype(np.float32)
    X[5] = X[6]
    assert_array_equal(kneighbors(X, 3), kneighbors(X.astype(float), 3))
    assert_array_equal(kneighbors(X[:99], 3, X), kneighbors(X[:99].tolist(), 3, X.astype(float)))


def test_new_rows_reach_the_recall_even_from_elsewhere():
    index = Index(embeddings(), recall=0.9)
    few, many = embeddings(1500, seed=1), -embeddings(3000, seed=2)
    for queries in few, many:
        found = index.nearest(K, queries)
        assert true_recall(found, index.nearest(K, queries, exact=True)) >= 0.9
    found = index.nearest(K, few)
    assert not found.is_exact
    assert_array_equal(index.nearest(K, few[7:8]), [part[7:8] for part in found])
    assert_array_equal(pickle.loads(pickle.dumps(index)).nearest(K, few), found)


def test_the_rows_that_count_a_new_row_as_a_neighbour_reach_the_recall():
    index, new = Index(embeddings(), recall=0.9), embeddings(1000, seed=1)
    radii = index.nearest(K).distances[:, -1]

    def edges(k):
        starts, indices, distances = index.balls(radii, k).containing(new, 10**6)
        return set(zip(np.arange(1000).repeat(np.diff(starts)), indices, distances, strict=True))

    found, exact = edges(K), edges(None)
    assert found < exact
    assert len(found) >= 0.9 * len(exact)


def test_exact_search_is_used_where_it_is_as_quick():
    rng = np.random.default_rng(0)
    for X in embeddings()[:3000], rng.random((ROWS, 3)), rng.random((ROWS, 200)):
        found = kneighbors(X, K, recall=0.95)
        assert (found.recall, found.is_exact) == (1, True)
    assert kneighbors(embeddings(), K, embeddings()[:50], recall=0.5).is_exact


def awkward(name):
    X, rng = embeddings().astype(float), np.random.default_rng(3)
    if name == "repeats":
        X[: ROWS // 3] = X[rng.integers(40, size=ROWS // 3)]
    elif name == "near repeats":
        X[:2000] = X[rng.integers(40, size=2000)] + rng.normal(0, 1e-9, (2000, 67))
    elif name == "far rows":
        X[:4] *= [[1e6], [1e12], [1e150], [1e300]]
    elif name == "zero rows":
        X[::9] = 0
    elif name == "binary":
        X = (X > 0.3).astype(float)
    return X


@pytest.mark.parametrize("name", ["repeats", "near repeats", "far rows", "zero rows", "binary"])
def test_awkward_tables_keep_the_recall(name):
    X, metric = awkward(name), "cosine" if name == "zero rows" else "euclidean"
    found, exact = (kneighbors(X, K, metric=metric, recall=recall) for recall in (0.9, 1))
    assert not found.is_exact
    assert true_recall(found, exact) >= 0.9
    assert (found.distances >= exact.distances).all()
    alike = exact.distances[:, -1] < 1e-6
    assert_array_equal(found.distances[alike], exact.distances[alike])


@pytest.mark.parametrize("recall", [0, -1, 1.5, 95, float("nan"), "0.9", None, True])
def test_a_bad_recall_is_refused(recall):
    with pytest.raises(InputError, match="recall must be a number above 0 and at most 1"):
        kneighbors([[0], [1]], 1, recall=recall)


class MeanDistance(GraphDetector):
    name = "mean-distance"

    def score_neighborhoods(self, hoods):
        return self.score_distances(hoods, lambda distances: distances.mean(axis=1))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_top_is_exact_at_any_recall(metric):
    X = embeddings() + np.random.default_rng(1).normal(0, 0.5, (ROWS, 67)).astype(np.float32)
    X = np.vstack([X, X[:500]])
    exact, rough = (MeanDistance(metric=metric, recall=recall).fit(X) for recall in (1, 0.1))
    assert rough.recall_reached_ < 0.9
    assert rough.X_train_.dtype == rough.graph_.locations.rows.dtype == np.float32
    top, rough_top = (np.argsort(-d.outlier_scores_, kind="stable")[:100] for d in (exact, rough))
    assert_array_equal(rough_top, top)
    assert_array_equal(rough.outlier_scores_[top], exact.outlier_scores_[top])

    new = embeddings(1000, seed=1) + np.random.default_rng(2).normal(0, 0.55, (1000, 67))
    scores, true_scores = rough.outlier_score(new), exact.outlier_score(new)
    unusual = true_scores >= np.quantile(rough.outlier_scores_, 0.991)
    assert unusual.any()
    assert_array_equal(scores[unusual], true_scores[unusual])
    assert_array_equal(rough.outlier_score(new[:3]), scores[:3])


def test_a_shared_graph_is_left_as_it_was_and_row_order_has_no_say():
    X = embeddings()
    graph = NeighborGraph(X, K, recall=0.8)
    before = graph.nearest.distances.copy()
    shared = MeanDistance(n_neighbors=K, recall=0.8).fit(X, graph=graph)
    assert_array_equal(graph.nearest.distances, before)
    backwards = MeanDistance(n_neighbors=K, recall=0.8).fit(X[::-1])
    assert_array_equal(backwards.outlier_scores_[::-1], shared.outlier_scores_)
    with pytest.raises(InputError, match=r"recall is 0\.8, which is below 1"):
        MeanDistance(n_neighbors=K).fit(X, graph=graph)


def test_a_watcher_hears_of_progress_and_of_the_recall(monkeypatch):
    monkeypatch.setattr(watching, "QUIET_SECONDS", 0)
    monkeypatch.setenv("ODDKIT_ISA", "portable")  # Slow enough to be asked several times
    shares, notes = [], []
    with watch_searches(shares.append, notes.append):
        reached = NeighborGraph(embeddings(), K, recall=0.95).recall_reached
    assert shares == sorted(shares)
    assert any(0 < share < 1 for share in shares)
    assert shares[-1] == 1
    assert notes == [
        f"The neighbour search found {int(1000 * reached) / 10}% of the true neighbours of "
        "512 sampled rows (recall=0.95)."
    ]


def test_recall_is_mentioned_only_before_a_slow_search(monkeypatch):
    X, notes = embeddings()[:2000], []
    with watch_searches(on_note=notes.append):
        MeanDistance().fit(X)
        assert (notes, slow_search_hint(X)) == ([], "")
        monkeypatch.setattr(advice, "_CYCLES_A_SECOND", dict.fromkeys(advice._CYCLES_A_SECOND, 1))
        monkeypatch.setattr(advice, "_FEWEST_CYCLES", 0)
        MeanDistance().fit(X)
    for text in *notes, slow_search_hint(X):
        assert "2,000 rows will take about" in text
        assert "recall=0.95" in text
    assert len(notes) == 1
