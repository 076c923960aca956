"""Rows that are picked during a pass over a streamed table, and wait on disk until its end."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from oddkit.sorting import Spool

if TYPE_CHECKING:
    from oddkit.findings.rows import Batch
    from oddkit.tables import Column


class Shelf:
    """In memory, a few rows from each batch would leave the heap too full of holes to reuse."""

    def __init__(self) -> None:
        self._bytes, self._ends = Spool(np.uint8), [0]
        self._columns: tuple[Column, ...] = ()

    def add(self, part: Batch, note: object = None) -> None:
        """Put some rows away, with anything that is to be known of them."""
        self._columns = part.typed.columns  # The model's: large, and the same for all.
        bare = replace(part, typed=replace(part.typed, columns=()))
        self._bytes.append(np.frombuffer(pickle.dumps((bare, note)), np.uint8))
        self._ends.append(len(self._bytes))

    def __iter__(self) -> Iterator[tuple[Batch, Any]]:
        for start, end in pairwise(self._ends):
            bare, note = pickle.loads(self._bytes.read(start, end).data)
            yield replace(bare, typed=replace(bare.typed, columns=self._columns)), note
