import csv
import importlib
import subprocess
import sys

import numpy as np
import pytest

import oddkit
import oddkit_pyod

pytest.importorskip("pyod")

WRAPPERS = {cls.name: cls for cls in oddkit_pyod.register_detectors()}
X, NEW = np.split(np.random.default_rng(0).standard_t(4, size=(260, 4)), [200])
# Small ensembles, as the checks fit some hundred times.
QUICK = {"pyod.iforest": {"n_estimators": 15}, "pyod.inne": {"n_estimators": 10}}


@pytest.mark.parametrize("name", WRAPPERS)
def test_scores_are_those_of_pyod_with_its_defaults(name):
    ours = oddkit.create(name).fit(X)
    model = getattr(importlib.import_module(ours.requires[0]), ours.pyod_class)
    theirs = model(**({"random_state": 0} if hasattr(ours, "random_state") else {})).fit(X)
    np.testing.assert_allclose(ours.outlier_scores_, theirs.decision_scores_)
    np.testing.assert_allclose(ours.outlier_score(NEW), theirs.decision_function(NEW))


@pytest.mark.parametrize("name", WRAPPERS)
def test_contract(name):
    results = oddkit.check(oddkit.create(name, **QUICK.get(name, {})))
    assert [result for result in results if result.status == "failed"] == []


@pytest.mark.parametrize("value", [0, 1.5, "all"])
def test_parameters_are_checked_before_a_fit(value):
    with pytest.raises(oddkit.InputError, match="max_samples"):
        oddkit.create("pyod.iforest", max_samples=value)


def test_abod_gives_copies_the_lowest_score_in_place_of_nan():
    with pytest.warns(UserWarning, match="NaN for"):
        scores = oddkit.create("pyod.abod").fit(np.vstack([np.zeros((9, 4)), X])).outlier_scores_
    assert (scores[:9] == scores.min()).all()


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_pyod_is_not_imported_before_a_fit():
    code = "import sys, oddkit; oddkit.create('pyod.knn'); print('pyod' in sys.modules)"
    assert python(code).stdout == "False\n"


def test_without_pyod_the_install_command_is_named():
    code = "import sys, oddkit; sys.modules['pyod'] = None; oddkit.get('pyod.knn')"
    assert "[pyod]" in python(code).stderr


def test_adbench_figures_are_reproduced(shared_data, tmp_path):
    with (shared_data.parent / "adbench-table-d4.csv").open() as file:
        published = {row["dataset"]: row for row in csv.DictReader(file)}
    config = {
        "datasets": [str(shared_data / f"{name}.npz") for name in ("PageBlocks", "shuttle")],
        "detectors": ["pyod.iforest", {"name": "knn", "params": {"n_neighbors": 5}}, "lof"],
        "protocol": "adbench",
        "seeds": [1, 2, 3],
    }
    results = oddkit.run(config, out=tmp_path, jobs=1).results
    for (dataset, detector), auc in results.groupby(["dataset", "detector"]).roc_auc.mean().items():
        expected = float(published[dataset][detector.removeprefix("pyod.")])
        assert 100 * auc == pytest.approx(expected, abs=0.01 if "pyod" in detector else 0.05)


def test_what_pyod_refuses_is_bad_input():
    with pytest.raises(oddkit.InputError, match=r"pyod\.cblof cannot take .* cluster separation"):
        oddkit.create("pyod.cblof", n_clusters=3).fit(np.vstack([X, X + 1e3, X - 1e3]))
