import csv
import runpy
import shutil

import numpy as np
import pytest
from scipy.spatial.distance import cdist


@pytest.fixture
def example(checkout):
    return checkout / "examples/oddkit-ldf"


@pytest.fixture
def ldf(example):
    return runpy.run_path(str(example / "oddkit_ldf/ldf.py"))["LDFDetector"]


def test_it_installs_passes_the_checks_and_runs(example, shell):
    shutil.copytree(example, shell.folder, dirs_exist_ok=True)
    shell("pip install .\noddkit check ldf\noddkit run benchmark.yaml --jobs 1")
    with (shell.folder / "runs/ldf/results.csv").open() as file:
        cells = list(csv.DictReader(file))
    assert [cell["status"] for cell in cells] == ["ok"] * 21
    assert {cell["dataset"] for cell in cells} == {"ring", "spiral", "four-clusters"}
    own = [cell for cell in cells if (cell["detector"], cell["dataset"]) == ("ldf", "ring")]
    assert [float(cell["recall_at_5_percent"]) for cell in own[:2]] == [1, 1]
    assert all(float(cell["shared_seconds"]) > 0 for cell in own)


def test_ldf_equals_elki(ldf):
    # ELKI 0.7.1 with -algorithm outlier.lof.LDF -ldf.k 7 -ldf.h 1 -ldf.c 0.1
    scores = ldf(n_neighbors=7).fit(np.random.default_rng(0).normal(size=(60, 3))).outlier_scores_
    assert scores[:3] == pytest.approx([0.8882136082097971, 0.9213885298462632, 0.963615538264696])


def test_ldf_equals_its_formula_with_ties_and_on_new_rows(ldf):
    X = np.unique(np.random.default_rng(0).integers(0, 9, (80, 2)), axis=0).astype(float)
    new, k, h, c = X[:9] + 0.5, 5, 1.5, 0.2
    between = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    r = np.sort(between)[:, k - 1]

    def near(d):
        return d <= np.sort(d)[k - 1]

    def density(d):
        return (np.exp(-(np.maximum(r, d) ** 2) / (2 * (h * r) ** 2)) / r**2)[near(d)].mean()

    def score(d):
        around = np.mean([density(row) for row in between[near(d)]])
        return around / (density(d) + c * around)

    detector = ldf(n_neighbors=k, h=h, c=c).fit(X)
    assert detector.outlier_scores_ == pytest.approx([score(d) for d in between], rel=1e-9)
    assert detector.outlier_score(new) == pytest.approx([score(d) for d in cdist(new, X)], rel=1e-9)


def test_the_metric_shares_places_among_tied_rows(example):
    recall = runpy.run_path(str(example / "oddkit_ldf/recall.py"))["recall_at_5_percent"]
    y, scores = np.zeros(40, int), np.zeros(40)
    y[:2], scores[:5] = 1, [9, 5, 5, 5, 5]
    assert recall(y, scores) == (1 + 1 / 4) / 2
