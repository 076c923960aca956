"""A column that was constant or empty still speaks when a cell differs."""

import numpy as np
import pandas as pd
import pytest


def orders(rows=300, seed=0, **more):
    rng = np.random.default_rng(seed)
    constants = {"refund": 0, "fee": 1.5, "status": "OK", "paid": True, "note": None}
    return pd.DataFrame({"x": rng.normal(size=rows), "y": rng.normal(size=rows)} | constants | more)


@pytest.mark.parametrize("detector", ["auto", "ecod", "iforest", "odin", "abod"])
def test_a_changed_constant_outranks_every_ordinary_row(fit, detector):
    model, later = fit(orders(), detector), orders(100, seed=1)
    changes = {"refund": 1, "fee": np.nan, "status": "FAILED", "paid": False, "note": "call back"}
    for row, (column, value) in enumerate(changes.items()):
        later.loc[row, column] = value
    later.loc[9, "status"] = " ok"
    scores = model.outlier_score(later)
    assert scores[:5].min() > max(scores[5:].max(), model.outlier_scores_.max())
    assert (model.predict(later)[:5] == -1).all()
    assert model.outlier_score(later[2:3])[0] == pytest.approx(scores[2])


def test_a_constant_column_may_be_left_out_of_a_later_table(fit):
    model, later = fit(orders()), orders(50, seed=1)
    assert (model.outlier_score(later[["x", "y"]]) == model.outlier_score(later)).all()


@pytest.mark.parametrize(("column", "value"), [("note", "late"), ("note", 40), ("status", None)])
def test_the_one_cell_that_differs_in_the_training_rows_ranks_first(fit, column, value):
    frame = orders()
    frame.loc[50, column] = value
    model = fit(frame)
    assert model.outlier_scores_.argmax() == 50
    np.testing.assert_allclose(model.outlier_score(frame), model.outlier_scores_)


def test_gaps_are_no_news_in_a_flag_that_is_often_blank(fit):
    model = fit(orders(vip=["Y", None, None] * 100))
    _, departures = model.preparation.examine(orders(3, vip=["Y", None, "N"]))
    assert {name: rows.tolist() for name, rows in departures.items()} == {"vip": [2]}


def test_a_plain_arrays_constant_column_is_watched(fit):
    X = np.column_stack([np.random.default_rng(0).normal(size=(200, 2)), np.zeros(200)])
    model = fit(X, "iforest")
    X[7, 2] = 1
    assert model.outlier_score(X).argmax() == 7
