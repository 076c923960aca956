"""Where each value lies among its column's training values. Tables are columns × rows."""

import numpy as np

from oddkit_detectors._tails import Tails

# Ranks spread over this range have a standard deviation of 1, as the values do.
_RANK_RANGE = 12**0.5


def ranks(tails: Tails, rows: int) -> np.ndarray:
    """Return each value's rank among so many rows, with ties at their middle."""
    return (tails[0] - tails[1]) * (_RANK_RANGE / 2 / rows)


def gaps(values: np.ndarray, tails: Tails, ordered: np.ndarray, skipped: int) -> np.ndarray:
    """Return each value's distance from the nearest training value of its column.

    Args:
        values: What to measure.
        tails: Their counts among the training values.
        ordered: The sorted training values, between -∞ and +∞.
        skipped: 1 for training values, which must not find themselves; else 0.
    """
    flat, length = ordered.ravel(), ordered.shape[1]
    starts = np.arange(0, flat.size, length)[:, None]
    above = flat.take((starts + length - 1 + skipped) - tails[1])
    below = flat.take((starts - skipped) + tails[0])
    return np.minimum(above - values, values - below)
