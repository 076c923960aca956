"""The two pictures of a ranking: the distribution of the scores, and a map of the rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.utils.extmath import randomized_svd

from oddkit.pages import COLORS
from oddkit.scoring.ranking import Ranking

_ORDINARY, _TOP = COLORS[:2]
_SIZE = (5, 3.3)
_BINS = 60
_MOST_MAPPED = 5000
_MOST_MAPPED_CELLS = 2_000_000
_MOST_NUMBERED = 20
_LABEL_ROOM = 0.045  # As a share of the map's width and height.
_FAR = 1e150  # Beyond this, the arithmetic of an axis overflows.


def distribution(ranking: Ranking, top: np.ndarray) -> Figure:
    """A histogram of all scores, with the top rows picked out and the cut-off, if any."""
    figure, axes = _canvas()
    scores = ranking.scores.clip(-_FAR, _FAR)
    low, middle, high, highest = np.quantile(scores, [0, 0.5, 0.99, 1])
    edges = np.linspace(low, highest, _BINS + 1)
    if highest - low <= 1e-9 * abs(low):
        edges = low + np.linspace(-0.5, 0.5, _BINS) * (abs(low) or 1)
    elif middle > 0 and low >= 0 and highest > 4 * high:  # A far row would squeeze all others.
        edges = np.geomspace(max(low, middle / 100), highest, _BINS + 1)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    for rows, color, label in ((slice(None), _ORDINARY, "all rows"), (top, _TOP, _named(top))):
        counts, _ = np.histogram(scores[rows].clip(edges[0], edges[-1]), edges)
        axes.stairs(counts, edges, fill=True, color=color, label=label)
    if ranking.flags and ranking.flags.is_outlier.any():
        cut = scores[ranking.flags.is_outlier].min()
        axes.axvline(cut, color="black", linestyle="--", linewidth=0.8, label="flagged from here")
    axes.set(xlabel="outlier score", ylabel="rows", yscale="log", ylim=(0.6, None))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def row_map(ranking: Ranking, top: np.ndarray) -> Figure:
    """A sample of the rows, and the top ones, on the first two principal components."""
    figure, axes = _canvas()
    count = min(len(ranking), _MOST_MAPPED, _MOST_MAPPED_CELLS // ranking.X.shape[1])
    sample = np.random.default_rng(0).choice(len(ranking), count, replace=False)
    crowd, marked = np.split(_projected(np.nan_to_num(ranking.X[np.r_[sample, top]])), [count])
    axes.scatter(
        crowd[:, 0], crowd[:, 1], s=7, color=_ORDINARY, alpha=0.3, linewidths=0, rasterized=True
    )
    axes.scatter(marked[:, 0], marked[:, 1], s=24, color=_TOP, edgecolors="white", linewidths=0.5)
    room = _LABEL_ROOM * np.ptp(np.vstack([crowd, marked]), axis=0)
    numbered = np.empty((0, 2))
    for rank, point in zip(ranking.ranks[top[:_MOST_NUMBERED]], marked, strict=False):
        if (np.abs(numbered - point) > room).any(axis=1).all():
            axes.annotate(str(rank), point, (3, 3), textcoords="offset points", weight="bold")
            numbered = np.vstack([numbered, point])
    axes.set(xlabel="first component", ylabel="second component", xticks=[], yticks=[])
    return figure


def _canvas() -> tuple[Figure, Axes]:
    figure = Figure(_SIZE, dpi=200, layout="constrained")
    return figure, figure.add_subplot()


def _named(top: np.ndarray) -> str:
    return f"top {len(top):,}"


def _projected(X: np.ndarray) -> np.ndarray:
    X = X.clip(-_FAR, _FAR)
    low, middle, high = np.quantile(X, [0.05, 0.5, 0.95], axis=0)
    width = np.where(high > low, high - low, np.ptp(X, axis=0).clip(min=1e-100))
    # Tails are drawn in, or one wild cell would shrink every other row to a dot.
    drawn_in = np.arcsinh((X - middle) / width).clip(-3, 3)
    drawn_in -= drawn_in.mean(axis=0)
    padded = np.pad(drawn_in, ((0, 1), (0, 1)))  # One row or one column still gets two axes.
    directions = randomized_svd(padded, 2, random_state=0)[2]
    return padded[:-1] @ directions.T
