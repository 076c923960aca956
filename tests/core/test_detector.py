import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import oddkit
from oddkit_detectors import ABODDetector, KNNDetector

X = np.random.default_rng(0).normal(size=(50, 3))
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


class FirstColumn(oddkit.Detector):
    name: str = "first"
    power: int | None = oddkit.parameter(None, "Unused.", minimum=1)

    def score_rows(self, X):
        return X[:, 0]


def test_one_declaration_gives_constructor_and_schema():
    assert set(inspect.signature(FirstColumn).parameters) == {"contamination", "power"}
    assert FirstColumn.get_parameter_schema()["power"] == {
        "type": ["integer", "null"],
        "default": None,
        "minimum": 1,
        "description": "Unused.",
    }
    assert clone(FirstColumn(power=2)).power == 2


def test_repr_shows_two_parameters_and_whatever_changed():
    assert repr(ABODDetector()) == "ABODDetector(n_neighbors=10, contamination=0.1)"
    assert "method='exact'" in repr(ABODDetector(method="exact"))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_neighbours": 3}, "Did you mean 'n_neighbors'"),
        ({"n_neighbors": 0}, "less than the minimum of 1"),
        ({"n_neighbors": 5.0}, "not of type 'integer'"),
        ({"n_neighbors": True}, "not of type 'integer'"),
        ({"method": "Meen"}, "Did you mean 'mean'"),
        ({"contamination": float("nan")}, "not of type 'number'"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        oddkit.create("knn", **params)


def test_parameters_are_checked_at_fit_and_may_be_numpy_scalars():
    with pytest.raises(ValueError, match="n_neighbors"):
        KNNDetector(n_neighbors=-1).fit(X)
    given = KNNDetector(n_neighbors=np.int32(5), contamination=np.float32(0.2)).fit(X)
    assert_array_equal(given.outlier_scores_, KNNDetector(n_neighbors=5).fit(X).outlier_scores_)


@pytest.mark.parametrize(
    ("scores", "flagged"),
    [
        (range(20), 2),
        ([9] * 5 + [1] * 15, 5),
        ([9] * 10 + [1] * 10, 10),
        ([9] * 11 + [1] * 9, 0),
        ([10] + [9] * 5 + [1] * 14, 1),
    ],
)
def test_ties_at_the_threshold(scores, flagged):
    rows = np.c_[list(scores)]
    detector = FirstColumn()
    assert (detector.fit_predict(rows) == -1).sum() == flagged
    assert (detector.predict(rows) == -1).sum() == flagged
    assert detector.threshold_ == np.quantile(-rows, 0.1)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (FRAME.assign(b=np.where(np.arange(50) == 7, np.nan, 1)), "NaN at row 7, column 'b'"),
        (FRAME.assign(b=pd.array([1] * 49 + [None], dtype="Int64")), "NaN at row 49, column 'b'"),
        (np.ma.masked_greater(np.c_[X[:, :2], np.arange(50)], 48), "NaN at row 49, column 2"),
        (FRAME.assign(c=-np.inf), "infinity at row 0, column 'c'"),
        (FRAME.assign(c="text"), "column 'c' is not numeric"),
        (FRAME.assign(c=pd.Timestamp("2020-01-01")), "column 'c' is not numeric"),
        (FRAME.drop(columns="b"), r"missing: \['b'\]"),
        (FRAME.assign(d=1), r"not seen at fit: \['d'\]"),
        (FRAME[["a", "a", "c"]], "more than one column called 'a'"),
        (X[:, :2], "X has 2 features"),
        (X[:0], "0 sample"),
    ],
)
def test_bad_rows_are_named(bad, message):
    with pytest.raises(ValueError, match=message):
        KNNDetector().fit(FRAME).outlier_score(bad)


def test_a_failed_refit_leaves_no_half_model():
    detector = KNNDetector().fit(X)
    with pytest.raises(ValueError, match="20 samples"):
        detector.fit(X[:20])
    with pytest.raises(NotFittedError):
        detector.predict(X)


def test_in_a_pipeline():
    labels = make_pipeline(StandardScaler(), KNNDetector()).fit(X).predict(X)
    assert_array_equal(labels, KNNDetector().fit_predict(StandardScaler().fit_transform(X)))
