"""A table that has been read, or a batch of one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from oddkit.tables.cells.arrow_types import as_text
from oddkit.tables.cells.chunks import Cells, gathered
from oddkit.tables.cells.columns import TEXT
from oddkit.tables.cells.parsed import Marked, marked_among
from oddkit.tables.options import Format, ReadOptions
from oddkit.tables.words import counted, quoted


@dataclass(frozen=True, eq=False)
class OddCells:
    """Cells of one column that were not read as they stand.

    Attributes:
        kind: `unreadable`, or a `code` for no value such as -9999: both are NaN among the values.
            `converted` from another unit to the column's, or in another `unit` that cannot be
            converted, and read as the bare number.
        column: The column's name.
        rows: Their positions in the table.
        unit: Their unit or their code.
    """

    kind: str
    column: str
    rows: np.ndarray
    unit: str
    _cells: Cells = field(repr=False)

    @cached_property
    def written(self) -> list[str]:
        """Each cell as it was written."""
        return list(as_text(gathered(self._cells, self.rows)).to_pylist())


@dataclass(frozen=True, eq=False)
class Table:
    """The records of a file, or of a table in memory.

    Attributes:
        values: Numbers, dates, times and text. Text that repeats is categorical.
        cells: The same columns as they were written or stored, apart from those of `vectors`.
        places: Each row's line or sheet row, from 1, or its label in a data frame.
        place_word: "line", "row" or "index", whichever `places` counts.
        formats: How each column was written.
        separator: The field separator of a text file.
        remarks: What the reader skipped or assumed, as sentences.
        vectors: Each column of equally long lists as a matrix, in float32 if it was stored so.
            `values` has its columns as `name[0]`, `name[1]` and so on.
        files: Each row's file, if there are several.
        start: For a batch, the position of its first row in the whole table.
        progress: For a batch, the share of the table that ends with it.
    """

    values: pd.DataFrame
    cells: pa.Table
    places: np.ndarray | pd.Index
    place_word: str
    formats: dict[str, Format]
    separator: str | None = None
    remarks: Sequence[str] = ()
    vectors: dict[str, np.ndarray] = field(default_factory=dict)
    files: pd.Categorical | None = None
    start: int = 0
    progress: float = 1
    marked: Mapping[str, Sequence[Marked]] = field(default_factory=dict, repr=False)
    source: pa.Table | None = field(default=None, repr=False)
    # What the reader was told, so that a column can be read again as another kind.
    options: ReadOptions = field(default_factory=ReadOptions, repr=False)
    asked: Mapping[str, Format] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def is_typed(self) -> bool:
        """Whether `arrow` has the source's own types, and not text as it was written."""
        return self.source is not None or bool(self.vectors)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The values in pandas' plain types: text as strings, and true or false as booleans."""
        frame = self.values.copy(deep=False)
        for name in (name for name, each in self.formats.items() if each.kind == "text"):
            words = frame[name] = frame[name].astype(TEXT)
            if all(some.str.lower().isin(["true", "false"]).all() for some in (words[:20], words)):
                frame[name] = (words.str.lower() == "true").astype(bool)
        return frame

    @cached_property
    def original(self) -> pd.DataFrame:
        """The same rows and columns as they were written or stored."""
        columns = {name: self.values[name].array for name in self.values}
        for name, cells in zip(self.cells.column_names, self.cells.columns, strict=True):
            columns[name] = pd.array(
                cells,
                TEXT
                if self.source is None and cells.type == pa.large_string()
                else pd.ArrowDtype(cells.type),
            )
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def arrow(self) -> pa.Table:
        """The user's columns unchanged: nested ones too, and a text file's as strings."""
        if self.source is not None:
            return self.source
        own = set(self.cells.column_names)
        return pa.table(
            {n: self.cells[n] if n in own else self.values[n].to_numpy() for n in self.values}
        )

    @cached_property
    def odd_cells(self) -> list[OddCells]:
        """The cells that were not read as they stand."""
        return [
            OddCells(kind, name, rows, unit, self.cells[name])
            for name, marked in self.marked.items()
            for kind, rows, unit in marked
        ]

    @cached_property
    def notes(self) -> list[str]:
        """The `remarks`, and a sentence for each of the `odd_cells`."""
        return [*self.remarks, *map(self._note, self.odd_cells)]

    def _note(self, odd: OddCells) -> str:
        written = self.formats[odd.column]
        unit = f"{written.prefix}{written.suffix}".strip()
        what = {
            "unreadable": f"could not be read as a {written.kind}",
            "code": f"with the code {odd.unit} taken as missing",
            "converted": f"in {odd.unit} converted to {unit or 'fractions'}",
            "unit": f"in {odd.unit} not converted" + f" to {unit}" * bool(unit),
        }[odd.kind]
        example = f"{self.place(odd.rows[0])}: {quoted(self.text(odd.rows[:1], odd.column)[0])}"
        return f"Column {quoted(odd.column)}: {counted(len(odd.rows), 'cell')} {what} ({example})."

    def place(self, row: int) -> str:
        """Where a row is, such as "line 7" or "b.csv line 7"."""
        file = "" if self.files is None else f"{self.files[row]} "
        return f"{file}{self.place_word} {self.places[row]}"

    def text(self, rows: Sequence[int] | np.ndarray, column: str) -> list[str]:
        """Some cells of a column as they were written."""
        rows = np.asarray(rows, np.intp)
        if self.cells.schema.get_field_index(column) < 0:
            return [
                "" if np.isnan(each) else str(each) for each in self.values[column].to_numpy()[rows]
            ]
        cells = gathered(self.cells[column], rows)
        if pa.types.is_temporal(cells.type) or pa.types.is_boolean(cells.type):
            with suppress(OverflowError, ValueError):  # Past the years that Python has
                return ["" if each is None else _plainly(each) for each in cells.to_pylist()]
        return list(as_text(cells).to_pylist())

    def take(self, rows: Sequence[int] | np.ndarray) -> "Table":
        """A copy of the rows at these positions."""
        rows = np.asarray(rows, np.intp)
        return replace(
            self,
            values=self.values.take(rows).reset_index(drop=True),
            cells=taken(self.cells, rows),
            places=self.places[rows],
            vectors={name: matrix[rows] for name, matrix in self.vectors.items()},
            files=None if self.files is None else self.files[rows],
            marked={name: marked_among(marked, rows) for name, marked in self.marked.items()},
            source=None if self.source is None else taken(self.source, rows),
        )


def _plainly(value: object) -> str:
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def taken(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Some rows of an Arrow table, without joining its chunks first."""
    return pa.table([gathered(cells, rows) for cells in table.columns], table.schema)
