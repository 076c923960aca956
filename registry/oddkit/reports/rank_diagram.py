"""The critical-difference diagram."""

import math
from collections.abc import Sequence

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from oddkit.pages import COLORS
from oddkit.reports.canvas import CHARACTER_INCHES, shortened

AXIS_INCHES = 5.0
ROW_INCHES = 0.21
BAR_INCHES = 0.09


def rank_diagram(
    labels: Sequence[str], mean_ranks: Sequence[float], groups: Sequence[tuple[int, int]]
) -> Figure:
    """Detectors, best first, on a line of mean ranks; a bar joins each of `groups`."""
    count = len(labels)
    names = [
        f"{shortened(name)} ({rank:.2f})" for name, rank in zip(labels, mean_ranks, strict=True)
    ]
    margin = 0.35 + CHARACTER_INCHES * max(map(len, names))
    on_the_left = math.ceil(count / 2)
    first_row = 0.25 + BAR_INCHES * len(groups)
    depth = first_row + ROW_INCHES * on_the_left

    # The axes' units are inches, with the line of ranks from (0, 0) to the right and y downwards.
    figure = Figure(figsize=(AXIS_INCHES + 2 * margin, depth + 0.5))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-margin, AXIS_INCHES + margin), ylim=(depth, -0.5))
    axes.set_axis_off()

    def x(rank: float) -> float:
        return AXIS_INCHES * (rank - 1) / (count - 1)

    lines = [[(0.0, 0.0), (AXIS_INCHES, 0.0)]]
    axes.text(AXIS_INCHES / 2, -0.33, "mean rank (1 is best)", ha="center", color="#5b6573")
    for tick in range(1, count + 1, math.ceil(count / 20)):
        lines.append([(x(tick), 0), (x(tick), -0.06)])
        axes.text(x(tick), -0.11, str(tick), ha="center")
    for position, (name, rank) in enumerate(zip(names, mean_ranks, strict=True)):
        left = position < on_the_left
        y = first_row + ROW_INCHES * (position if left else count - 1 - position)
        end, gap = (-0.15, -0.05) if left else (AXIS_INCHES + 0.15, 0.05)
        lines.append([(x(rank), 0), (x(rank), y), (end, y)])
        axes.text(end + gap, y, name, ha="right" if left else "left", va="center", size=9)
    bars = [
        [(x(mean_ranks[first]) - 0.04, y), (x(mean_ranks[last]) + 0.04, y)]
        for level, (first, last) in enumerate(groups)
        for y in [0.12 + BAR_INCHES * level]
    ]
    axes.add_collection(LineCollection(lines, colors="#39424e", linewidths=0.7), autolim=False)
    axes.add_collection(LineCollection(bars, colors=COLORS[0], linewidths=3), autolim=False)
    return figure
