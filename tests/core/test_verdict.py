"""p-values, `contamination="auto"`, and tables of few distinct rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist

import oddkit
from oddkit.checks import samples
from oddkit.detector.tail import tail_cutoff

RATIOS = ["lof", "cof", "loop", "inflo", "ldof", "abod"]


class Flatterer(oddkit.Detector):
    """Its training rows are their own nearest, so they all score 0."""

    def score_rows(self, X):
        return cdist(X, self.X_train_).min(axis=1)


class Summed(oddkit.Detector):
    """Its scores grow with the number of training rows, and flatter them a little."""

    def score_rows(self, X):
        return -np.exp(-cdist(X, self.X_train_, "sqeuclidean") / 8).sum(axis=1)


@pytest.mark.parametrize("detector", ["knn", "lof", "odin", "ecod", "auto", Flatterer, Summed])
def test_a_twentieth_of_new_ordinary_rows_have_a_p_value_of_a_twentieth(detector):
    shares = []
    for seed in range(4):
        train, new = np.split(np.random.default_rng(seed).normal(size=(2500, 8)), [500])
        fitted = oddkit.create(detector).fit(train)
        p = fitted.p_values(new)
        assert (np.diff(p[fitted.outlier_score(new).argsort()]) <= 0).all()
        shares.append(np.mean(p <= 0.05))
    assert 0.033 < np.mean(shares) < 0.067  # Sampling error is about 0.0055.


def test_p_values_count_the_held_out_scores_and_the_row_itself():
    fitted = oddkit.create("knn", n_neighbors=1).fit([[0], [1], [3], [7]])  # Scores 1, 1, 2, 4.
    assert_allclose(fitted.p_values([[0.5], [9], [100]]), [5 / 5, 3 / 5, 1 / 5])


def test_ties_make_p_values_larger_not_smaller():
    train, new = np.split(np.random.default_rng(0).poisson(2, size=(4000, 2)), [1000])
    for name in ("knn", "ecod", "lof"):
        assert np.mean(oddkit.create(name).fit(train).p_values(new) <= 0.05) < 0.065


@pytest.mark.parametrize("name", ["ecod", "lof"])
def test_p_values_and_the_cutoff_ignore_row_order_and_survive_saving(name, tmp_path):
    X, new = samples.ordinary(300), 2 * samples.ordinary(seed=1)
    fitted = oddkit.create(name, contamination="auto").fit(X)
    oddkit.save(fitted, tmp_path / "model")
    for other in (oddkit.load(tmp_path / "model"), oddkit.create(fitted).fit(X[::-1])):
        assert_array_equal(other.p_values(new), fitted.p_values(new))
        assert other.threshold_ == pytest.approx(fitted.threshold_)


@pytest.mark.parametrize("tail", [stats.norm, stats.expon, stats.gumbel_r, stats.lognorm(0.5)])
@pytest.mark.parametrize("rows", [100, 5000])
def test_clean_scores_hardly_ever_pass_the_cutoff(tail, rows):
    tables = tail.rvs(size=(100, rows), random_state=0)
    assert sum(scores.max() > tail_cutoff(scores, rows) for scores in tables) <= 6


@pytest.mark.parametrize("detector", ["knn", "lof", "loop", "auto", "ecod", "iforest", Flatterer])
def test_auto_flags_far_rows_and_next_to_nothing_else(detector):
    train, new = np.split(np.random.default_rng(0).normal(size=(2000, 10)), 2)
    far = 10 * np.array([[1] * 10, [-1] * 10, [1, -1] * 5])
    fitted = oddkit.create(detector, contamination="auto")
    assert (fitted.fit_predict(train) == 1).all()
    assert np.count_nonzero(fitted.predict(new) == -1) <= 1
    assert (fitted.predict(far) == -1).all()
    if detector is not Flatterer:
        flagged = np.flatnonzero(fitted.fit_predict(np.vstack([far, train])) == -1)
        assert flagged.tolist() == [0, 1, 2]


def test_contamination_is_a_share_or_auto():
    with pytest.raises(oddkit.InputError, match=r"'all' is not allowed: give number > 0.* or auto"):
        oddkit.create("knn", contamination="all")


@pytest.mark.parametrize("name", RATIOS)
def test_a_rating_of_55_is_found_and_stands_out(name):
    X = np.vstack([samples.ratings(), [[4.5, 0], [55, 1]]])
    fitted = oddkit.create(name).fit(X)
    *ordinary, near, far = fitted.outlier_scores_
    assert max(ordinary) < near < far
    assert_array_equal(fitted.predict([[3, 1], [70, 0]]), [1, -1])


@pytest.mark.parametrize("name", RATIOS)
@pytest.mark.parametrize("lone", [1, 5, 60])
def test_lone_rows_outrank_hundreds_of_equal_ones(name, lone):
    X = np.vstack([np.zeros((700, 3)), 5 * samples.ordinary(lone, 3)])
    scores = oddkit.create(name).fit(X).outlier_scores_
    assert scores[700:].min() > scores[:700].max()


@pytest.mark.parametrize("name", RATIOS)
def test_a_far_row_is_found_among_only_k_others(name):
    X = np.vstack([samples.ordinary(20), np.full((1, 4), 30)])
    assert oddkit.create(name).fit(X).outlier_scores_.argmax() == 20
