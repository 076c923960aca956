"""Getting typed columns from whatever the caller holds: a table, a data frame or an array."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from oddkit.errors import InputError
from oddkit.tables.cells.columns import as_arrow
from oddkit.tables.cells.frames import parse_columns
from oddkit.tables.names import column_names
from oddkit.tables.options import Format, ReadOptions
from oddkit.tables.reading.table import Table


def plain_array(data: Any) -> np.ndarray | None:
    """`data` as a two-dimensional array of numbers, or None if it has names or text."""
    if isinstance(data, Table | pd.DataFrame | pd.Series):
        return None
    array = np.asarray(data)
    if array.ndim != 2:
        raise InputError(f"Expected a table of rows and columns, not the shape {array.shape}.")
    return array if array.dtype.kind in "biuf" else None


def as_frame(data: Any) -> pd.DataFrame:
    """`data` as a frame whose columns have distinct names."""
    if isinstance(data, Table):
        return data.frame
    frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)
    named = isinstance(data, pd.DataFrame | pd.Series)
    return frame.set_axis(column_names(frame.columns if named else [""] * frame.shape[1]), axis=1)


def typed(
    data: Any, frame: pd.DataFrame, wanted: Mapping[str, Format | None]
) -> tuple[pd.DataFrame, dict[str, Format]]:
    """Read some columns of `as_frame(data)`, each as the given kind or else as the kind it shows.

    Cells that cannot be read become missing, with a warning.
    """
    table = data if isinstance(data, Table) else None
    values, formats, unread = {}, {}, {}
    for name, expected in wanted.items():
        if table and (expected is None or expected.kind == table.formats[name].kind):
            values[name], formats[name] = frame[name].array, table.formats[name]
        else:
            unread[name] = as_arrow((table.original if table else frame)[name])
    parsed, notes = parse_columns(
        unread,
        {name: expected for name, expected in wanted.items() if expected},
        ReadOptions(),
        table.separator if table else None,
        lambda r: f"{table.place_word} {table.places[r]}" if table else f"row {frame.index[r]}",
    )
    for note in notes:
        warnings.warn(note, stacklevel=4)
    for name, column in parsed.items():
        values[name], formats[name] = column.values, column.format
    result = pd.DataFrame({name: values[name] for name in wanted}, index=frame.index, copy=False)
    return result, {name: formats[name] for name in wanted}
