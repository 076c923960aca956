"""Keeping the rows of a streamed table that its findings will ask for, to save reading it again."""

import numpy as np

from oddkit.findings import Batch

_MOST_ROWS = 2000
_MOST_CELLS = 400_000


class Leaders:
    """The highest-scoring rows so far, and the first of each kind of odd cell."""

    def __init__(self) -> None:
        self._parts: list[tuple[Batch, np.ndarray]] = []
        self._floor = -np.inf
        self._met: set[tuple[str, ...]] = set()

    def add(self, batch: Batch, scores: np.ndarray) -> None:
        """Take what is worth keeping of the next rows."""
        most = min(_MOST_ROWS, _MOST_CELLS // batch.table.values.shape[1] + 1)
        worth = scores.copy()
        for odd in batch.table.odd_cells:
            if (
                len(self._met) < most
                and (kind := (odd.column, odd.kind, odd.unit)) not in self._met
            ):
                self._met.add(kind)
                worth[odd.rows[0]] = np.inf
        known = np.concatenate([worth[worth > self._floor], *(own for _, own in self._parts)])
        if len(known) > 2 * most:
            self._floor = np.partition(known, -most - 1)[-most - 1]
            self._parts = [kept for part in self._parts for kept in self._above_floor(*part)]
        self._parts += self._above_floor(batch, worth)

    @property
    def batches(self) -> list[Batch]:
        """The rows, in the table's order."""
        return [batch for batch, _ in self._parts]

    def _above_floor(self, batch: Batch, worth: np.ndarray) -> list[tuple[Batch, np.ndarray]]:
        own = np.flatnonzero(worth > self._floor)
        return [(batch.take(own), worth[own])] if len(own) else []
