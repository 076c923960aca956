"""The rows that a sentence points to, by which an expected range is checked before it is told."""

from collections.abc import Sequence

import numpy as np

from oddkit.tables import TypedTable
from oddkit.tables.expecting.folds import row_hashes

_FEWEST = 5


class Peers:
    """Finds the other training rows that have a row's values in some columns."""

    def __init__(self, training: TypedTable | None) -> None:
        self._training = training
        self._indexes: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]] = {}
        self._groups: dict[tuple, np.ndarray] = {}  # Many rows of a long table ask for each.

    def values(self, row: np.ndarray, given: Sequence[int], column: int) -> np.ndarray:
        """Their cells in a column, in ascending order; none if they are too few to go by."""
        if self._training is None:
            return np.empty(0)
        values, columns = self._training.values, tuple(given)
        if columns not in self._indexes:
            order = (hashes := row_hashes(values[:, columns].astype(float))).argsort()
            self._indexes[columns] = hashes[order], order
        hashes, order = self._indexes[columns]
        (own,) = row_hashes(row[None, columns].astype(float))
        start, stop = hashes.searchsorted(own), hashes.searchsorted(own, "right")
        if stop - start < _FEWEST:
            return np.empty(0)
        if (cells := self._groups.get((columns, start, column))) is None:
            cells = values[order[start:stop], column]
            cells = self._groups[columns, start, column] = np.sort(cells[~np.isnan(cells)])
        if (at := cells.searchsorted(row[column])) < len(cells) and cells[at] == row[column]:
            cells = np.concatenate([cells[:at], cells[at + 1 :]])
        return cells if len(cells) >= _FEWEST else cells[:0]


def holds(low: float, high: float, cells: np.ndarray) -> bool:
    """Whether a range holds most of these ascending cells, if there are any."""
    within = cells.searchsorted(high, "right") - cells.searchsorted(low)
    return bool(2 * within > len(cells) or not len(cells))
