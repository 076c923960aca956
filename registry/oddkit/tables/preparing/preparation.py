"""The fitted way from a table to a matrix that any detector takes."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from oddkit.errors import InputError, suggestion
from oddkit.tables.names import column_names, find_column, match_columns
from oddkit.tables.options import KINDS, SCALES, Format
from oddkit.tables.preparing.column import Column
from oddkit.tables.preparing.fitting import SCALED, fit_columns, scaled_column
from oddkit.tables.preparing.imputation import Imputer, choose_donors
from oddkit.tables.preparing.inputs import as_frame, plain_array, typed
from oddkit.tables.preparing.scaling import Scaling, fit_scaling
from oddkit.tables.preparing.summary import summarise
from oddkit.tables.reading.table import Table
from oddkit.tables.threads import map_columns
from oddkit.tables.words import counted, listed, quoted

STATE_VERSION = 1


def _check_choice(value: str, choices: tuple[str, ...], what: str) -> None:
    if value not in choices:
        raise InputError(
            f"{what} must be one of {', '.join(choices)}, not {quoted(value)}."
            f"{suggestion(value, choices)}"
        )


def _format_of(kind: str) -> Format:
    return Format(kind if kind in SCALED else "text")


class Preparation:
    """Turns a table into finite numbers, the same way for training rows and for later ones.

    Numbers are scaled, dates become numbers, rare and unseen categories lie far from the common
    ones, and missing cells are filled in from similar rows. IDs, free text and constant columns
    are left out, except from a plain numeric array. Every method takes a `Table`, a data frame or
    an array.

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
        _check_choice(scale, SCALES, "scale")
        for name, kind in self.kinds.items():
            _check_choice(kind, KINDS, f"The kind of {quoted(name)}")
        self._columns: list[Column] | None = None
        # Set for a plain array, which is scaled in one go and described only on request.
        self._scaling: Scaling | None = None
        self._by_name = True
        self._donors = np.empty((0, 0))
        self._imputer: Imputer | None = None

    @property
    def columns(self) -> list[Column]:
        """What was learned about each input column."""
        if self._columns is None:
            if self._scaling is None:
                raise InputError("The preparation is not fitted yet: call fit first.")
            self._columns = [
                scaled_column(name, Format("number"), self._scaling.of_column(p), self.scale, p)
                for p, name in enumerate(column_names([""] * len(self._scaling.unit)))
            ]
        return self._columns

    @property
    def used(self) -> list[Column]:
        """The columns that have a part in the prepared matrix."""
        return [column for column in self.columns if column.positions]

    @property
    def formats(self) -> dict[str, Format]:
        """How to read a file for this preparation: pass it to `read_table`.

        Before fitting, these are the kinds that the options give.
        """
        if self._columns is None and self._scaling is None:
            told = self.kinds | dict.fromkeys(self.drop, "dropped")
            return {str(name): _format_of(kind) for name, kind in told.items()}
        return {c.name: c.format if c.positions else Format("text") for c in self.columns}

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
        self._columns = fit_columns(frame, formats, told, keep, self.scale)
        if not self.used:
            raise InputError(
                f"No column is left to compare the rows by. {'. '.join(self.summary())}. "
                "Use one all the same with --keep NAME (`keep` in Python)."
            )
        return frame

    def _learn(self, data: Any) -> np.ndarray:
        array = plain_array(data)
        shape = np.shape(data.frame if isinstance(data, Table) else data)
        if 0 in shape:
            raise InputError(f"The table has no {'columns' if shape[0] else 'rows'}.")
        self._columns = self._scaling = self._imputer = None
        self._by_name = isinstance(data, Table | pd.DataFrame)
        if array is None or self.drop or self.kinds:
            X = self._encode(self._fit_frame(data, array is not None))
        else:
            self._scaling = fit_scaling(array, self.scale)
            X = self._scaling.apply(array)
        self._donors = choose_donors(X)
        return X

    def fit(self, data: Any) -> Self:
        """Learn from the training rows."""
        self._learn(data)
        return self

    def fit_transform(self, data: Any) -> np.ndarray:
        """Learn from the training rows, and prepare them."""
        return self._complete(self._learn(data))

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

    def transform(self, data: Any) -> np.ndarray:
        """Prepare any rows. Each result depends on its own row and the training rows only."""
        array = plain_array(data)
        if self._scaling and array is not None and array.shape[1] == len(self._scaling.unit):
            return self._complete(self._scaling.apply(array))
        return self.transform_cells(self.cells(data))

    def transform_cells(self, cells: pd.DataFrame) -> np.ndarray:
        """The same, for a caller who already has the result of `cells`."""
        return self._complete(self._encode(cells))

    def training_sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Up to about 4,000 prepared training rows, and which values were not filled in."""
        return self._complete(self._donors.copy()), ~np.isnan(self._donors)

    def _encode(self, cells: pd.DataFrame) -> np.ndarray:
        used, by_name = self.used, dict(cells.items())
        X = np.empty((len(cells), used[-1].positions.stop))

        def encode(column: Column) -> None:
            X[:, column.positions.start : column.positions.stop] = column.encode(
                by_name[column.name]
            )

        map_columns(encode, used, len(cells))
        return X

    def _complete(self, X: np.ndarray) -> np.ndarray:
        missing = np.isnan(X)
        if missing.any():
            if self._imputer is None:
                blocks = [(column.positions, column.kind == "category") for column in self.used]
                self._imputer = Imputer(self._donors, blocks)
            self._imputer.fill(X, np.unique(np.flatnonzero(missing) // X.shape[1]))
        return X

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Everything learned, as JSON values and arrays. The arrays hold some training rows."""
        state = {
            "version": STATE_VERSION,
            "scale": self.scale,
            "by_name": self._by_name,
            "columns": [column.to_state() for column in self.columns],
        }
        return state, {"donors": self._donors}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """Rebuild a fitted preparation from `to_state`'s result."""
        if state.get("version") != STATE_VERSION:
            raise InputError("The stored preparation is damaged, or needs a newer oddkit.")
        try:
            preparation = cls(state["scale"])
            preparation._by_name = bool(state["by_name"])
            preparation._columns = [Column.from_state(column) for column in state["columns"]]
            preparation._donors = np.array(arrays["donors"], np.float64)
            bounds = [0, *(column.positions.stop for column in preparation.used)]
            starts = [column.positions.start for column in preparation.used]
            if starts != bounds[:-1] or preparation._donors.shape[1:] != (bounds[-1],):
                raise ValueError("its columns don't fit together")
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The stored preparation is damaged: {error}.") from None
        return preparation
