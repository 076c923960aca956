"""Wide neighbourhoods at a fixed cost a row, from a few landmarks. Tables are columns × rows."""

import functools

import numpy as np

from oddkit.neighbors import Index
from oddkit_detectors.auto.part import Part

_LANDMARKS = 256
_ORDINARY_SHARE = 0.9


def evenly(items: np.ndarray, most: int) -> np.ndarray:
    """Return up to `most` evenly spaced items, and at least two, so that each has a neighbour."""
    count = max(2, min(most, len(items)))
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * count)]


def staggered(rows: np.ndarray) -> np.ndarray:
    """Shift rows by half a step, to give other landmarks: two samples' luck partly cancels."""
    return np.roll(rows, len(rows) // (2 * _LANDMARKS))


def ordinary_rows(table: np.ndarray) -> np.ndarray:
    """Return the numbers of all rows but those that are farthest from a quarter of the table."""
    rows = np.arange(table.shape[1])
    reach = Landmarks(table, rows, "manhattan").reach(table)
    # The margin keeps rounding from splitting rows that tie.
    return rows[reach <= np.quantile(reach, _ORDINARY_SHARE, method="higher") * (1 + 1e-9)]


class Landmarks(Part):
    """An even sample of the given rows of a table."""

    def __init__(self, table: np.ndarray, rows: np.ndarray, metric: str) -> None:
        chosen = evenly(rows, _LANDMARKS)
        self.points, self.metric, self.count = table.T[chosen], metric, len(chosen)

    @functools.cached_property
    def _index(self) -> Index:
        return Index(self.points, self.metric)

    def remoteness(self, table: np.ndarray) -> np.ndarray:
        """Return each row's mean distance to the nearest tenth of the landmarks."""
        return self._nearest(table, max(1, self.count // 10)).mean(axis=1)

    def reach(self, table: np.ndarray) -> np.ndarray:
        """Return the radius around each row that holds a quarter of the landmarks."""
        return self._nearest(table, max(1, self.count // 4))[:, -1]

    def _nearest(self, table: np.ndarray, k: int) -> np.ndarray:
        """The distances to the k nearest landmarks, among which a row does not count itself."""
        distances, _ = self._index.nearest(k + 1, table.T)
        is_landmark = distances[:, 0] == 0
        distances[is_landmark, :-1] = distances[is_landmark, 1:]
        return distances[:, :-1]
