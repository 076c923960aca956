"""A pool's cells, summed up as data sets × detectors tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from oddkit.errors import InputError, suggestion
from oddkit.reports import statistics
from oddkit.reports.escaping import without_folders
from oddkit.reports.pooling import Pool, pools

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
        lost: Where a cell failed or timed out.
        chosen: In a table of best settings, each one's `params`; None in a table of means.
    """

    metric: str
    values: np.ndarray
    spread: np.ndarray
    lost: np.ndarray
    chosen: np.ndarray | None = None

    @cached_property
    def contest(self) -> np.ndarray:
        """The values, with -inf for a loss, which ranks last, and NaN for what did not run.

        A detector or a data set without one finished cell did not run, whatever the cause.
        """
        finished = ~np.isnan(self.values)
        ran = finished.any(axis=0) & finished.any(axis=1, keepdims=True)
        return np.where(self.lost & ran, -np.inf, self.values)

    @cached_property
    def block(self) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the data sets and detectors that means, ranks and tests are over."""
        return statistics.complete_block(~np.isnan(self.contest))

    @cached_property
    def ranks(self) -> np.ndarray:
        """On each data set, the rank of each detector that ran there."""
        return statistics.ranks(self.contest)

    @cached_property
    def mean_ranks(self) -> np.ndarray:
        """Each detector's mean rank in the block; NaN outside it."""
        rows, columns = self.block
        ranks = statistics.ranks(np.where(columns, self.contest, np.nan)[rows])
        return pd.DataFrame(ranks).mean().to_numpy()

    @cached_property
    def means(self) -> np.ndarray:
        """Each detector's mean over those of the block's data sets on which it has a value."""
        return pd.DataFrame(self.values[self.block[0]]).mean().to_numpy()

    @cached_property
    def whole(self) -> np.ndarray:
        """For each detector, whether its mean lacks no cell that the others' have."""
        return np.isfinite(self.contest[self.block[0]]).all(axis=0)


class Comparison:
    """A pool's results, arranged for comparing its detectors.

    Attributes:
        labels: The detectors, from the best mean rank by the first metric to the worst. Every
            table and figure has this order.
        results: Every cell, with its `row`, `column` and `seconds`.
        cells: Those on the data sets as they are. A perturbed variant is no further data set.
    """

    def __init__(self, pool: Pool, control: str | None = None) -> None:
        self.pool, self.metrics, self.datasets = pool, pool.metrics, list(pool.datasets)
        self.has_grid = any(entry.swept for entry in pool.entries.values())
        self._arrange(list(pool.entries))
        first = self.mean(self.metrics[0])
        self._arrange([self.labels[c] for c in np.lexsort((-first.means, first.mean_ranks))])
        configured = (report["control"] for report in pool.configured("report"))
        control = control or without_folders(next(filter(None, configured), ""))
        self.control = self.labels.index(control) if control in self.labels else None

    def _arrange(self, labels: list[str]) -> None:
        results = self.pool.results
        self.labels, self.entries = labels, [self.pool.entries[label] for label in labels]
        self.results = results.assign(
            row=pd.Index(self.datasets).get_indexer(results["dataset"]),
            column=pd.Index(labels).get_indexer(results["label"]),
            # Never `shared_seconds`: that search was as large as the largest k of any detector.
            seconds=(results["fit_seconds"] + results["score_seconds"]),
        )
        self.cells = self.results[self.results["baseline"]]
        self._means: dict[str, Standings] = {}

    @property
    def lead(self) -> Standings:
        """The first metric's means."""
        return self.mean(self.metrics[0])

    def mean(self, metric: str) -> Standings:
        """The mean over seeds and over a grid's settings: no label is used to choose."""
        if metric not in self._means:
            self._means[metric] = Standings(metric, *self._figures(self._summarise(metric, PAIR)))
        return self._means[metric]

    def best(self, metric: str) -> Standings:
        """On each data set, the setting with the highest mean over seeds."""
        summary = self._summarise(metric, [*PAIR, "params"]).reset_index("params")
        summary["usable"] = ~summary["lost"] & summary["mean"].notna()
        ordered = summary.sort_values(["usable", "mean", "lost"], ascending=False, kind="stable")
        best = ordered[~ordered.index.duplicated()]
        return Standings(metric, *self._figures(best), chosen=self.table(best["params"], "{}"))

    def cost(self, measure: str) -> np.ndarray:
        """The mean over finished cells of a column such as `seconds` or `peak_mb`."""
        return self.table(self.cells[self.cells["status"] == "ok"].groupby(PAIR)[measure].mean())

    def typical(self, measure: str) -> np.ndarray:
        """Each detector's median cost over the data sets that ranks are over."""
        return pd.DataFrame(self.cost(measure)[self.lead.block[0]]).median().to_numpy()

    @cached_property
    def shares_search(self) -> np.ndarray:
        """For each detector, whether its times leave out a search that served others too."""
        return np.nansum(self.cost("shared_seconds"), axis=0) > 0

    @cached_property
    def setbacks(self) -> np.ndarray:
        """For each data set and detector, the status of a cell that did not finish, or ""."""
        unfinished = self.cells[self.cells["status"] != "ok"]
        worst_first = unfinished.sort_values("status", key=lambda status: status == "skipped")
        return self.table(worst_first.groupby(PAIR)["status"].first(), "")

    def table(self, by_pair: pd.Series, missing: object = np.nan) -> np.ndarray:
        """Lay out values that are indexed by (row, column) as a data sets × detectors array."""
        kind = object if isinstance(missing, str) else type(missing)
        laid_out = np.full((len(self.datasets), len(self.labels)), missing, dtype=kind)
        rows, columns = (by_pair.index.get_level_values(level) for level in PAIR)
        laid_out[rows, columns] = by_pair.to_numpy()
        return laid_out

    def _summarise(self, metric: str, keys: list[str]) -> pd.DataFrame:
        values = self.cells[metric].where(np.isfinite(self.cells[metric]))
        cells = self.cells[[*keys, "seed"]].assign(
            value=values, lost=values.isna() & (self.cells["status"] != "skipped")
        )
        by_seed = cells.groupby([*keys, "seed"], sort=False).agg({"value": "mean", "lost": "any"})
        grouped = by_seed.groupby(keys, sort=False)
        return grouped["value"].agg(["mean", "std"]).assign(lost=grouped["lost"].any())

    def _figures(self, summary: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lost = self.table(summary["lost"], False)
        return self.table(summary["mean"]), self.table(summary["std"]), lost


def comparisons(folders: Sequence[RunFolder], control: str | None = None) -> list[Comparison]:
    """A comparison for each protocol among the runs."""
    made = [Comparison(pool, control) for pool in pools(folders)]
    labels = list(dict.fromkeys(label for each in made for label in each.labels))
    if control is not None and control not in labels:
        hint = suggestion(control, labels) or f" The labels are {', '.join(labels)}."
        raise InputError(f"No detector has the label {control!r}.{hint}")
    return made
