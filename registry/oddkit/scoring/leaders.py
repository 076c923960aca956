"""Keeping the rows of a streamed table that its findings will ask for, to save reading it again."""

import pickle
from dataclasses import replace
from itertools import pairwise

import numpy as np

from oddkit.findings import Batch
from oddkit.sorting import Spool
from oddkit.tables import Column

_MOST_ROWS = 2000
_MOST_CELLS = 400_000


class Leaders:
    """The highest-scoring rows so far, and the first of each kind of odd cell.

    They wait on disk: a few rows from each batch would leave the heap too full of holes to reuse.
    """

    def __init__(self) -> None:
        self._parts, self._ends = Spool(np.uint8), [0]
        self._columns: tuple[Column, ...] = ()
        self._worth = np.empty(0)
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
        known = np.append(self._worth, worth[worth > self._floor])
        if len(known) > 2 * most:
            self._floor = np.partition(known, -most - 1)[-most - 1]
        self._worth, self._columns = known[known > self._floor], batch.typed.columns
        if len(own := np.flatnonzero(worth > self._floor)):
            part = batch.take(own)
            bare = replace(part, typed=replace(part.typed, columns=()))  # They are the model's.
            self._parts.append(np.frombuffer(pickle.dumps((bare, worth[own])), np.uint8))
            self._ends.append(len(self._parts))

    def batches(self) -> list[Batch]:
        """The rows, in the table's order."""
        kept = []
        for start, end in pairwise(self._ends):
            bare, worth = pickle.loads(self._parts.read(start, end).data)
            if len(own := np.flatnonzero(worth > self._floor)):
                part = replace(bare, typed=replace(bare.typed, columns=self._columns))
                kept.append(part.take(own))
        return kept
