"""The cells of a stretch of a file, and a file as a sequence of such stretches."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddkit.tables.cells.arrow_types import parsable
from oddkit.tables.cells.chunks import Cells, are_empty, holds, joined, rearranged, take, whole
from oddkit.tables.options import Format


@dataclass(frozen=True)
class Grid:
    """A rectangle of cells.

    Attributes:
        columns: Text without nulls, or a typed file's own types.
        places: Each row's line or sheet row, from 1.
        fields: Each line's own number of fields, if they differ.
        set_apart: Which rows follow a blank one, once those are gone.
        stored: By column, which cells a workbook stores as numbers.
        skipped: The places of the rows that were left out, by reason.
        source: A typed file's own columns, of which `columns` and `vectors` are the flat form.
        vectors: Columns of equally long lists of numbers.
    """

    columns: list[Cells]
    places: np.ndarray
    fields: np.ndarray | None = None
    set_apart: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    stored: dict[int, np.ndarray] = field(default_factory=dict)
    skipped: dict[str, np.ndarray] = field(default_factory=dict)
    source: pa.Table | None = None
    vectors: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.places)

    def select(self, rows: slice | np.ndarray) -> "Grid":
        """Keep the rows of an untyped file that are in a slice, or at some positions."""
        return replace(
            self,
            columns=[cells[rows] for cells in self.columns]
            if isinstance(rows, slice)
            else rearranged(self.columns, rows),
            places=self.places[rows],
            fields=None if self.fields is None else self.fields[rows],
            set_apart=self.set_apart[rows] if len(self.set_apart) else self.set_apart,
            stored={column: marks[rows] for column, marks in self.stored.items()},
        )

    def without(self, rows: np.ndarray, reason: str = "") -> "Grid":
        """Leave out the rows at these positions. Only blank ones may go without a reason."""
        if not len(rows):
            return self
        places = np.union1d(self.skipped.get(reason, rows[:0]), self.places[rows])
        kept = self.select(np.delete(np.arange(len(self)), rows))
        return replace(kept, skipped=self.skipped | {reason: places}) if reason else kept

    def rows(self) -> list[list[str]]:
        """The trimmed text of each row. For a few rows only."""
        columns = ([cell.strip().lstrip("\ufeff") for cell in c.to_pylist()] for c in self.columns)
        return [list(row) for row in zip(*columns, strict=True)]

    def blank_rows(self) -> np.ndarray:
        """The positions of the rows with nothing but spaces."""
        rows = np.arange(len(self))
        for cells in self.columns:
            if len(rows):
                rows = rows[is_blank(cells if len(rows) == len(self) else take(cells, rows))]
        return rows

    def without_blanks(self) -> "Grid":
        """Leave out the blank rows."""
        rows, set_apart = self.blank_rows(), np.zeros(len(self) + 1, bool)
        set_apart[: len(self.set_apart)] = self.set_apart
        set_apart[rows + 1] = True
        return replace(self, set_apart=set_apart[:-1]).without(rows)

    def parsable(self, position: int) -> Cells:
        """A column for the parser, where no stored number can be taken for grouped thousands."""
        cells = self.columns[position]
        if (stored := self.stored.get(position)) is None:
            return parsable(cells)
        if (stored == ~is_blank(cells)).all() and not holds(cells, b"%"):
            return pc.if_else(stored, cells, None).cast(pa.float64())
        padded = pc.replace_substring_regex(cells, r"(\.\d{3})(%?)$", r"\10\2")
        return pc.if_else(stored, padded, cells)

    def usual_fields(self) -> int:
        """How many fields most rows have."""
        return len(self.columns) if self.fields is None else int(np.bincount(self.fields).argmax())

    def widened(self, width: int) -> "Grid":
        """Add blank columns, up to this many."""
        if width <= len(self.columns):
            return self
        blanks = pa.repeat(pa.scalar("", pa.large_string()), len(self))
        return replace(self, columns=self.columns + [blanks] * (width - len(self.columns)))


def is_blank(cells: Cells) -> np.ndarray:
    """Which cells have nothing but spaces."""
    if not holds(cells, b" \t\r\n\xa0\x80"):
        return are_empty(cells)
    return are_empty(cells) | np.asarray(whole(pc.utf8_is_space(cells)))


def stacked(grids: Sequence[Grid]) -> Grid:
    """The `columns` and `places` of several grids of one form, end to end."""
    first, places = grids[0], np.concatenate([grid.places for grid in grids])
    columns = [joined(parts) for parts in zip(*(grid.columns for grid in grids), strict=True)]
    return Grid(columns, places, source=first.source, vectors=first.vectors)


Piece = Callable[[], Grid]


@dataclass
class Part:
    """One file of a table, or a table in memory, with its layout found.

    Attributes:
        names: The names of its grids' columns.
        pieces: Goes through it from the start. Each piece gives some records, in any thread,
            and comes with the share of the file that is then read.
        sample: Records from all over it.
        rows: About how many records it has.
        size: Its bytes, unpacked.
        laid_out: Whether it is written for people, and so may have rows of totals.
        declared: The formats that the file itself gives.
        roles: The `Format.role` of columns whose kind is left open.
        percent_columns: Where a workbook shows fractions as percentages.
        unnamed: The positions of the columns that are mere margins if they have no cells.
    """

    names: list[str]
    pieces: Callable[[], Iterable[tuple[Piece, float]]]
    sample: Grid
    rows: int
    size: int
    place_word: str = "row"
    separator: str | None = None
    laid_out: bool = False
    declared: dict[str, Format] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    percent_columns: Sequence[str] = ()
    unnamed: Collection[int] = ()
    notes: list[str] = field(default_factory=list)

    @property
    def is_long(self) -> bool:
        """Whether it has more records than its sample."""
        return self.rows > len(self.sample)


def one_piece(grid: Grid) -> Callable[[], Iterable[tuple[Piece, float]]]:
    """The `pieces` of a part that is in memory."""
    return lambda: [(lambda: grid, 1.0)]
