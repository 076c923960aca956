"""The results table: stored scores, measured by the config's metrics."""

import csv
import functools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from oddkit import registry
from oddkit.experiments.columns import NOT_IN_CSV, column_names
from oddkit.experiments.config.parsing import Config
from oddkit.experiments.folder.store import Store
from oddkit.experiments.perturbations import baseline, level_in
from oddkit.experiments.planning.plan import Row
from oddkit.experiments.trials import Outcome
from oddkit.files import atomic_write, spreadsheet_safe

Columns = dict[str, list[Any]]

_NOT_RUN = "Not run yet: the run was interrupted."


def tabulate(rows: Iterable[Row], store: Store, config: Config) -> Columns:
    """Compute every metric from the stored scores, so that a new metric refits nothing."""
    metrics = [registry.metrics.get(name) for name in config.metrics]
    labels_of = functools.lru_cache(maxsize=256)(store.labels)
    main_variant = baseline(config.perturb)
    columns: Columns = {name: [] for name in column_names(config.metrics, config.perturb)}
    for row in rows:
        outcome = None if row.skip else store.outcome(row.trial.key)
        outcome = outcome or Outcome(row.trial.key, "", "skipped", row.skip or _NOT_RUN)
        variant = row.recipe.variant
        values = outcome._asdict() | row.sizes._asdict()
        values |= {
            "dataset": row.data.name,
            "detector": row.setting.detector,
            "params": row.setting.params,
            "seed": row.trial.seed,
            "label": row.setting.label,
            "baseline": variant == main_variant,
            "perturbation": variant.perturbation,
            "cell": row.trial.key,
            **{name: level_in(name, levels, variant) for name, levels in config.perturb.items()},
        }
        measured = {}
        if outcome.scores is not None:
            _, y, values["test_in_train"] = labels_of(outcome.split)
            scores = np.frombuffer(outcome.scores, "<f8")
            try:
                measured = {metric.name: _measure(metric, y, scores) for metric in metrics}
            except ValueError as error:
                values |= {"status": "failed", "message": str(error)}
        for name, column in columns.items():
            column.append((measured if name in config.metrics else values).get(name))
    return columns


def write_csv(columns: Columns, path: Path) -> None:
    """Write `results.csv`, in full precision and with no text that a spreadsheet would run."""
    shown = {name: values for name, values in columns.items() if name not in NOT_IN_CSV}
    if all(value is None for value in shown["peak_mb"]):
        del shown["peak_mb"]
    for name in ("dataset", "detector", "label", "message"):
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
