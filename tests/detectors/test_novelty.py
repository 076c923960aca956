"""`novelty` against its formula, and on the kinds of row that it is there to find."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oddkit


def literal_scores(X, new):
    """For a table that is whitened as one group. Training rows first, then the new ones."""
    n, rows = len(X), np.vstack([X, new]) / X.std(axis=0)
    known = rows[:n]
    ranks = [((known < x).sum(axis=0) + (known <= x).sum(axis=0)) / 2 / n for x in rows]
    views = np.hstack([rows, np.multiply(ranks, 12**0.5)])
    others = [np.flatnonzero(np.arange(n) != i) for i in range(len(rows))]
    distances = [
        np.linalg.norm(known[these] - x, axis=1) for x, these in zip(rows, others, strict=True)
    ]
    nearest = [these[far.argsort()[:12]] for these, far in zip(others, distances, strict=True)]
    steps = np.vstack([views[nearest[i][:3]] - views[i] for i in range(n)])
    squares = steps.T @ steps / len(steps)
    metric = np.linalg.inv(squares + 1e-3 * np.diag(squares).mean() * np.eye(len(squares)))

    def plane(i):
        offsets = views[nearest[i]] - views[i]
        gram = offsets @ metric @ offsets.T
        cost = gram + 0.03 * np.diag(gram).mean() * np.eye(12)
        weights = np.linalg.solve(cost, np.ones(12))
        return np.sqrt(weights @ cost @ weights) / weights.sum()

    gaps = np.array(
        [np.abs(known[these] - x).min(axis=0) for x, these in zip(rows, others, strict=True)]
    )
    measures = np.array(
        [
            [plane(i) for i in range(len(rows))],
            [np.sort(far)[:5].mean() for far in distances],
            np.linalg.norm(gaps / (gaps[:n].mean(axis=0) + 1e-6), axis=1),
        ]
    )
    spreads = [np.abs(each[:n] - np.median(each[:n])).mean() for each in measures]
    return np.log1p(np.divide([2, 1, 1], spreads) @ measures)


def test_equals_its_formula():
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.lognormal(size=(150, 2)), rng.poisson(2, 150)]) * [1, 100, 1]
    X, new = np.vstack([table[:120], table[[0, 0, 1]]]), table[120:]
    detector = oddkit.create("novelty").fit(X)
    found = np.append(detector.outlier_scores_, detector.outlier_score(new))
    assert_allclose(found, literal_scores(X, new), rtol=1e-4)  # The detector rounds to float32.


def test_rows_with_many_copies_are_the_most_ordinary():
    X = np.random.default_rng(0).normal(size=(100, 3))
    scores = oddkit.create("novelty").fit(np.vstack([X, X[[0] * 50]])).outlier_scores_
    assert_array_equal(scores[100:], scores[0])
    assert scores[0] < 1e-9 < scores[1:100].min()


def orders(count, seed):
    rng = np.random.default_rng(seed)
    price, quantity = rng.uniform(5, 20, count), rng.integers(1, 6, count)
    discount = rng.choice([0, 0.1, 0.25], count)
    return np.column_stack([price, quantity, discount, price * quantity, np.ones(count)])


@pytest.mark.parametrize(
    "row",
    [
        pytest.param([10, 3, 0.1, 38, 1], id="a wrong product"),
        pytest.param([10, 3, 0.11, 30, 1], id="a discount never given"),
        pytest.param([10, 3, 0.1, 30, 1.001], id="a constant that changed"),
        pytest.param([1e300, 3, 0.1, 30, 1], id="a far value"),
    ],
)
def test_finds(row):
    detector = oddkit.create("novelty", contamination="auto").fit(orders(2000, 0))
    assert_array_equal(detector.predict([[10, 3, 0.1, 30, 1], row]), [1, -1])


@pytest.mark.parametrize("shape", [(1000, 4), (400, 150)])
def test_training_rows_score_as_new_ones_do(shape):
    X, new = np.random.default_rng(0).gamma(4, size=(2, *shape))
    detector = oddkit.create("novelty").fit(X)
    assert np.mean(detector.predict(new) == -1) == pytest.approx(0.1, abs=0.04)


def test_a_wild_training_value_does_not_blind_its_column():
    X = np.random.default_rng(0).normal(size=(1000, 2)) @ [[1, 1], [0, 0.05]]
    X[0, 0] = 1e12
    detector = oddkit.create("novelty").fit(X)
    assert detector.p_values([[1, -1]]) < 0.01


def test_tied_neighbours_are_chosen_alike_in_any_order_and_unit():
    rng = np.random.default_rng(0)
    X, order = rng.poisson(2, (500, 4)), rng.permutation(500)
    expected = oddkit.create("novelty").fit(X).outlier_scores_
    found = oddkit.create("novelty").fit(X[order] * [0.1, 3, 1e-9, 7e20]).outlier_scores_
    assert_allclose(found, expected[order], rtol=1e-9)
