"""Parsed stretches of a table, and putting them together."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from oddkit.tables.cells.parsed import Parsed, marked_among
from oddkit.tables.names import column_names
from oddkit.tables.reading.table import taken


@dataclass
class Batch:
    """Some records, as written and as values, of the file with the number `file`."""

    parsed: dict[str, Parsed]
    cells: pa.Table
    places: np.ndarray
    source: pa.Table | None
    vectors: dict[str, np.ndarray]
    file: int

    def take(self, rows: np.ndarray) -> "Batch":
        """A copy of the rows at these positions."""
        return replace(
            self,
            parsed={
                name: Parsed(each.values.take(rows), marked_among(each.marked, rows))
                for name, each in self.parsed.items()
            },
            cells=taken(self.cells, rows),
            places=self.places[rows],
            source=None if self.source is None else taken(self.source, rows),
            vectors={name: matrix[rows] for name, matrix in self.vectors.items()},
        )


def with_cells_on_disk(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Move the written cells to a mapped temporary file.

    They are twice the size of a CSV file, and only a few of them are ever looked at.
    """
    held = []
    with tempfile.TemporaryFile() as file:
        for batch in batches:
            start = file.tell()
            with pa.ipc.new_stream(pa.PythonFile(file, "w"), batch.cells.schema) as writer:
                writer.write_table(batch.cells)
            held.append((replace(batch, cells=pa.table({})), slice(start, file.tell())))
        file.flush()
        if not held:
            return
        mapped = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    for batch, span in held:
        yield replace(batch, cells=pa.ipc.open_stream(mapped[span]).read_all())


def vector_columns(name: str, matrix: np.ndarray) -> pd.DataFrame:
    """A view of a matrix as the columns `name[0]`, `name[1]` and so on, or `column 1` onward."""
    names = column_names(name and f"{name}[{position}]" for position in range(matrix.shape[1]))
    return pd.DataFrame(matrix, columns=names, copy=False)
