"""The results for a terminal."""

import numpy as np
from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from oddkit.reports.score_table import number, score_table
from oddkit.reports.standings import Comparison
from oddkit.terminal import plain

# Past these, the table by data set is left to the report.
MOST_COLUMNS = 8
MOST_ROWS = 50


def terminal_tables(comparison: Comparison) -> Group:
    """The first metric by data set, if that fits, and then the ranking."""
    fits = len(comparison.entries) <= MOST_COLUMNS and len(comparison.datasets) <= MOST_ROWS
    if fits and len(comparison.datasets) > 1:
        return Group(_by_dataset(comparison), "", *_ranking(comparison))
    return Group(*_ranking(comparison))


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    if np.isnan(seconds):
        return "n/a"
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def _by_dataset(comparison: Comparison) -> Table:
    worded = score_table(comparison, comparison.lead)
    table = _table([comparison.lead.metric, *worded.columns])
    for name, cells in worded.rows:
        figures = (Text(cell.value, "bold" if cell.leads else "") for cell in cells)
        table.add_row(Text(plain(name)), *figures)
    return table


def _ranking(comparison: Comparison) -> list[Table | Text]:
    lead, cells = comparison.lead, comparison.cells
    shown = {lead.metric: lead} | {name: comparison.mean(name) for name in comparison.metrics[1:]}
    notes = []
    if comparison.has_grid:
        shown[f"best {lead.metric}"] = comparison.best(lead.metric)
        notes.append("A grid counts as the mean of its settings; best is chosen with the labels.")
    columns = {"mean rank": [f"{rank:.2f}" for rank in lead.mean_ranks]}
    for title, standings in shown.items():
        columns[title] = list(map(number, standings.means, standings.whole))
    times = cells["seconds"].where(cells["status"] == "ok").groupby(cells["column"]).mean()
    columns["time a cell"] = list(map(duration, times.reindex(range(len(comparison.entries)))))
    for status in ("failed", "timeout", "skipped"):
        counts = np.bincount(cells["column"], cells["status"] == status, len(comparison.entries))
        if counts.any():
            columns[status] = [f"{count:.0f}" for count in counts]
    if not lead.complete.all():
        notes.append("† over only the cells that finished. A failed cell ranks last.")
    table = _table(["detector", *columns])
    for column in lead.order:
        label = Text(plain(comparison.entries[column].label))
        table.add_row(label, *(figures[column] for figures in columns.values()))
    return [table, *(Text(note, "dim") for note in notes)]


def _table(titles: list[str]) -> Table:
    columns = (
        Column(Text(plain(title)), justify="right" if position else "left", overflow="fold")
        for position, title in enumerate(titles)
    )
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
