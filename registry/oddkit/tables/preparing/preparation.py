"""The fitted way from a table to the typed table or the matrix that a detector takes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from oddkit.errors import InputError, check_choice, suggestion
from oddkit.tables.names import find_column, match_columns
from oddkit.tables.options import KINDS, SCALES, Format
from oddkit.tables.preparing.column import SCALED, Column
from oddkit.tables.preparing.encoder import Encoder
from oddkit.tables.preparing.inputs import as_frame, plain_array, typed
from oddkit.tables.preparing.summary import summarise
from oddkit.tables.preparing.survey import fit_columns
from oddkit.tables.reading.table import Table
from oddkit.tables.typed import TypedTable
from oddkit.tables.words import counted, listed, quoted
from oddkit.threads import map_columns


def _format_of(kind: str) -> Format:
    return Format(kind if kind in SCALED else "text")


class Preparation:
    """Turns a table into what a detector takes, the same way for training rows and later ones.

    The first stage gives a `TypedTable`. IDs, free text and constant columns are left out, except
    from a plain numeric array. The second, an `Encoder`, makes a matrix of it: numbers are scaled,
    dates become numbers, rare and unseen categories lie far from the common ones, and missing
    cells are filled in from similar rows. Every method takes a `Table`, a data frame or an array.

    Args:
        scale: `standard`, `minmax`, `robust` or `none`.
        drop: Columns to leave out.
        keep: Columns to use although they look like IDs, free text or constants.
        kinds: Column name → `number`, `date`, `time`, `category`, `identifier` or `text`.
    """

    def __init__(
        self,
        scale: str = "standard",
        drop: Iterable[str] = (),
        keep: Iterable[str] = (),
        kinds: Mapping[str, str] | None = None,
    ) -> None:
        self.scale, self.kinds = scale, dict(kinds or {})
        self.drop, self.keep = ((n,) if isinstance(n, str) else tuple(n) for n in (drop, keep))
        check_choice(scale, SCALES, "scale")
        for name, kind in self.kinds.items():
            check_choice(kind, KINDS, f"The kind of {quoted(name)}")
        self._columns: list[Column] | None = None
        self._encoder: Encoder | None = None
        self._described: list[Column] | None = None
        self._by_name = True

    @property
    def columns(self) -> list[Column]:
        """What was learned about each input column."""
        if self._columns is None:
            raise InputError("The preparation is not fitted yet: call fit first.")
        if self._encoder is None:
            return self._columns
        if self._described is None:
            encoded = iter(self._encoder.describe(self._typed_columns))
            self._described = [next(encoded) if each.is_used else each for each in self._columns]
        return self._described

    @property
    def used(self) -> list[Column]:
        """The columns that the detector sees."""
        return [column for column in self.columns if column.is_used]

    @property
    def encoder(self) -> Encoder:
        """The second stage, from the typed table to the matrix."""
        if self._encoder is None:
            raise InputError("The preparation is not fitted to make a matrix: call fit first.")
        return self._encoder

    @property
    def formats(self) -> dict[str, Format]:
        """How to read a file for this preparation: pass it to `read_table`.

        Before fitting, these are the kinds that the options give.
        """
        if self._columns is None:
            told = self.kinds | dict.fromkeys(self.drop, "dropped")
            return {str(name): _format_of(kind) for name, kind in told.items()}
        return {c.name: c.format if c.is_used else Format("text") for c in self.columns}

    def summary(self) -> list[str]:
        """A few lines that say what was done with each column."""
        return summarise(self.columns)

    def _fit_frame(self, data: Any, is_plain: bool) -> pd.DataFrame:
        frame = as_frame(data)
        names = list(frame.columns)
        told = {find_column(name, names): kind for name, kind in self.kinds.items()}
        told |= {find_column(name, names): "dropped" for name in self.drop}
        keep = {find_column(name, names) for name in self.keep}
        if both := [quoted(name) for name in keep if told.get(name) == "dropped"]:
            raise InputError(f"{listed(both)} cannot be both kept and dropped.")
        if is_plain:
            told = dict.fromkeys(names, "number") | told
        wanted: dict[str, Format | None] = dict.fromkeys(names)
        wanted |= {n: Format("text") for n in names if frame[n].dtype.name == "category"}
        wanted |= {name: _format_of(kind) for name, kind in told.items()}
        frame, formats = typed(data, frame, wanted)
        self._columns = fit_columns(frame, formats, told, keep)
        if not self.used:
            raise InputError(
                f"No column is left to compare the rows by. {'. '.join(self.summary())}. "
                "Use one all the same with --keep NAME (`keep` in Python)."
            )
        return frame

    def fit_typed(self, data: Any) -> TypedTable:
        """Learn the first stage alone from the training rows, and return their typed table."""
        array = plain_array(data)
        shape = np.shape(data.frame if isinstance(data, Table) else data)
        if 0 in shape:
            raise InputError(f"The table has no {'columns' if shape[0] else 'rows'}.")
        self._columns = self._encoder = self._described = None
        self._by_name = isinstance(data, Table | pd.DataFrame)
        if array is None or self.drop or self.kinds:
            return self.typed_cells(self._fit_frame(data, array is not None))
        table = TypedTable.of_numbers(array, self.scale)
        self._columns = list(table.columns)
        return table

    def fit(self, data: Any) -> Self:
        """Learn from the training rows."""
        self._encoder = Encoder(self.scale).fit(self.fit_typed(data))
        return self

    def fit_transform(self, data: Any) -> np.ndarray:
        """Learn from the training rows, and return their matrix."""
        table = self.fit_typed(data)
        self._encoder = Encoder(self.scale)
        return self._encoder.fit_transform(table)

    def fit_input(self, data: Any, takes: str) -> Any:
        """Learn from the training rows, and return them as a detector that `takes` this wants."""
        return self.fit_typed(data) if takes == "table" else self.fit_transform(data)

    def input(self, data: Any, takes: str) -> Any:
        """Return any rows as a detector that `takes` this wants them."""
        return self.typed(data) if takes == "table" else self.transform(data)

    def cells(self, data: Any) -> pd.DataFrame:
        """The used columns of `data`, under their fitted names and read as their fitted kinds.

        Raises:
            InputError: If one of them is missing. Other columns may come and go.
        """
        frame, used = as_frame(data), self.used
        if self._by_name and isinstance(data, Table | pd.DataFrame):
            sources = match_columns([column.name for column in self.columns], frame.columns)
        elif frame.shape[1] == len(self.columns):
            sources = {c.name: name for c, name in zip(self.columns, frame.columns, strict=True)}
        else:
            raise InputError(
                f"Expected {counted(len(self.columns), 'column')}, as in training, "
                f"but got {frame.shape[1]}."
            )
        if absent := [column.name for column in used if column.name not in sources]:
            spare = set(frame.columns) - set(sources.values())
            raise InputError(
                f"The table lacks {counted(len(absent), 'column')} of the training table: "
                f"{listed([quoted(name) for name in absent], 20)}.{suggestion(absent[0], spare)}"
            )
        cells, _ = typed(data, frame, {sources[column.name]: column.format for column in used})
        return cells.set_axis([column.name for column in used], axis=1)

    def typed(self, data: Any) -> TypedTable:
        """Return the typed table of any rows."""
        array, columns = plain_array(data), self._typed_columns
        all_numbers = all(column.kind == "number" for column in self._columns or ())
        if array is not None and all_numbers and array.shape[1] == len(columns):
            return replace(TypedTable.of_numbers(array, self.scale), columns=columns)
        return self.typed_cells(self.cells(data))

    def typed_cells(self, cells: pd.DataFrame) -> TypedTable:
        """The same, for a caller who already has the result of `cells`."""
        columns, by_name = self._typed_columns, dict(cells.items())
        values = np.empty((len(cells), len(columns)), order="F")

        def fill(place: int) -> None:
            values[:, place] = columns[place].typed_values(by_name[columns[place].name])

        map_columns(fill, range(len(columns)), len(cells))
        return TypedTable(values, columns, self.scale)

    def transform(self, data: Any) -> np.ndarray:
        """Prepare any rows. Each result depends on its own row and the training rows only."""
        table = self.typed(data)
        return self.encoder.transform(table)

    @property
    def _typed_columns(self) -> tuple[Column, ...]:
        return tuple(column for column in self._columns or self.columns if column.is_used)

    def to_state(self) -> dict[str, Any]:
        """Everything learned, as JSON values and arrays."""
        return {
            "scale": self.scale,
            "by_name": self._by_name,
            "columns": [column.to_state() for column in self._columns or self.columns],
            "encoder": self._encoder and self._encoder.to_state(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Rebuild a fitted preparation from `to_state`'s result."""
        try:
            preparation = cls(state["scale"])
            preparation._by_name = bool(state["by_name"])
            preparation._columns = [Column.from_state(column) for column in state["columns"]]
            if state["encoder"] is not None:
                preparation._encoder = Encoder.from_state(state["encoder"])
            if not preparation.used:
                raise ValueError("it uses no column")
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"The stored preparation is damaged: {error}.") from None
        return preparation
