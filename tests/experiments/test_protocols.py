import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler

from oddkit import Dataset
from oddkit.errors import InputError
from oddkit.experiments import run
from oddkit.experiments.execution.splits import make_split
from oddkit.experiments.trials import SplitPlan


def dataset(rows):
    X = np.column_stack([np.arange(rows), np.random.default_rng(0).exponential(size=rows)])
    return Dataset("d", X, np.arange(rows) % 10 == 0)


def split(data, protocol, scale="none", seed=1):
    return make_split(data, SplitPlan("key", protocol, scale, 0.3, seed))


def test_holdout_is_stratified_and_novelty_trains_on_normal_rows():
    holdout, novelty = split(dataset(200), "holdout"), split(dataset(200), "novelty")
    assert sorted([*holdout.train[:, 0], *holdout.test[:, 0]]) == list(range(200))
    assert (len(holdout.y), holdout.y.sum()) == (60, 6)
    assert np.array_equal(holdout.y, holdout.test[:, 0] % 10 == 0)
    assert np.array_equal(novelty.test, holdout.test)
    assert np.array_equal(novelty.train, holdout.train[holdout.train[:, 0] % 10 != 0])
    assert holdout.test_in_train() == 0


def test_scaling_is_fitted_on_training_rows_only():
    raw, scaled = split(dataset(200), "holdout"), split(dataset(200), "holdout", "standard")
    assert np.allclose(scaled.test, (raw.test - raw.train.mean(0)) / raw.train.std(0))


@pytest.mark.parametrize("rows", [130, 1000, 12_000])
def test_adbench_equals_the_published_recipe_bit_for_bit(rows):
    data = dataset(rows)
    X, y = data.X, data.y
    np.random.seed(2)  # noqa: NPY002
    if not 1000 <= rows <= 10_000:
        size = 1000 if rows < 1000 else 10_000
        drawn = np.random.choice(np.arange(rows), size, replace=rows < 1000)  # noqa: NPY002
        X, y = X[drawn], y[drawn]
    train, test, _, y_test = train_test_split(X, y, test_size=0.3, shuffle=True, stratify=y)
    scaler = MinMaxScaler().fit(train)

    ours = split(data, "adbench", seed=2)
    assert np.array_equal(ours.train, scaler.transform(train))
    assert np.array_equal(ours.test, scaler.transform(test))
    assert np.array_equal(ours.y, y_test)
    assert ours.test_in_train() == np.isin(test[:, 0], train[:, 0]).mean()


def test_a_data_frame_is_split_by_position():
    data = dataset(200)
    frame = pd.DataFrame({"x": data.X[:, 1]}, index=range(200, 0, -1))
    ours = split(Dataset("d", frame, data.y), "holdout")
    assert np.array_equal(ours.test[:, 0], split(data, "holdout").test[:, 1])


@pytest.mark.parametrize("protocol", ["holdout", "novelty", "adbench"])
def test_row_numbers_do_not_give_away_sorted_labels(protocol):
    y = np.arange(40) >= 32
    plain = pd.DataFrame({"x": dataset(40).X[:, 1]})
    numbered = plain.assign(case=range(40), name=[f"n{row}" for row in range(40)])
    ours, expected = (split(Dataset("d", X, y), protocol) for X in (numbered, plain))
    assert np.array_equal(ours.train, expected.train)
    assert np.array_equal(ours.test, expected.test)


def test_one_anomaly_cannot_be_stratified():
    with pytest.raises(InputError, match="1 anomalies and 9 normal rows"):
        split(dataset(10), "holdout")


@pytest.mark.parametrize(
    ("detectors", "within"),
    [([{"name": "knn", "params": {"n_neighbors": 5}}, "lof"], 0.05), (["pyod.iforest"], 0.01)],
)
def test_published_figures(shared_data, tmp_path, detectors, within):
    if "pyod.iforest" in detectors:
        pytest.importorskip("pyod")
    config = {
        "datasets": [str(shared_data / f"{name}.npz") for name in ("PageBlocks", "shuttle")],
        "detectors": detectors,
        "protocol": "adbench",
        "seeds": [1, 2, 3],
    }
    ours = run(config, tmp_path).results.groupby(["dataset", "detector"]).roc_auc.mean() * 100
    published = pd.read_csv(shared_data.parent / "adbench-table-d4.csv", index_col="dataset")
    for (name, detector), value in ours.items():
        assert value == pytest.approx(
            published.loc[name, detector.removeprefix("pyod.")], abs=within
        )
