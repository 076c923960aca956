"""Figures of equal panels under one legend, laid out in inches: a layout engine draws twice."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from oddkit.pages import COLORS
from oddkit.reports.escaping import one_line

Style = dict[str, Any]

MOST_LINES = 24  # As many as there are styles. The best-ranked are drawn.
MOST_PANELS = 48
DASHES = ("solid", (0, (4, 1.5)), (0, (1, 1)))
MARKERS = "os^"
CHARACTER_INCHES = 0.075


def line_style(position: int) -> Style:
    """A look of its own for each of the first `MOST_LINES` lines."""
    lap, color = divmod(position, len(COLORS))
    return {"color": COLORS[color], "linestyle": DASHES[lap], "marker": MARKERS[lap]}


def shortened(text: str, most: int = 40) -> str:
    """A name that fits, with both of its ends."""
    text = one_line(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def panels(
    titles: Sequence[str], x_label: str, y_label: str, legend: Mapping[str, Style]
) -> tuple[Figure, list[Axes]]:
    """A figure with a panel for each title."""
    across = len(titles) if len(titles) <= 4 else 3 if len(titles) in (5, 6, 9) else 4
    across = 6 if len(titles) > 16 else across
    down = math.ceil(len(titles) / across)
    width, height = {1: (6.0, 3.2), 2: (4.2, 2.9), 3: (3.4, 2.6), 4: (2.7, 2.2), 6: (1.85, 1.7)}[
        across
    ]
    labels = [shortened(label) for label in legend]
    total_width = across * width + 0.4
    per_line = max(1, int(total_width / (0.6 + CHARACTER_INCHES * max(map(len, labels)))))
    total_height = down * height + 0.35 + 0.19 * math.ceil(len(labels) / per_line)
    figure = Figure(figsize=(total_width, total_height))
    axes = []
    for position, title in enumerate(titles):
        row, column = divmod(position, across)
        left, bottom = 0.7 + column * width, 0.5 + (down - 1 - row) * height
        box = left / total_width, bottom / total_height
        size = (width - 0.45) / total_width, (height - 0.55) / total_height
        axes.append(figure.add_axes((*box, *size)))
        axes[-1].set_title(shortened(title, int(width / CHARACTER_INCHES) - 2))
        # Left to itself, each axis measures its tick labels to place its own label.
        axes[-1].xaxis.set_label_coords(0, 0)
        axes[-1].yaxis.set_label_coords(0, 0)
    figure.text(0.5 + 0.25 / total_width, 0.08 / total_height, x_label, ha="center")
    middle = (0.2 + down * height / 2) / total_height
    figure.text(0.08 / total_width, middle, shortened(y_label), rotation=90, va="center")
    handles = [Line2D([], [], markersize=4, **style) for style in legend.values()]
    figure.legend(handles, labels, loc="upper center", ncols=per_line, borderaxespad=0.2)
    return figure, axes
