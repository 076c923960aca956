"""A run's cells, summed up as data sets × detectors tables."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from oddkit.reports import statistics
from oddkit.reports.entries import entries, setting_key

if TYPE_CHECKING:
    from oddkit.experiments import RunFolder

PAIR = ["row", "column"]  # A data set's and an entry's position.


@dataclass(frozen=True, eq=False)
class Standings:
    """One metric for each data set (row) and detector (column).

    Attributes:
        metric: The metric's name.
        values: The mean over the cells that finished; NaN if none did.
        spread: The standard deviation over seeds; NaN with one seed.
        complete: False where a cell failed or timed out, or all were skipped. Those rank last.
        chosen: In a table of best settings, each one's `params`; None in a table of means.
    """

    metric: str
    values: np.ndarray
    spread: np.ndarray
    complete: np.ndarray
    chosen: np.ndarray | None = None

    @cached_property
    def contest(self) -> np.ndarray:
        return np.where(self.complete, self.values, -np.inf)

    @cached_property
    def ranks(self) -> np.ndarray:
        return statistics.ranks(self.contest)

    @cached_property
    def mean_ranks(self) -> np.ndarray:
        return self.ranks.mean(axis=0)

    @cached_property
    def means(self) -> np.ndarray:
        """Each detector's mean over the data sets on which it has a value."""
        return pd.DataFrame(self.values).mean().to_numpy()

    @cached_property
    def whole(self) -> list[bool]:
        """For each detector, whether it is complete on every data set."""
        return [bool(column.all()) for column in self.complete.T]

    @cached_property
    def order(self) -> np.ndarray:
        """The columns, best first."""
        return np.lexsort((-self.means, self.mean_ranks))


class Comparison:
    """A run folder's results, arranged for comparing the config's detectors."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.config = folder.manifest["config"]
        self.metrics: list[str] = self.config["metrics"]
        self.entries = entries(self.config["detectors"])
        self.has_grid = any(len(entry.settings()) > 1 for entry in self.entries)
        results = folder.results.drop_duplicates(["dataset", "detector", "params", "seed"])
        rows, names = pd.factorize(results["dataset"])
        self.datasets: list[str] = list(names)
        self.results = results.assign(
            row=rows,
            params=results["params"].map(
                {text: setting_key(json.loads(text)) for text in results["params"].unique()}
            ),
            seconds=results[["fit_seconds", "score_seconds", "shared_seconds"]].sum(axis=1),
        )
        members = pd.DataFrame(
            (column, entry.detector, setting_key(setting))
            for column, entry in enumerate(self.entries)
            for setting in entry.settings()
        ).set_axis(["column", "detector", "params"], axis=1)
        # A cell appears once for each entry that asks for it.
        self.cells = self.results.merge(members.drop_duplicates(), on=["detector", "params"])

    @cached_property
    def lead(self) -> Standings:
        """The first metric's means, which set the order of everything in the report."""
        return self.mean(self.metrics[0])

    def mean(self, metric: str) -> Standings:
        """The mean over seeds and over a grid's settings: no label is used to choose."""
        summary = self._summarise(metric, PAIR)
        return Standings(metric, *self._figures(summary))

    def best(self, metric: str) -> Standings:
        """On each data set, the setting with the highest mean over seeds."""
        summary = self._summarise(metric, [*PAIR, "params"]).reset_index("params")
        ordered = summary.sort_values(["complete", "mean"], ascending=False, kind="stable")
        best = ordered[~ordered.index.duplicated()]
        return Standings(metric, *self._figures(best), chosen=self.table(best["params"], "{}"))

    def table(self, by_pair: pd.Series, missing: object = np.nan) -> np.ndarray:
        """Lay out values that are indexed by (row, column) as a data sets × detectors array."""
        kind = object if isinstance(missing, str) else type(missing)
        laid_out = np.full((len(self.datasets), len(self.entries)), missing, dtype=kind)
        rows, columns = (by_pair.index.get_level_values(level) for level in PAIR)
        laid_out[rows, columns] = by_pair.to_numpy()
        return laid_out

    @cached_property
    def seconds(self) -> np.ndarray:
        """The mean time of a finished cell, a shared neighbour search counted in full."""
        finished = self.cells[self.cells["status"] == "ok"]
        return self.table(finished.groupby(PAIR)["seconds"].mean())

    @cached_property
    def setbacks(self) -> np.ndarray:
        """For each data set and detector, the status of a cell that did not finish, or ""."""
        unfinished = self.cells[self.cells["status"] != "ok"]
        worst_first = unfinished.sort_values("status", key=lambda status: status == "skipped")
        return self.table(worst_first.groupby(PAIR)["status"].first(), "")

    def _summarise(self, metric: str, keys: list[str]) -> pd.DataFrame:
        values = self.cells[metric].where(np.isfinite(self.cells[metric]))
        cells = self.cells[[*keys, "seed"]].assign(
            value=values, lost=values.isna() & (self.cells["status"] != "skipped")
        )
        by_seed = cells.groupby([*keys, "seed"], sort=False).agg({"value": "mean", "lost": "any"})
        grouped = by_seed.groupby(keys, sort=False)
        summary = grouped["value"].agg(["mean", "std"])
        return summary.assign(complete=~grouped["lost"].any() & summary["mean"].notna())

    def _figures(self, summary: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        complete = self.table(summary["complete"], False)
        return self.table(summary["mean"]), self.table(summary["std"]), complete
