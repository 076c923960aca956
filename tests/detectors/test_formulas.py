"""Every detector against its literal formula, on training rows and new ones."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

import oddkit
from oddkit_detectors.abod.sparse_pairs import SparseRows

ON_THE_GRAPH = [
    ("abod", {}),
    ("abod", {"variance": "weighted"}),
    ("abod", {"method": "exact"}),
    ("abod", {"method": "exact", "variance": "weighted"}),
    ("cof", {}),
    ("inflo", {}),
    ("knn", {}),
    ("knn", {"method": "mean"}),
    ("knn", {"method": "median"}),
    ("ldof", {}),
    ("lof", {}),
    ("loop", {"extent": 2}),
    ("odin", {}),
    ("odin", {"weighting": "uniform"}),
    ("rknn", {}),
]
OTHERS = [("ecod", {}), ("ecod", {"variant": "pyod"}), ("l1depth", {})]
ALL = [(name, {"n_neighbors": 5, **params}) for name, params in ON_THE_GRAPH] + OTHERS


def table(kind):
    rng = np.random.default_rng(1)
    if kind == "continuous":
        return rng.normal(size=(60, 3))
    if kind == "ties":
        return rng.permutation(np.argwhere(np.ones((4, 5, 4))))[:60] * 0.1
    if kind == "repeats":
        return rng.normal(size=(30, 3))[rng.geometric(0.12, 60) % 30]
    return rng.integers(-1, 3, size=(60, 3)).astype(float)


@pytest.fixture(scope="session")
def compare(literal):
    def compare(name, params, X, new):
        detector, expected = oddkit.create(name, **params).fit(X), literal(X, **params)
        for scores, rows in ((detector.outlier_scores_, X), (detector.outlier_score(new), new)):
            assert_allclose(scores, expected.scores(name, rows), rtol=1e-9, atol=1e-10)

    return compare


@pytest.mark.parametrize("kind", ["continuous", "ties", "repeats", "both"])
@pytest.mark.parametrize(("name", "params"), ALL, ids=str)
def test_scores_equal_the_formula(name, params, kind, compare):
    X = table(kind)
    compare(name, params, X[:45], np.vstack([X[40:], X[-2:], [[9, -9, 9]]]))


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "cosine"])
@pytest.mark.parametrize("name", ["abod", "cof", "inflo", "knn", "ldof", "lof", "loop", "odin"])
def test_other_metrics(name, metric, compare):
    X = np.vstack([np.zeros((2, 3)), table("both")])
    compare(name, {"n_neighbors": 4, "metric": metric}, X[:40], X[38:])


@pytest.mark.parametrize(("name", "params"), ALL, ids=str)
@settings(max_examples=20)
@given(
    X=arrays(
        np.int8,
        st.tuples(st.integers(9, 20), st.integers(1, 3)),
        elements=st.integers(-2, 3),
    )
)
def test_small_integer_tables(name, params, X, compare):
    assume(len(np.unique(X[3:], axis=0)) > 1)
    compare(name, params, X[3:], X[:4])


def hard_table(kind):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(90, {"one column": 1, "wide": 55, "wider than long": 100}.get(kind, 4)))
    if kind == "a near twin":
        X[1] = X[0] + 1e-7
    if kind == "far outliers":
        X[:2] *= [[1e3], [1e5]]
    if kind == "far tight clusters":
        X[:30] = X[:30] * 1e-5 + 1e3
    if kind == "offset":
        X += 1e9
    return X


@pytest.mark.parametrize(
    "kind",
    [
        "one column",
        "wide",
        "wider than long",
        "a near twin",
        "far outliers",
        "far tight clusters",
        "offset",
    ],
)
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("abod", {"method": "exact"}),
        ("abod", {"method": "exact", "variance": "weighted"}),
        ("l1depth", {}),
    ],
    ids=str,
)
def test_all_pairs_methods_keep_their_digits(name, params, kind, literal):
    X = hard_table(kind)
    formula = getattr(literal(X, **params), name)
    detector = oddkit.create(name, **params).fit(X)
    chosen = np.r_[0:3, 28:32]
    expected = [formula(tuple(row)) for row in X[chosen]]
    assert_allclose(detector.outlier_scores_[chosen], expected, rtol=1e-9, atol=1e-300)
    new = X + 1e-6
    expected = [formula(tuple(row)) for row in new[chosen]]
    assert_allclose(detector.outlier_score(new)[chosen], expected, rtol=1e-9, atol=1e-300)


@pytest.mark.parametrize("variance", ["plain", "weighted"])
def test_abod_on_one_hot_rows_with_many_ties(variance, literal, monkeypatch):
    rng = np.random.default_rng(0)
    table = np.hstack([np.eye(size)[rng.integers(size, size=70)] for size in (4, 9, 30)]) * 3 + 7
    # Beside a near twin, the sums over single rows cancel.
    table[1, 0], table[1, 1:] = table[0, 0] + 1e-7, table[0, 1:]
    monkeypatch.setattr(
        SparseRows, "if_faster", lambda points, _: SparseRows(points, np.median(points, axis=0))
    )
    detector = oddkit.create("abod", variance=variance).fit(table[:60])
    expected = literal(table[:60], n_neighbors=10, variance=variance).scores("abod", table)
    assert_allclose(detector.outlier_score(table), expected, rtol=1e-9, atol=1e-18)


def test_abod_takes_sums_over_single_rows_only_where_ties_are_many_and_cells_few():
    flags, sizes = np.eye(300)[np.arange(3000) % 300], np.full(3000, 200)
    assert SparseRows.if_faster(flags, sizes)
    assert not SparseRows.if_faster(flags, sizes // 100)
    assert not SparseRows.if_faster(np.random.default_rng(0).random(flags.shape), sizes)


@pytest.mark.parametrize("variant", ["paper", "pyod"])
def test_ecod_on_flags_counts_and_uneven_levels(variant, literal):
    rng = np.random.default_rng(0)
    counts, flags = rng.poisson(2, (2, 150)), rng.random((2, 150)) < [[0.03], [0.9]]
    even = np.column_stack([*counts * [[0.1], [-1e-200]], *flags * 3.3 - 1e9, np.ones(150)])
    for last in ([0, 1, 2.5], [0, 1e-9, 1], [-1e308, 0, 1e308], [0, 5e-324, 1e-323]):
        X = np.column_stack([even, rng.normal(size=150), rng.choice(last, 150, p=[0.8, 0.1, 0.1])])
        alike = X / np.where(np.abs(X).max(axis=0) > 1e8, 1, np.abs(X).max(axis=0))
        alike[:, -1] /= np.abs(alike[:, -1]).max()  # SciPy's skewness overflows otherwise.
        expected = literal(alike, variant=variant).scores("ecod", alike[:12])
        found = oddkit.create("ecod", variant=variant).fit(X).outlier_scores_
        assert_allclose(found[:12], expected, rtol=1e-9)
