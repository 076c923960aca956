"""Counting the values on either side of a value, for ECOD. Each column is a row of the arrays."""

import numpy as np

Tails = tuple[np.ndarray, np.ndarray]
"""For each value, how many training values are at or below it, and how many at or above."""

_NO_SKEW = 1e-9
_WORTH_SORTING = 200


def tails_within(columns: np.ndarray) -> tuple[np.ndarray, Tails]:
    """Sort the columns, and count each value's tails in its own column."""
    columns = np.ascontiguousarray(columns)
    length = columns.shape[1]
    ordered, order = _sorted(columns)
    opens_run = np.ones(columns.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=opens_run[:, 1:])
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


def is_skewed_left(ordered: np.ndarray) -> np.ndarray:
    """Whether each sorted column's skewness is negative beyond rounding."""
    # From the median and in units of the range, neither an offset nor a scale costs digits.
    values = ordered / 2
    values -= values[:, [values.shape[1] // 2]]
    values /= values[:, -1:] - values[:, :1]
    values -= values.mean(axis=1, keepdims=True)
    squares = values * values
    third_moment = np.einsum("ij,ij->i", squares, values) / values.shape[1]
    return third_moment <= -_NO_SKEW * squares.mean(axis=1) ** 1.5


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
