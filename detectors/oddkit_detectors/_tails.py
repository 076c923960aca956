"""Counting the values on either side of a value, by column. Each column is a row of the arrays."""

from typing import NamedTuple

import numpy as np

Tails = tuple[np.ndarray, np.ndarray]
"""For each value, how many training values are at or below it, and how many at or above."""

_NO_SKEW = 1e-9
_WORTH_SORTING = 200
_ROWS_PROBED = 64


class Levels(NamedTuple):
    """Columns of a few values each, such as flags and counts, as tables of columns × levels.

    Attributes:
        ordered: The sorted columns.
        values: Each level's value. A level that no cell has repeats the one below.
        counts: How many cells have each level.
        places: For each cell, its level's flat position.
    """

    ordered: np.ndarray
    values: np.ndarray
    counts: np.ndarray
    places: np.ndarray

    @property
    def tails(self) -> Tails:
        """The tails of each level."""
        at_most = self.counts.cumsum(axis=1)
        return at_most, at_most[:, -1:] - at_most + self.counts


def seem_to_have_few_values(X: np.ndarray) -> np.ndarray:
    """Guess for each column of X (rows × columns), from a few rows."""
    probe = np.sort(X[:: 1 + len(X) // _ROWS_PROBED].T)
    return 2 * np.count_nonzero(probe[:, 1:] == probe[:, :-1], axis=1) >= probe.shape[1]


def levels_of(columns: np.ndarray) -> Levels | None:
    """Find each cell's level by arithmetic, unless the values are too unevenly spaced for that."""
    ordered = np.sort(columns)
    starts = np.flatnonzero(_opens_run(ordered))
    column, values = starts // columns.shape[1], ordered.take(starts)
    steps = np.where(np.diff(column, append=-1) == 0, np.diff(values, append=0), np.inf)
    # In halves of the least step, rounding cannot put two values on one level.
    scale = 2 / np.minimum.reduceat(steps, np.flatnonzero(np.diff(column, prepend=-1)))[:, None]
    highest = ((ordered[:, -1:] - ordered[:, :1]) * scale).max()
    if not highest < columns.shape[1] // 2:
        return None
    shape = len(columns), int(highest) + 1
    low, firsts = ordered[:, :1], np.arange(shape[0])[:, None] * shape[1]
    used = ((values - low[column, 0]) * scale[column, 0]).astype(np.intp) + firsts[column, 0]
    table, counts = np.full(shape, -np.inf), np.zeros(shape, np.intp)
    table.flat[used], counts.flat[used] = values, np.diff(starts, append=columns.size)
    offsets = columns - low
    offsets *= scale
    places = offsets.astype(np.intp)
    places += firsts
    return Levels(ordered, np.maximum.accumulate(table, axis=1), counts, places)


def tails_within(columns: np.ndarray) -> tuple[np.ndarray, Tails]:
    """Sort the columns, and count each value's tails in its own column."""
    columns = np.ascontiguousarray(columns)
    length = columns.shape[1]
    ordered, order = _sorted(columns)
    opens_run = _opens_run(ordered)
    if opens_run.all():
        below = _unsorted(np.arange(length), order)
        return ordered, (below + 1, length - below)
    run_starts = np.flatnonzero(opens_run)
    run_lengths = np.diff(run_starts, append=columns.size)
    run = _unsorted(np.arange(len(run_starts)).repeat(run_lengths).reshape(order.shape), order)
    below = run_starts % length
    return ordered, ((below + run_lengths).take(run), (length - below).take(run))


def tails_among(ordered: np.ndarray, columns: np.ndarray) -> Tails:
    """Count each value's tails among the sorted training values of its column."""
    columns = np.ascontiguousarray(columns)
    # Searching for values in order is kinder to the cache and to branch prediction.
    values, order = _sorted(columns) if columns.shape[1] > _WORTH_SORTING else (columns, None)
    below = np.array([known.searchsorted(new) for known, new in zip(ordered, values, strict=True)])
    length = ordered.shape[1]
    next_up = ordered.take(np.minimum(below, length - 1) + _row_starts(ordered))
    at_most = below.copy()
    for column in (next_up == values).any(axis=1).nonzero()[0]:
        at_most[column] = ordered[column].searchsorted(values[column], side="right")
    if order is None:
        return at_most, length - below
    return _unsorted(at_most, order), _unsorted(length - below, order)


def is_skewed_left(ordered: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Whether each sorted column's skewness is negative beyond rounding."""
    # From a middle value and in units of the range, neither an offset nor a scale costs digits.
    values = ordered / 2
    values -= values[:, [values.shape[1] // 2]]
    values /= values[:, -1:] - values[:, :1]
    rows = values.shape[1] if counts is None else counts[0].sum()
    values -= (values if counts is None else values * counts).sum(axis=1, keepdims=True) / rows
    squares = values * values if counts is None else values * values * counts
    third_moment = np.einsum("ij,ij->i", squares, values) / rows
    return third_moment <= -_NO_SKEW * (squares.sum(axis=1) / rows) ** 1.5


def _opens_run(ordered: np.ndarray) -> np.ndarray:
    opens = np.ones(ordered.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=opens[:, 1:])
    return opens


def _row_starts(array: np.ndarray) -> np.ndarray:
    return np.arange(0, array.size, array.shape[1])[:, None]


def _sorted(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted columns, and each value's flat position before."""
    # Sorting values that carry their position in their last bits is far faster than `argsort`.
    position_bits = (1 << (columns.shape[1] - 1).bit_length()) - 1
    order = columns.view(np.int64) & ~position_bits
    order |= np.arange(columns.shape[1])
    order.view(np.float64).sort(axis=1)
    order &= position_bits
    order += _row_starts(columns)
    ordered = columns.take(order)
    if (ordered[:, 1:] < ordered[:, :-1]).any():  # Some differ in those bits alone.
        mended = ordered.argsort(axis=1, kind="stable") + _row_starts(columns)
        return ordered.take(mended), order.take(mended)
    return ordered, order


def _unsorted(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    result = np.empty(order.size, dtype=values.dtype)
    result[order] = values
    return result.reshape(order.shape)
