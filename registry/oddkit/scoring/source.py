"""The table to be scored, whether it came from a file or from memory."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from oddkit.errors import InputError
from oddkit.tables import Format, ReadOptions, read_table
from oddkit.tables.names import column_names


@dataclass(frozen=True)
class Source:
    """A table, as the preparation takes it and as the user knows it.

    Attributes:
        name: The file's name, or "the table".
        data: What the preparation is given.
        values: The cells as numbers, dates and text.
        written: The cells as they were written, under the names that the preparation uses.
        places: Each row's line or sheet row, or its label in a data frame.
        place_word: What `places` counts.
    """

    name: str
    data: Any
    values: pd.DataFrame
    written: pd.DataFrame
    places: np.ndarray | pd.Index
    place_word: str

    def text(self, rows: np.ndarray, column: str) -> list[str]:
        """Some cells of a column as the user wrote them."""
        cells = self.written[column].iloc[rows]
        return ["" if gap else str(cell) for cell, gap in zip(cells, cells.isna(), strict=True)]


def is_path(data: object) -> TypeGuard[str | os.PathLike[str]]:
    """Whether `data` names a file."""
    return isinstance(data, str | os.PathLike)


def open_source(data: Any, options: ReadOptions | None, formats: dict[str, Format]) -> Source:
    """Read a file, or wrap a data frame or an array."""
    if is_path(data):
        table = read_table(data, options, formats)
        name = Path(data).name
        return Source(name, table, table.frame, table.original, table.places, table.place_word)
    if hasattr(data, "to_pandas"):  # Polars and Arrow
        data = data.to_pandas()
    elif isinstance(data, dict | pd.Series):
        data = pd.DataFrame(data)
    if isinstance(data, pd.DataFrame):
        # Reasons are worked out later, by when the caller may have changed their frame.
        frame = data = data.copy()
        labels = frame.columns
    elif np.ndim(data) == 2:
        data = np.array(data) if isinstance(data, np.ndarray) else data
        frame = pd.DataFrame(data, copy=False)
        labels = [""] * frame.shape[1]
    else:
        raise InputError("Give a file's path, a data frame, or an array of rows and columns.")
    written = frame.set_axis(column_names(labels), axis=1)
    values = frame if frame.columns.nlevels == 1 else written
    return Source("the table", data, values, written, frame.index, "index")
