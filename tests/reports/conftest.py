import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from oddkit.experiments import RunFolder


@dataclass(frozen=True, eq=False)
class Invented(RunFolder):
    def scores(self, row):
        return np.array([0, 1, 0, 1]), np.arange(4.0)


@pytest.fixture
def invent(tmp_path):
    """Make a run folder of (dataset, detector, params, seed, ROC AUC or status) rows."""

    def make(rows, detectors=None, name="trial", metric="roc_auc", reference=None):
        results = pd.DataFrame(
            {
                "dataset": dataset,
                "detector": detector,
                "params": json.dumps(params),
                "seed": seed,
                "status": outcome if isinstance(outcome, str) else "ok",
                metric: np.nan if isinstance(outcome, str) else outcome,
                "message": f"{name} went wrong" if isinstance(outcome, str) else "",
            }
            for dataset, detector, params, seed, outcome in rows
        ).assign(fit_seconds=0.1, score_seconds=0.0, shared_seconds=0.0, test_in_train=0.25)
        names = results.detector.unique()
        origin = {"package": "kit", "version": "1", "references": [reference] if reference else []}
        manifest = {
            "config": {
                "name": name,
                "protocol": "holdout",
                "scale": "none",
                "seeds": sorted(set(results.seed)),
                "metrics": [metric],
                "detectors": detectors or [{"name": detector} for detector in names],
            },
            "packages": {"oddkit": "1"},
            "datasets": {key: {"rows": 4, "columns": 1, "anomalies": 2} for key in results.dataset},
            "detectors": dict.fromkeys(names, origin),
        }
        return Invented(tmp_path, manifest, results)

    return make
