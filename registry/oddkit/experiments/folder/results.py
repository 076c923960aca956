"""The results table: stored scores, measured by the config's metrics."""

import csv
import functools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from oddkit import registry
from oddkit.experiments.columns import AFTER_METRICS, BEFORE_METRICS, NOT_IN_CSV
from oddkit.experiments.folder.store import Store
from oddkit.experiments.planning.plan import Row
from oddkit.experiments.trials import Outcome
from oddkit.files import atomic_write, spreadsheet_safe

Columns = dict[str, list[Any]]

_NOT_RUN = "Not run yet: the run was interrupted."


def tabulate(rows: Iterable[Row], store: Store, metric_names: Sequence[str]) -> Columns:
    """Compute every metric from the stored scores, so that a new metric refits nothing."""
    metrics = [registry.metrics.get(name) for name in metric_names]
    labels_of = functools.lru_cache(maxsize=64)(store.labels)
    table = []
    for data, trial, skip in rows:
        outcome = None if skip else store.outcome(trial.key)
        outcome = outcome or Outcome(trial.key, trial.split.key, "skipped", skip or _NOT_RUN)
        status, message = outcome.status, outcome.message
        values: Sequence[float | None] = [None] * len(metrics)
        test_in_train = None
        if outcome.scores is not None:
            _, y, test_in_train = labels_of(outcome.split)
            scores = np.frombuffer(outcome.scores, "<f8")
            try:
                values = [_measure(metric, y, scores) for metric in metrics]
            except ValueError as error:
                status, message = "failed", str(error)
        timings = (outcome.fit_seconds, outcome.score_seconds, outcome.shared_seconds)
        identity = (data.name, trial.detector, trial.params, trial.seed)
        table.append((*identity, status, *values, *timings, message, test_in_train, trial.key))
    names = (*BEFORE_METRICS, *metric_names, *AFTER_METRICS)
    return dict(zip(names, map(list, zip(*table, strict=True)), strict=True))


def write_csv(columns: Columns, path: Path) -> None:
    """Write `results.csv`, in full precision and with no text that a spreadsheet would run."""
    shown = {name: values for name, values in columns.items() if name not in NOT_IN_CSV}
    for name in ("dataset", "detector", "message"):
        shown[name] = [spreadsheet_safe(text) for text in shown[name]]
    with (
        atomic_write(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet_safe, shown))
        writer.writerows(zip(*shown.values(), strict=True))


def _measure(metric: Any, y: np.ndarray, scores: np.ndarray) -> float:
    try:
        value = float(metric.compute(y, scores))
    except Exception as error:  # A plugin's metric may raise anything.
        raise ValueError(f"The metric {metric.name} raised {error!r}.") from error
    if not math.isfinite(value):
        raise ValueError(f"The metric {metric.name} gave {value}.")
    return value
