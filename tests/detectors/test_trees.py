"""The trees in C, and the isolation forest over them."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

import oddkit
from oddkit.errors import InputError
from oddkit.trees import Forest, row_order

STUMP = {
    "feature": [1, 0, 0],
    "threshold": [0.1, 0, 0],
    "left": [1, -1, -1],
    "right": [2, -1, -1],
    "value": [0, 10, 20],
    "roots": [0],
}


def table(rows=700):
    rng = np.random.default_rng(0)
    return np.column_stack([rng.poisson(1, (rows, 2)), rng.lognormal(size=(rows, 9))])


def scores(X, **params):
    return oddkit.create("iforest", **params).fit(X).outlier_scores_


@pytest.mark.parametrize("leaves", [2, 16, 600])
def test_a_forest_gives_what_scikit_learns_tree_predicts(leaves):
    X = table().astype(np.float32)
    peer = DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0).fit(X, X.sum(axis=1))
    tree = peer.tree_
    children = tree.children_left, tree.children_right
    forest = Forest(tree.feature, tree.threshold, *children, tree.value.ravel(), roots=[0])
    assert_array_equal(forest.sum(X.T), peer.predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(forest)).sum(X[:3].T), peer.predict(X[:3]))


def test_a_threshold_between_two_float32_values_parts_them():
    above = np.float32(0.1)
    values = [np.nextafter(above, 0), above, np.nan]
    assert_array_equal(Forest(**STUMP).sum([values, values]), [10, 20, 10])


@pytest.mark.parametrize(
    "damage",
    [
        {"left": [0, -1, -1]},
        {"right": [3, -1, -1]},
        {"roots": [-1]},
        {"feature": [-1, 0, 0]},
        {"feature": [2, 0, 0]},
        {"feature": [[0, 1]] * 3},
        {"threshold": [np.nan, 0, 0]},
        {"value": [0, 10]},
    ],
)
def test_damaged_nodes_are_refused(damage):
    with pytest.raises(InputError):
        Forest(**STUMP | damage).sum(np.zeros((2, 5)))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=40),
        elements=st.floats(allow_nan=False, allow_infinity=False),
    )
)
def test_rows_are_ordered_column_by_column(X):
    assert X[row_order(X)].tolist() == sorted(X.tolist())


@pytest.mark.parametrize("extension_level", [0, 2])
def test_scores_ignore_threads_instruction_set_and_row_order(extension_level, monkeypatch):
    X = table()
    expected = scores(X, extension_level=extension_level)
    for threads, isa in enumerate(["portable", "avx2", "avx512"], 1):
        monkeypatch.setenv("ODDKIT_THREADS", str(threads))
        monkeypatch.setenv("ODDKIT_ISA", isa)
        order = np.random.default_rng(threads).permutation(len(X))
        assert_array_equal(scores(X[order], extension_level=extension_level), expected[order])
    assert (scores(X, extension_level=extension_level, random_state=1) != expected).all()


@pytest.mark.parametrize("extension_level", [0, 100])
def test_scores_ignore_each_columns_unit_and_offset(extension_level):
    X = np.column_stack([np.rint(table()), np.arange(700) == 5])
    moved = (X + 2.0**40) * np.geomspace(2.0**-550, 2.0**550, 12)
    expected = scores(X, extension_level=extension_level)
    assert_allclose(scores(moved, extension_level=extension_level), expected, atol=0.002)


def test_one_huge_value_does_not_flatten_its_column():
    X = np.append(np.random.default_rng(0).normal(size=3000), [8, -1e200])[:, None]
    found = scores(X)
    assert found[-2] > np.quantile(found, 0.99)


def test_oblique_cuts_see_the_empty_corners_between_two_clusters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2)) + np.repeat([[0, 10], [10, 0]], 500, axis=0)
    corners = rng.normal(0, 0.5, (100, 2)) + np.repeat([[0, 0], [10, 10]], 50, axis=0)
    rows, labels = np.vstack([X, corners]), np.arange(1100) >= 1000
    axis, oblique = (
        roc_auc_score(
            labels, oddkit.create("iforest", extension_level=n).fit(X).outlier_score(rows)
        )
        for n in (0, 1)
    )
    assert axis < 0.99 < oblique
