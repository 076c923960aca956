"""The cells of a file, before it is known which of them are the table."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from oddkit.tables.cells.chunks import Cells, rearranged, take, whole


@dataclass(frozen=True)
class Grid:
    """A rectangle of cells.

    Attributes:
        columns: Text without nulls, or Parquet's own types.
        places: Each row's line or sheet row, from 1.
        separator: The field separator of a text file.
        fields: Each line's own number of fields, if they differ.
        numbers: By column, the cells that a workbook stores as numbers; NaN for the others.
    """

    columns: list[Cells]
    places: np.ndarray
    separator: str | None = None
    fields: np.ndarray | None = None
    numbers: dict[int, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def place_word(self) -> str:
        """What `places` counts."""
        return "line" if self.separator else "row"

    def select(self, rows: slice | np.ndarray) -> "Grid":
        """Keep the rows in a slice, or at some positions."""
        return replace(
            self,
            columns=[cells[rows] for cells in self.columns]
            if isinstance(rows, slice)
            else rearranged(self.columns, rows),
            places=self.places[rows],
            fields=None if self.fields is None else self.fields[rows],
            numbers={column: values[rows] for column, values in self.numbers.items()},
        )

    def without(self, rows: np.ndarray) -> "Grid":
        """Leave out the rows at these positions."""
        return self.select(np.delete(np.arange(len(self)), rows)) if len(rows) else self

    def rows(self) -> list[list[str]]:
        """The trimmed text of each row. For a few rows only."""
        columns = (map(str.strip, cells.to_pylist()) for cells in self.columns)
        return [list(row) for row in zip(*columns, strict=True)]

    def blank_rows(self) -> np.ndarray:
        """The positions of the rows with nothing but spaces."""
        rows = np.arange(len(self))
        for cells in self.columns:
            if len(rows):
                rows = rows[is_blank(cells if len(rows) == len(self) else take(cells, rows))]
        return rows


def is_blank(cells: Cells) -> np.ndarray:
    """Which cells have nothing but spaces."""
    return np.asarray(whole(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells))))
