import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split

import oddkit
from oddkit.detector.base import Search
from oddkit.experiments import run
from oddkit.experiments.execution.scheduling import WorkQueue
from oddkit.experiments.planning import loading
from oddkit.experiments.trials import Batch, Candidate, Trial


@pytest.mark.parametrize("protocol", ["all-rows", "holdout"])
def test_shared_graphs_give_the_scores_of_separate_fits(lab, protocol, monkeypatch):
    monkeypatch.setattr(loading, "MAX_KEPT_BYTES", 0)
    X = np.round(lab.X * 1.5)  # Ties and repeated rows.
    np.savez("a.npz", X=X, y=lab.y)
    grid = {"n_neighbors": [3, 11, 7], "metric": ["euclidean", "manhattan"]}
    sweeps = [{"name": name, "grid": grid} for name in ("odin", "knn", "lof", "inflo", "abod")]
    folder = run(lab.config(*sweeps, "ecod", protocol=protocol, scale="none", seeds=[4, 5]), "out")

    assert len(folder.results) == 62
    for row in folder.results.itertuples():
        train, test, y = X, X, lab.y
        if protocol == "holdout":
            train, test, _, y = train_test_split(
                X, y, test_size=0.3, stratify=y, random_state=row.seed
            )
        alone = oddkit.create(row.detector, **json.loads(row.params)).fit(train)
        labels, scores = folder.scores(row)
        assert np.array_equal(labels, y)
        np.testing.assert_allclose(scores, alone.outlier_score(test), rtol=1e-9)
        assert row.roc_auc == pytest.approx(roc_auc_score(y, scores), rel=1e-12)
        assert row.average_precision == pytest.approx(average_precision_score(y, scores))
        assert (row.shared_seconds > 0) == (row.detector != "ecod")
    searches = folder.results.query("shared_seconds > 0").shared_seconds.nunique()
    assert searches == (2 if protocol == "all-rows" else 4)

    written = pd.read_csv("out/results.csv")
    assert list(written) == [
        *("dataset", "detector", "params", "seed", "status", "roc_auc", "average_precision"),
        *("fit_seconds", "score_seconds", "shared_seconds", "message", "label"),
    ]
    assert written.roc_auc.tolist() == pytest.approx(folder.results.roc_auc.tolist(), rel=1e-14)


def test_a_plugin_shares_the_search_and_a_k_too_large_is_skipped(lab):
    plugin = {"name": "graph-probe", "grid": {"n_neighbors": [3, 500, 9]}}
    results = run(lab.config(plugin, {"name": "knn", "params": {"n_neighbors": 30}}), "out").results
    assert results.status.tolist() == ["ok", "skipped", "ok", "ok"]
    assert "n_neighbors=500" in results.message[1]
    assert [fit["searched"] for fit in lab.fits()] == [30, 30]


def test_a_long_sweep_is_spread_over_workers(lab):
    sweep = {
        "name": "graph-probe",
        "params": {"act": "slow"},
        "grid": {"n_neighbors": list(range(1, 25))},
    }
    results = run(lab.config(sweep, protocol="holdout"), "out", jobs=2).results
    assert len({fit["pid"] for fit in lab.fits()}) == 2
    assert sorted(fit["n_neighbors"] for fit in lab.fits()) == list(range(1, 25))
    assert set(results.status) == {"ok"}
    assert results.shared_seconds.nunique() <= 3


def test_an_approximate_search_is_shared_only_with_its_like(lab):
    sweep = {"name": "graph-probe", "grid": {"n_neighbors": [3, 9], "recall": [1, 0.9]}}
    run(lab.config(sweep), "out", jobs=1)
    searched = {(fit["n_neighbors"], fit["recall"]): fit["searched"] for fit in lab.fits()}
    assert searched == {(3, 1): 9, (9, 1): 9, (3, 0.9): 3, (9, 0.9): 9}


def test_what_a_search_says_reaches_the_terminal_once(lab, capsys):
    config = lab.config({"name": "probe", "params": {"act": "search"}}, seeds=2)
    assert set(run(config, "out", jobs=1).results.status) == {"ok"}
    assert capsys.readouterr().err.count("a: Try recall.") == 1


def test_seeds_reach_random_state_unless_it_is_set(lab):
    run(lab.config("probe", {"name": "probe", "params": {"random_state": 9}}, seeds=[1, 2]), "out")
    assert sorted(fit["random_state"] for fit in lab.fits()) == [1, 2, 9, 9]


def test_threads_are_divided_among_workers(lab, monkeypatch):
    monkeypatch.setattr("oddkit.experiments.runner.thread_count", lambda: 2)
    run(lab.config("probe"), "lone", jobs=2)
    assert [fit["threads"] for fit in lab.new_fits()] == [2]
    run(lab.config({"name": "probe", "grid": {"tag": [1, 2, 3]}}), "many", jobs=2)
    assert [fit["threads"] for fit in lab.new_fits()] == [1, 1, 1]


def test_a_large_search_takes_every_core_and_then_gives_them_back():
    def batch(size, search):
        cells = [Trial(str(i), None, Candidate(b"", "", search, "", False), 0) for i in range(size)]
        return Batch("data", (50_000, 10), cells)

    work = WorkQueue([batch(3, Search("euclidean", 5)), batch(1, None)], jobs=2, cores=8)
    search = work.take()
    assert search.threads == 8
    rest = work.finish(search, 1, spread=False)
    assert (len(rest.trials()), rest.threads, work.take().threads) == (2, 4, 4)
