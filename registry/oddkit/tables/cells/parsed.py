"""What comes of reading one column."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Marked(NamedTuple):
    """Cells that were not read as they stand. `OddCells` has the kinds."""

    kind: str
    rows: np.ndarray
    unit: str = ""


@dataclass(frozen=True)
class Parsed:
    """A column's values: a NumPy array, or an Arrow array for text."""

    values: Any
    marked: list[Marked] = field(default_factory=list)


def unreadable(rows: np.ndarray) -> list[Marked]:
    """Mark the cells that say something, but not a value of the column's kind."""
    return [Marked("unreadable", rows)] if len(rows) else []


class AmbiguousCell(Exception):
    """A cell has two readings, and its column's format doesn't say which is meant."""

    def __init__(self, row: int) -> None:
        self.row = row


def marked_among(marked: Iterable[Marked], rows: np.ndarray) -> list[Marked]:
    """The marks of a selection of rows, by their new positions."""
    kept = (each._replace(rows=np.flatnonzero(np.isin(rows, each.rows))) for each in marked)
    return [each for each in kept if len(each.rows)]
