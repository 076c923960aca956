"""Quality against k, ROC and precision-recall curves, and time against quality."""

import json
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from oddkit.errors import InputError
from oddkit.metrics import curve_points
from oddkit.reports.canvas import MOST_LINES, MOST_PANELS, Style, line_style, panels
from oddkit.reports.entries import setting_text
from oddkit.reports.ranking import duration
from oddkit.reports.score_table import metric_title
from oddkit.reports.standings import PAIR, Comparison

CHANCE = {"color": "#dfe3e9", "linestyle": "solid"}
CURVE_RESOLUTION = 150  # Points nearer than this share of a panel are merged.


def quality_by_k(comparison: Comparison) -> Figure | None:
    """A line for each detector that ran at several k, with its other parameters held."""
    metric, cells = comparison.lead.metric, comparison.results
    settings = {text: json.loads(text) for text in cells["params"].unique()}
    ks = {text: params.pop("n_neighbors", None) for text, params in settings.items()}
    rest = {
        text: f" ({setting_text(params)})" if params else "" for text, params in settings.items()
    }
    points = pd.DataFrame(
        {
            "row": cells["row"],
            "line": cells["detector"] + cells["params"].map(rest),
            "k": pd.to_numeric(cells["params"].map(ks), errors="coerce"),
            "value": cells[metric],
        }
    ).dropna()
    swept = points.groupby("line", sort=False)["k"].nunique() > 1
    if not swept.any():
        return None
    taken = {comparison.entries[c].label: style for c, style in _styles(comparison).items()}
    lines = list(swept.index[swept][:MOST_LINES])
    same_as_entries = all(line in taken for line in lines)
    legend = {
        line: taken[line] if same_as_entries else line_style(n) for n, line in enumerate(lines)
    }
    points = points[points["line"].isin(lines) & (points["row"] < MOST_PANELS)]
    titles = comparison.datasets[:MOST_PANELS]
    figure, axes = panels(titles, "k (n_neighbors)", metric_title(metric), legend)
    means = points.groupby(["row", "line", "k"])["value"].mean().reset_index("k")
    for (row, line), series in means.groupby(["row", "line"]):
        size = 3 if len(series) <= 30 else 0
        axes[row].plot(series["k"].array, series["value"].array, markersize=size, **legend[line])
    for panel in axes:
        panel.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 2.5, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.ticklabel_format(useOffset=False)
    return figure


def curves(comparison: Comparison) -> tuple[Figure, Figure] | None:
    """ROC and precision-recall curves of each detector's median cell on each data set."""
    styles = {column: style | {"marker": ""} for column, style in _styles(comparison).items()}
    cells = comparison.cells
    cells = cells[(cells["status"] == "ok") & cells["column"].isin(styles)]
    cells = cells[cells["row"] < MOST_PANELS].sort_values(comparison.lead.metric, kind="stable")
    grouped = cells.groupby(PAIR)
    drawn = defaultdict(list)
    is_median = grouped.cumcount() == (grouped["seed"].transform("size") - 1) // 2
    for cell in cells[is_median].itertuples():
        try:
            false_alarms, recall, precision = curve_points(*comparison.folder.scores(cell))
        except InputError:  # One damaged cell should not cost the whole report.
            continue
        roc_line = _thinned(np.r_[0, false_alarms, 1], np.r_[0, recall, 1])
        drawn[cell.row].append((roc_line, _thinned(recall, precision), styles[cell.column]))
    if not drawn:
        return None
    titles = comparison.datasets[:MOST_PANELS]
    legend = {comparison.entries[column].label: style for column, style in styles.items()}
    roc, roc_axes = panels(titles, "false positive rate", "true positive rate", legend)
    pr, pr_axes = panels(titles, "recall", "precision", legend)
    ticks = ["0", "0.5", "1"] if len(titles) <= 9 else ["0", "1"]  # Ticks are slow to draw.
    for panel in roc_axes + pr_axes:
        panel.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        panel.set_xticks(list(map(float, ticks)), ticks)
        panel.set_yticks(list(map(float, ticks)), ticks)
    for row, lines in drawn.items():
        roc_lines, pr_lines, looks = zip(*lines, strict=True)
        _draw(roc_axes[row], [np.array([[0, 0], [1, 1]]), *roc_lines], [CHANCE, *looks])
        _draw(pr_axes[row], pr_lines, looks)
    return roc, pr


def time_and_quality(comparison: Comparison) -> Figure | None:
    """A point for each detector, over the data sets on which all those drawn have finished."""
    lead = comparison.lead
    styles = {c: s for c, s in _styles(comparison).items() if lead.complete[:, c].any()}
    common = lead.complete[:, list(styles)].all(axis=1)
    if not styles or not common.any():
        return None
    legend = {comparison.entries[c].label: style | {"linestyle": ""} for c, style in styles.items()}
    title = "" if common.all() else f"on the {common.sum()} data sets that all of these finished"
    x_label, y_label = "time a cell (geometric mean)", f"mean {metric_title(lead.metric)}"
    figure, (axes,) = panels([title], x_label, y_label, legend)
    seconds = np.exp(np.log(np.maximum(comparison.seconds[common], 1e-6)).mean(axis=0))
    for column, style in styles.items():
        axes.plot(seconds[column], lead.values[common, column].mean(), markersize=7, **style)
    low, high = seconds[list(styles)].min() / 2, seconds[list(styles)].max() * 2
    axes.set_xlim(low, high)
    axes.set_xscale("log")
    axes.margins(y=0.1)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: duration(value)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(color="#eef0f3")
    return figure


def _styles(comparison: Comparison) -> dict[int, Style]:
    return {column: line_style(n) for n, column in enumerate(comparison.lead.order[:MOST_LINES])}


def _draw(panel: Axes, lines: Sequence[np.ndarray], styles: Sequence[Style]) -> None:
    colors, dashes = ([style[key] for style in styles] for key in ("color", "linestyle"))
    panel.add_collection(LineCollection(lines, colors=colors, linestyles=dashes), autolim=False)


def _thinned(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    points = np.column_stack([x, y])
    moved = np.diff(np.round(points * CURVE_RESOLUTION), axis=0).any(axis=1)
    return points[np.r_[True, moved[:-1], True]]
