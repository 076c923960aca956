import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from oddkit_detectors.auto import AutoDetector

pytestmark = pytest.mark.filterwarnings("ignore:All rows are identical")


def scores(X):
    return AutoDetector().fit(X).outlier_scores_


def table(kind):
    rng = np.random.default_rng(0)
    return {
        "continuous": lambda: rng.lognormal(size=(700, 5)),
        "integer": lambda: rng.integers(0, 4, (600, 4)).astype(float),
        "binary": lambda: (rng.random((400, 12)) < 0.2).astype(float),
        "symmetric": lambda: np.indices((7, 7)).reshape(2, -1).T.astype(float),
        "wide": lambda: rng.integers(0, 50, (90, 130)).astype(float),
        "sampled": lambda: rng.integers(0, 30, (25_000, 6)).astype(float),
    }[kind]()


ON_A_GRID = ["integer", "binary", "symmetric", "wide", "sampled"]
every_table = pytest.mark.parametrize("kind", ["continuous", *ON_A_GRID])


@every_table
def test_a_row_gets_exactly_its_training_score_alone_or_in_any_batch(kind):
    X = table(kind)
    detector = pickle.loads(pickle.dumps(AutoDetector().fit(X)))
    assert (detector.outlier_score(X[::-3]) == detector.outlier_scores_[::-3]).all()
    alone = [detector.outlier_score(row[None])[0] for row in X[:20]]
    assert alone == list(detector.outlier_scores_[:20])


@every_table
def test_row_order_changes_nothing(kind):
    X = table(kind)
    order = np.random.default_rng(1).permutation(len(X))
    np.testing.assert_array_equal(scores(X[order]), scores(X)[order])


@every_table
@pytest.mark.parametrize("factor", [1e160, 1e-160, "each its own"])
def test_units_change_nothing(kind, factor):
    X = table(kind)
    factor = np.geomspace(1e-3, 1e9, X.shape[1]) if isinstance(factor, str) else factor
    np.testing.assert_allclose(scores(X * factor), scores(X), rtol=1e-9)


@pytest.mark.parametrize("kind", ON_A_GRID)
def test_an_offset_changes_nothing(kind):
    np.testing.assert_array_equal(scores(table(kind) + 1e9), scores(table(kind)))


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setenv("ODDKIT_THREADS", "1")
    alone = scores(table("sampled"))
    monkeypatch.setenv("ODDKIT_THREADS", "3")
    np.testing.assert_array_equal(scores(table("sampled")), alone)


def test_a_constant_column_changes_nothing():
    X = table("continuous")
    np.testing.assert_allclose(scores(np.insert(X, 2, 7.0, axis=1)), scores(X), rtol=1e-9)


@pytest.mark.parametrize("value", [0.0, 3.0, 1e9])
def test_leaving_a_constant_columns_value_is_unusual(value):
    X = np.insert(np.random.default_rng(0).normal(size=(500, 4)), 2, value, axis=1)
    detector, row = AutoDetector().fit(X), np.array([[0, 0, value + 1, 0, 0]])
    assert detector.outlier_score(row)[0] > detector.outlier_scores_.max()
    assert detector.explain_columns(row).argmax() == 2


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (2, 2), (500, 4)])
def test_equal_rows_tie_and_any_other_row_is_unusual(shape):
    detector = AutoDetector().fit(np.full(shape, 2.5))
    assert np.ptp(detector.outlier_scores_) == 0
    assert list(detector.predict(np.full((2, shape[1]), [[2.5], [3]]))) == [1, -1]


def test_ordinary_rows_that_barely_differ_are_scored():
    X = np.zeros((400, 2))
    X[:8], X[8:12] = 1, 1e-158
    assert set(np.argsort(-scores(X))[:8]) == set(range(8))


@given(st.data(), array_shapes(min_dims=2, max_dims=2, max_side=12))
def test_any_finite_table_gets_finite_scores(data, shape):
    tables = arrays(float, shape, elements=st.floats(allow_nan=False, allow_infinity=False))
    detector = AutoDetector().fit(data.draw(tables))
    largest = np.finfo(float).max  # What the base class would turn an overflow into.
    assert (detector.outlier_scores_ < largest).all()
    new = data.draw(tables)
    assert (detector.outlier_score(new) < largest).all()
    assert np.isfinite(detector.explain_columns(new)).all()
