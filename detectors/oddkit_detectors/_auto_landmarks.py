"""Wide neighbourhoods at a fixed cost a row, from a few landmarks. Tables are columns × rows."""

from collections.abc import Iterator

import numpy as np

from oddkit.neighbors import pairwise_distances, slices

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


class Landmarks:
    """An even sample of the given rows of a table."""

    def __init__(self, table: np.ndarray, rows: np.ndarray, metric: str) -> None:
        self.points = np.ascontiguousarray(table.T[evenly(rows, _LANDMARKS)])
        self.metric = metric

    def remoteness(self, table: np.ndarray) -> np.ndarray:
        """Return each row's mean distance to the nearest tenth of the landmarks."""
        return np.concatenate([near.mean(axis=1) for near in self._nearest(table, 1 / 10)])

    def reach(self, table: np.ndarray) -> np.ndarray:
        """Return the radius around each row that holds a quarter of the landmarks."""
        return np.concatenate([near[:, -1] for near in self._nearest(table, 1 / 4)])

    def _nearest(self, table: np.ndarray, share: float) -> Iterator[np.ndarray]:
        """Yield, piece by piece, sorted distances to the nearest landmarks but the row itself."""
        count = max(1, int(share * len(self.points)))
        for piece in slices(table.shape[1], len(self.points)):
            # With so few landmarks and so many wanted, a vectorised sort beats a search.
            distances = pairwise_distances(table.T[piece], self.points, self.metric)
            distances.sort(axis=1)
            is_landmark = distances[:, :1] == 0
            yield np.where(is_landmark, distances[:, 1 : count + 1], distances[:, :count])
