"""Stuck readings: one number in row after row, or in many rows and far from all others.

They are looked for apart from the scores, since a detector takes enough of them for a habit.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddkit.findings.rows import Batch

_SHORTEST = 8
_MOST = 5  # With more long runs than this, they are the column's habit.
_TIMES_LONGER = 4
_LARGEST_SHARE = 0.2
_CHANGING = 0.5
_FEWEST_IN_SPIKE = 5
_FEWEST_VALUES = 10
_FAR = 8  # In interquartile ranges from the median.


class Run(NamedTuple):
    """Rows that follow one another, and the place and value of the column that they agree in."""

    length: int
    start: int
    column: int
    value: float


def spikes(ordered: np.ndarray) -> Iterator[tuple[float, float, float]]:
    """Each far value of a sorted column that has far more rows than lie even halfway out to it.

    It comes with the ends of the middle 90% of the other rows.
    """
    if len(ordered := ordered[~np.isnan(ordered)]) < _FEWEST_IN_SPIKE / _LARGEST_SHARE:
        return
    low, middle, high = ordered[[len(ordered) // 4, len(ordered) // 2, -len(ordered) // 4]]
    with np.errstate(over="ignore"):
        distance = ordered - middle
    far, counts = np.unique(ordered[np.abs(distance) > _FAR * (high - low)], return_counts=True)
    is_many = (counts >= _FEWEST_IN_SPIKE) & (counts <= _LARGEST_SHARE * len(ordered))
    for value, count in zip(far[is_many], counts[is_many], strict=True) if high > low else ():
        beyond = np.count_nonzero(distance / (value - middle) > 0.5) - count
        others = ordered[ordered != value]
        if _TIMES_LONGER * beyond <= count and len(np.unique(others)) >= _FEWEST_VALUES:
            least, most = np.quantile(others, [0.05, 0.95], method="nearest").tolist()
            yield float(value), least, most


class Runs:
    """Each number column's longest runs, and how often it rises and falls."""

    def __init__(self) -> None:
        self._longest: dict[int, list[Run]] = {}
        self._open: dict[int, Run] = {}
        self._moves: dict[int, np.ndarray] = {}
        self._count = 0

    def add(self, batch: Batch) -> None:
        """Take note of the next rows."""
        self._count += len(batch.rows)
        vectors = batch.table.vectors  # A coordinate is no reading.
        for at, column in enumerate(batch.typed.columns):
            if column.kind == "number" and column.name.rpartition("[")[0] not in vectors:
                self._add(at, batch.typed.values[:, at], int(batch.rows[0]))

    @property
    def columns(self) -> list[int]:
        """The places of the columns that could be stuck."""
        return list(self._open)

    def stuck(self) -> Iterator[Run]:
        """The runs that are far longer than their column's others."""
        for at, last in self._open.items():
            runs = sorted([*self._longest[at], last], reverse=True)
            usual = runs[_MOST].length if len(runs) > _MOST else 1
            long = [run for run in runs if run.length >= max(_SHORTEST, _TIMES_LONGER * usual)]
            rows = sum(run.length for run in long)
            rises, falls = self._moves[at]
            # In a sorted column, ties are bound to lie together.
            is_lively = min(rises, falls) >= _CHANGING / 2 * (self._count - rows)
            if is_lively and rows <= _LARGEST_SHARE * self._count:
                yield from long

    def _add(self, at: int, values: np.ndarray, first: int) -> None:
        before = self._open.get(at, Run(0, first, at, np.nan))
        previous = np.append(before.value, values[:-1])
        moves = [np.count_nonzero(values > previous), np.count_nonzero(values < previous)]
        self._moves[at] = self._moves.get(at, 0) + np.array(moves)
        starts = np.append(before.start - first, np.flatnonzero(values != previous))
        lengths = np.diff(starts, append=len(values))

        def run(number: int) -> Run:
            value = values[starts[number]] if number else before.value
            return Run(int(lengths[number]), first + int(starts[number]), at, float(value))

        ended = np.flatnonzero(lengths[:-1] > 1)
        longest = ended[np.argsort(lengths[ended])[-_MOST - 1 :]]
        runs = sorted([*self._longest.get(at, ()), *map(run, longest)], reverse=True)
        self._longest[at], self._open[at] = runs[: _MOST + 1], run(len(starts) - 1)
