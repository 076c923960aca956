"""Members, scalings, typed tables and Python's own objects in a benchmark."""

import subprocess
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import OneClassSVM

import oddkit
import warm_python
from oddkit import registry
from oddkit.experiments import run
from oddkit.experiments.planning.fingerprints import Fingerprints
from oddkit.tables import Preparation


def test_an_ensembles_members_get_the_seed_the_search_and_their_input(lab):
    frame = pd.DataFrame(lab.X).add_prefix("x").assign(shop=["a", "b", "c"] * 40, label=lab.y)
    frame.loc[3, "x0"] = None
    frame.to_csv("t.csv", index=False)
    members = ["probe", "table-probe", {"name": "graph-probe", "params": {"n_neighbors": 4}}]
    config = lab.config(
        {"name": "ensemble", "params": {"members": members}},
        {"name": "knn", "params": {"n_neighbors": 30}},
        {"name": "knn", "params": {"n_neighbors": 30}, "scale": "minmax", "label": "=kNN"},
        {"name": "table-probe", "scale": "robust"},
        datasets=["t.csv"],
        seeds=[7],
    )
    folder = run(config, "out", jobs=1)
    assert set(folder.results.status) == {"ok"}
    fits = lab.new_fits()
    by_name = {fit["name"]: fit for fit in fits}
    assert (by_name["probe"]["random_state"], by_name["graph-probe"]["searched"]) == (7, 30)
    typed = [(fit["kinds"][-1], fit["gaps"], fit["scale"]) for fit in fits if "kinds" in fit]
    assert typed == [("category", 1, "standard"), ("category", 1, "robust")]
    X = Preparation("minmax").fit_transform(frame.drop(columns="label"))
    alone = oddkit.create("knn", n_neighbors=30).fit(X).outlier_scores_
    np.testing.assert_allclose(folder.scores(folder.results.iloc[2])[1], alone)
    assert pd.read_csv("out/results.csv").label[2] == "'=kNN"
    assert {"probe", "graph-probe"} < set(folder.manifest["detectors"])


def test_editing_a_member_changes_the_ensembles_key(lab):
    inner = {"name": "ensemble", "params": {"members": ["probe"]}}
    spec = oddkit.Spec.parse({"name": "ensemble", "params": {"members": ["ecod", inner]}})
    before = Fingerprints().of(spec)
    lab.plugin.write_text(lab.plugin.read_text() + "# Edited.\n")
    registry.load_file(lab.plugin)
    assert Fingerprints().of(spec) != before


def test_isolated_cells_search_for_themselves_warm_and_with_their_own_memory(lab):
    lab.save("a", seed=0, rows=1000)
    sweep = {"name": "graph-probe", "grid": {"n_neighbors": [3, 50]}}
    config = lab.config({"name": "probe", "grid": {"act": ["hoard", ""]}}, sweep, timing="isolated")
    folder = run(config, "out", jobs=2)
    fits, results = lab.fits(), pd.read_csv("out/results.csv")
    assert len({fit["pid"] for fit in fits}) == 1
    assert [fit["rows"] for fit in fits[:4]] == [200, 1000, 200, 1000]
    assert [fit["searched"] for fit in fits[4:]] == [3, 3, 50, 50]
    assert 95 < results.peak_mb[0] < 110
    assert results.peak_mb[1] < 10
    assert not results.shared_seconds.any()
    assert folder.manifest["machine"]["processor"]


NOTEBOOK = """
import sys, numpy as np, oddkit
from oddkit.experiments import run
SIGN = int(sys.argv[1])
class Mine(oddkit.Detector):
    name = "ecod"
    power: int = oddkit.parameter(2, "The norm's power.")
    def score_rows(self, X):
        return SIGN * (abs(X) ** self.power).sum(axis=1)
data = oddkit.Dataset("blob", **np.load("a.npz"))
detectors = [Mine, Mine(power=1), {"name": Mine, "grid": {"power": [3]}, "label": "Cubic"}, "ecod",
             oddkit.create("knn", n_neighbors=3), oddkit.create("ensemble", members=[Mine])]
results = run({"datasets": [data], "detectors": detectors}, "out", jobs=1).results
print(results[["label", "status", "roc_auc"]].to_json())
"""


def test_classes_instances_and_data_sets_run_from_main_and_resume(lab):
    def session(sign, text=NOTEBOOK):
        command = [*warm_python.PYTHON, "-c", text, sign]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    session("1")
    assert "6 cells, 0 to run" in session("1", "\n\n" + NOTEBOOK).stderr
    assert "6 cells, 4 to run" in session("-1").stderr
    results = pd.read_csv("out/results.csv")
    assert results.label.tolist() == ["Mine", "Mine (power=1)", "Cubic", "ecod", "knn", "ensemble"]
    assert (results.roc_auc > 0.8).tolist() == [False, False, False, True, True, False]
    assert set(results.status) == {"ok"}


def test_another_librarys_estimator_runs_under_a_label(lab):
    detectors = [{"name": OneClassSVM(nu=0.2), "label": "SVM"}, OneClassSVM]
    folder = run({"datasets": ["a.npz"], "detectors": detectors, "scale": "none"}, jobs=1)
    assert folder.results.label[0] == "SVM"
    for row, nu in zip(folder.results.itertuples(), (0.2, 0.5), strict=True):
        expected = -OneClassSVM(nu=nu).fit(lab.X).score_samples(lab.X)
        np.testing.assert_allclose(folder.scores(row)[1], expected)


def test_a_class_that_cannot_travel_is_refused_in_words(lab):
    lock = threading.Lock()

    class Locked(oddkit.Detector):
        def score_rows(self, X):
            with lock:
                return X[:, 0]

    with pytest.raises(oddkit.InputError, match=r"Locked cannot be sent.*lock"):
        run({"datasets": ["a.npz"], "detectors": [Locked]})
