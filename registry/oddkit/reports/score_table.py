"""A data sets × detectors table in words, shared by HTML, LaTeX, Markdown and the terminal."""

import json
import math
from dataclasses import dataclass
from functools import cache

from oddkit.reports.entries import setting_text
from oddkit.reports.standings import Comparison, Standings

METRIC_TITLES = {"roc_auc": "ROC AUC", "adjusted_roc_auc": "adjusted ROC AUC"}
INCOMPLETE = "†"


@dataclass(frozen=True)
class Cell:
    """One figure as shown. `standing` runs from 0 (ranked last) to 1 (ranked first)."""

    value: str
    spread: str = ""
    setting: str = ""
    leads: bool = False
    complete: bool = True
    standing: float = 0


@dataclass(frozen=True)
class ScoreTable:
    """Columns run from the best mean rank to the worst."""

    caption: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]
    totals: list[tuple[str, list[Cell]]]


def metric_title(metric: str) -> str:
    """A metric's name for a reader."""
    return METRIC_TITLES.get(metric, metric.replace("_", " "))


def number(value: float, complete: bool = True) -> str:
    """A metric to three decimals, marked if some of its cells are missing."""
    return "n/a" if math.isnan(value) else f"{value:.3f}" + ("" if complete else INCOMPLETE)


def score_table(comparison: Comparison, standings: Standings) -> ScoreTable:
    """Word one table of means or of best settings."""
    order, last = standings.order, len(comparison.entries)
    leads = standings.complete & (standings.ranks == standings.ranks.min(axis=1, keepdims=True))

    @cache
    def swept(column: int, params: str) -> str:
        grid = comparison.entries[column].grid
        return setting_text({name: v for name, v in json.loads(params).items() if name in grid})

    def cell(row: int, column: int) -> Cell:
        at = row, column
        if math.isnan(standings.values[at]):
            return Cell(comparison.setbacks[at] or "n/a", complete=False)
        return Cell(
            value=number(standings.values[at], standings.complete[at]),
            spread="" if math.isnan(standings.spread[at]) else number(standings.spread[at]),
            setting="" if standings.chosen is None else swept(column, standings.chosen[at]),
            leads=last > 1 and leads[at],
            complete=standings.complete[at],
            standing=(last - standings.ranks[at]) / max(last - 1, 1),
        )

    return ScoreTable(
        _caption(comparison, standings),
        [comparison.entries[column].label for column in order],
        [(name, [cell(row, c) for c in order]) for row, name in enumerate(comparison.datasets)],
        [
            ("Mean", [Cell(number(standings.means[c], standings.whole[c])) for c in order]),
            ("Mean rank", [Cell(f"{standings.mean_ranks[c]:.2f}") for c in order]),
        ],
    )


def _caption(comparison: Comparison, standings: Standings) -> str:
    title, seeds = metric_title(standings.metric), len(comparison.config["seeds"])
    spread = f", mean ± standard deviation over {seeds} seeds" if seeds > 1 else ""
    sentences = [f"{title[:1].upper()}{title[1:]}{spread}."]
    if standings.chosen is not None:
        sentences.append(
            "Each grid's best setting, chosen with the labels: an upper bound, which a user "
            "without labels cannot expect."
        )
    elif comparison.has_grid:
        sentences.append("A grid counts as the mean of its settings.")
    if (comparison.setbacks == "skipped").any():
        sentences.append("Skipped cells are left out.")
    if not standings.complete.all():
        sentences.append(
            f"{INCOMPLETE} marks a mean over only the cells that finished. "
            "A detector ranks last on a data set where a cell failed or none finished."
        )
    return " ".join(sentences)
