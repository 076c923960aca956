"""Tables whose wrong cells are known: a dirty and a clean copy, or errors that are planted."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from oddkit.cell_metrics import ERRORS, WHOLE_ROW
from oddkit.data.files import Column, stem
from oddkit.data.labels import column_at
from oddkit.data.planting import Planter, changes
from oddkit.errors import InputError, TooFewRows
from oddkit.tables import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from oddkit.tables import Table


@dataclass(eq=False)
class WrongCells:
    """A table to check, as text.

    Attributes:
        name: What results and reports call it.
        X: The dirty table, or the one to plant errors in.
        options: How to read its cells.
        errors: In a dirty table, the cells that differ from the clean one's.
        plant: The kinds of errors to plant.
        numbers: The columns that are written as plain numbers.
        notes: What was assumed in reading it.
    """

    name: str
    X: pd.DataFrame
    options: ReadOptions
    errors: np.ndarray | None = None
    plant: tuple[str, ...] = ()
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def copy_for(self, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
        """The table that is checked under this seed, and its `ERRORS`."""
        if self.errors is not None:
            return self.X, self.errors
        generator = np.random.default_rng([seed, *self.X.shape])
        planter = Planter(self.X, self.numbers, self.options.decimal or ".", generator)
        table, errors, repeated = self.X.copy(), [], list[int]()
        texts: dict[str, dict[int, str]] = defaultdict(dict)
        for kind, change in changes(planter, self.plant):
            for (row, name), text in change.items():
                if name is None:
                    errors.append((len(table) + len(repeated), WHOLE_ROW, kind))
                    repeated.append(row)
                else:
                    errors.append((row, table.columns.get_loc(name), kind))
                    texts[name][row] = text
        for name, own in texts.items():  # Each assignment copies the column.
            table.loc[sorted(own), name] = [own[row] for row in sorted(own)]
        if not errors:
            raise TooFewRows(f"It has no column in which to plant {', '.join(self.plant)}.")
        rows = np.append(np.arange(len(table)), repeated).astype(int)
        table = table.iloc[rows].reset_index(drop=True)
        if repeated and not any(self.X[name].is_unique for name in self.X):
            table["planted_id"] = [
                f"P{100_001 + row}" for row in rows
            ]  # Or equal rows may be honest.
        return table, np.array(errors, ERRORS)

    def sha256(self) -> str:
        """Hash the cells, and what is wrong with them."""
        from pandas.util import hash_pandas_object

        digest = hashlib.sha256(ascii((list(self.X), self.options, self.plant)).encode())
        digest.update(hash_pandas_object(self.X, index=False).to_numpy().tobytes())
        digest.update(b"" if self.errors is None else self.errors.tobytes())
        return digest.hexdigest()


def load_wrong_cells(
    path: Path,
    options: ReadOptions,
    clean: Path | None = None,
    plant: Sequence[str] = (),
    drop: Sequence[Column] = (),
    max_rows: int | None = None,
) -> WrongCells:
    """Read a dirty table with its `clean` copy, or a table in which to `plant` errors."""
    from oddkit.tables import read_table

    table = read_table(path, replace(options, all_rows=True) if clean else options)
    text, marks = _as_text(table), {each.decimal for each in table.formats.values()}
    decimal = options.decimal or ("," if "," in marks and "." not in marks else None)
    dropped = [column_at(list(text), name) for name in drop]
    rows = np.sort(np.random.default_rng(0).permutation(len(text))[:max_rows])
    X = text.drop(columns=dropped).iloc[rows].reset_index(drop=True)
    in_memory = ReadOptions(
        decimal=decimal, date_order=options.date_order, missing=options.missing, all_rows=True
    )
    name = path.resolve().parent.name if clean and stem(path) == "dirty" else stem(path)
    data = WrongCells(name, X, in_memory, notes=tuple(table.remarks))
    if clean is None:
        parsed = {
            name: _numbers(X[name], decimal) for name in X if table.formats[name].kind == "number"
        }
        # The reader's value is NaN for a code such as -999, and differs for 1.234 as a thousand.
        numbers = {
            name: np.where(
                values == table.values[name].to_numpy(float, na_value=np.nan)[rows], values, np.nan
            )
            for name, values in parsed.items()
        }
        return replace(data, plant=tuple(dict.fromkeys(plant)), numbers=numbers)
    right = _as_text(read_table(clean, replace(options, all_rows=True)))
    if right.shape != text.shape:
        own, other = ("{:,} rows × {:,} columns".format(*each.shape) for each in (text, right))
        raise InputError(f"{path} has {own}, but {clean} has {other}. A pair must have one shape.")
    # Published pairs often name their columns differently, and then only their order tells.
    right = right[text.columns] if set(right) == set(text) else right.set_axis(text.columns, axis=1)
    differs = np.column_stack([_differ(X[name], right[name].iloc[rows], decimal) for name in X])
    if not differs.any():
        raise InputError(f"{path} and {clean} have the same cells, so there is nothing to find.")
    errors = np.zeros(differs.sum(), ERRORS)
    errors["row"], errors["column"] = np.nonzero(differs)
    return replace(data, errors=errors)


def _as_text(table: Table) -> pd.DataFrame:
    import pandas as pd

    rows = np.arange(len(table))
    columns = {name: pd.array(table.text(rows, name), "string[pyarrow]") for name in table.formats}
    return pd.DataFrame(columns).fillna("")


def _numbers(text: pd.Series, decimal: str | None) -> np.ndarray:
    import pandas as pd

    codes, distinct = text.factorize()
    numbers = pd.to_numeric(distinct.str.replace(decimal or ".", "."), errors="coerce")
    return numbers.to_numpy(float, na_value=np.nan)[codes]


def _differ(dirty: pd.Series, clean: pd.Series, decimal: str | None) -> np.ndarray:
    """Where the text differs, unless it is the same number, as 5 and 5.0 are."""
    differs = (dirty.array != clean.array).to_numpy(bool, copy=True)
    differs[differs] = _numbers(dirty[differs], decimal) != _numbers(clean[differs], decimal)
    return differs
