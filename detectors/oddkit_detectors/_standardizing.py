"""Putting columns of any magnitude on one scale, and measuring rows against a covariance."""

import numpy as np

# Far enough out to rank any real value, and near enough that sums of squares stay finite.
_FARTHEST = 1e100
LEAST_VARIANCE = 1e-6
"""What a direction in which standardised rows never vary counts as."""


def standardized(X: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return X in spreads from each column's centre, given `mean_scales` or `median_scales`."""
    values = X / 2
    values -= scales[0]
    values /= scales[1]
    return values.clip(-_FARTHEST, _FARTHEST, out=values)


def mean_scales(X: np.ndarray) -> np.ndarray:
    """Return half of each column's mean and standard deviation: halves cannot overflow."""
    columns = np.multiply(X.T, 0.5, order="C")
    low = columns.min(axis=1)
    span = _usable(columns.max(axis=1) - low, low)
    columns -= low[:, None]
    columns /= span[:, None]
    mean = columns.mean(axis=1)
    columns -= mean[:, None]
    deviation = np.sqrt(np.einsum("ij,ij->i", columns, columns) / len(X))
    return np.array([low + mean * span, _usable(deviation * span, low)])


def median_scales(X: np.ndarray) -> np.ndarray:
    """Return half of each column's median, and of the median distance from it of other values."""
    columns = np.sort(np.multiply(X.T, 0.5, order="C"))
    median = columns[:, len(X) // 2]
    distances = np.sort(np.abs(columns - median[:, None]))
    middle = len(X) - 1 - np.count_nonzero(distances, axis=1) // 2
    return np.array([median, _usable(distances[np.arange(len(median)), middle], median)])


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    """Return each row's sum of squares."""
    return np.einsum("ij,ij->i", rows, rows)


def _usable(spread: np.ndarray, center: np.ndarray) -> np.ndarray:
    """A constant column has no spread, so its own size stands in, or else 1."""
    return np.where(spread > 0, spread, np.where(center, np.abs(center), 0.5))
