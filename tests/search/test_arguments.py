import copy
import pickle

import numpy as np
import pytest
from scipy import sparse

from oddkit.errors import InputError
from oddkit.neighbors.search import (
    Index,
    TooManyEdges,
    instruction_set,
    kneighbors,
    pairwise_distances,
    thread_count,
)

X = np.random.default_rng(0).integers(0, 255, (100, 6)).astype(float)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "table",
    [
        *(X.astype(kind) for kind in (np.uint8, np.float32, ">f8", object)),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        read_only(X),
        misaligned(X),
        X.tolist(),
    ],
)
def test_any_layout_gives_the_float64_result(table):
    np.testing.assert_array_equal(kneighbors(table, 3), kneighbors(X, 3))
    np.testing.assert_array_equal(kneighbors(X, 3, table), kneighbors(X, 3, X))
    np.testing.assert_array_equal(pairwise_distances(table), pairwise_distances(X))


def test_booleans_do_not_wrap():
    assert pairwise_distances([[True, False]], [[False, True]], "manhattan").tolist() == [[2]]


def spoiled(value, rows=100):
    table = np.zeros((rows, 6))
    table[rows - 3, 4] = value
    return table


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: kneighbors(spoiled(np.nan), 3), "X has NaN at row 97, column 4"),
        (lambda: kneighbors(spoiled(np.nan, 200_000), 3), "NaN at row 199997"),
        (lambda: kneighbors(X, 3, spoiled(-np.inf)), "queries has infinity at row 97"),
        (lambda: kneighbors(X, 0), "whole number above 0"),
        (lambda: kneighbors(X, 2.0), "whole number above 0"),
        (lambda: kneighbors(X, True), "whole number above 0"),
        (lambda: kneighbors(X, 100), "at least 101 rows, but X has 100"),
        (lambda: kneighbors(X, 101, X), "at least 101 rows, but X has 100"),
        (lambda: kneighbors(X[:0], 1), "no rows"),
        (lambda: kneighbors(X[0], 1), r"shape is \(6,\)"),
        (lambda: kneighbors(X[:, :0], 1), r"shape is \(100, 0\)"),
        (lambda: kneighbors(X, 1, X[:, :5], "cosine"), "queries has 5 columns, but X has 6"),
        (lambda: kneighbors(X, 1, metric="manhatan"), "Did you mean 'manhattan'"),
        (lambda: kneighbors(X + 1j, 1), "real numbers"),
        (lambda: kneighbors([["1"], ["2"]], 1), "real numbers"),
        (lambda: kneighbors([[1], [2, 3]], 1), "real numbers"),
        (lambda: kneighbors(sparse.csr_array(X), 1), "dense"),
        (lambda: pairwise_distances(X, X[:, :2]), "Y has 2 columns"),
        (lambda: pairwise_distances(np.zeros((1, 4_000_001))), "past the limit"),
        (lambda: Index(X).within(X, [1.0], 10), "a radius for each of 100 rows"),
        (lambda: Index(X).within(X[:2], [1, np.nan], 10), "row 1 is negative or NaN"),
        (lambda: Index(X).within(X[:1], [1], -1), "max_edges"),
        (lambda: Index(X).balls(-np.ones(100)), "row 0 is negative"),
        (lambda: Index(X).among([[0, 100]]), "from 0 to 99"),
        (lambda: Index(X).among([[0.5]]), "row positions"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_no_queries_give_empty_answers():
    index = Index(X)
    assert index.nearest(2, X[:0])[0].shape == (0, 2)
    assert [part.tolist() for part in index.within(X[:0], [], 0)] == [[0], [], []]
    assert pairwise_distances(X[:0], X).shape == (0, 100)
    assert pairwise_distances(X, X[:0]).shape == (100, 0)


def test_the_edge_limit_is_exact():
    index, radii = Index(X), np.full(100, np.inf)
    assert len(index.within(X, radii, 10_000)[1]) == 10_000
    with pytest.raises(TooManyEdges):
        index.within(X, radii, 9_999)
    with pytest.raises(TooManyEdges):
        index.balls(radii).containing(X, 9_999)


def test_a_search_for_ten_billion_edges_is_refused():
    table = np.zeros((100_000, 1))
    with pytest.raises(TooManyEdges):
        Index(table).within(table, table[:, 0], 10**6)


def test_an_index_keeps_its_own_rows():
    table = X.copy()
    index = Index(table)
    table[:] = 0
    np.testing.assert_array_equal(index.nearest(3), kneighbors(X, 3))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_answer_alike(duplicate):
    index = Index(X, "cosine")
    balls = index.balls(index.nearest(3)[0][:, -1])
    np.testing.assert_array_equal(duplicate(index).nearest(3), index.nearest(3))
    np.testing.assert_equal(duplicate(balls).containing(X, 999), balls.containing(X, 999))


def test_settings_are_read_at_each_call(monkeypatch):
    monkeypatch.setenv("ODDKIT_THREADS", "7")
    monkeypatch.setenv("ODDKIT_ISA", "portable")
    assert (thread_count(), instruction_set()) == (7, "portable")


@pytest.mark.parametrize(
    ("name", "value"), [("ODDKIT_THREADS", "0"), ("ODDKIT_THREADS", "two"), ("ODDKIT_ISA", "sse")]
)
def test_bad_settings_are_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=f"{name} must be .* not '{value}'"):
        kneighbors(X, 1)
