"""Parsed stretches of a table, and putting them together."""

import mmap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from oddkit.tables.cells.joining import GrowingColumn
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


class CellsOnDisk:
    """Written cells in a temporary file, mapped into memory once they are all there.

    They take more memory than their values, and only a few of them are ever looked at.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._spans = file, list[slice]()

    def append(self, cells: pa.Table) -> None:
        """Add some rows."""
        start = self._file.tell()
        with pa.ipc.new_stream(pa.PythonFile(self._file, "w"), cells.schema) as writer:
            writer.write_table(cells)
        self._spans.append(slice(start, self._file.tell()))

    def __iter__(self) -> Iterator[pa.Table]:
        self._file.flush()
        mapped = pa.py_buffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))
        return (pa.ipc.open_stream(mapped[span]).read_all() for span in self._spans)


def _backed_by(source: pa.Table, name: str, matrix: np.ndarray) -> pa.Table:
    """The table with its column of vectors in the matrix's memory, if that holds the same."""
    position = source.schema.get_field_index(name)
    if position < 0:
        return source
    field = source.field(position)
    storage = getattr(field.type, "storage_type", field.type)
    if storage.value_type != pa.from_numpy_dtype(matrix.dtype) or np.isnan(matrix.sum()):
        return source
    lists = pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1]).cast(
        storage
    )
    is_plain = storage == field.type
    return source.set_column(position, field, lists if is_plain else field.type.wrap_array(lists))


class GrowingMatrices:
    """Takes the vectors of batch after batch, up to so many `rows`, and holds each only once."""

    def __init__(self, rows: int) -> None:
        self._rows, self._length = rows, 0
        self._matrices: dict[str, np.ndarray] = {}

    def add(self, batch: Batch) -> Batch:
        """Return the batch without memory of its own for vectors."""
        start, source = self._length, batch.source
        self._length += len(batch.places)
        for name, piece in batch.vectors.items():
            if len(piece) == self._rows:
                self._matrices[name] = piece
            elif len(piece):
                if name not in self._matrices:
                    self._matrices[name] = np.empty((self._rows, piece.shape[1]), piece.dtype)
                (own := self._matrices[name][start : self._length])[:] = piece
                source = None if source is None else _backed_by(source, name, own)
        return replace(batch, source=source, vectors={})

    def finish(self) -> dict[str, np.ndarray]:
        """The matrices."""
        return {name: matrix[: self._length] for name, matrix in self._matrices.items()}


def join(
    batches: Iterable[Batch], rows: int, disk: IO[bytes] | None
) -> tuple[Batch, tuple[list[int], list[int]]]:
    """Put batches of about so many rows together, with their written cells on `disk` if given.

    Returns:
        One batch whose values are for a data frame, and the file and length of each that it had.
    """
    columns: dict[str, GrowingColumn] = defaultdict(lambda: GrowingColumn(rows))
    matrices, rest = GrowingMatrices(rows), []
    cells: CellsOnDisk | list[pa.Table] = CellsOnDisk(disk) if disk else []
    for batch in map(matrices.add, batches):
        for name, piece in batch.parsed.items():
            columns[name].add(piece)
        cells.append(batch.cells)
        source = batch.source
        is_flat = source is not None and source.schema.types == batch.cells.schema.types
        rest.append(
            replace(batch, parsed={}, cells=pa.table({}), source=None if is_flat else source)
        )
    written = pa.concat_tables(cells)
    if source is not None:  # A flat one is the cells under its own names.
        pieces = (batch.source for batch in rest)
        source = pa.table(written.columns, source.schema) if is_flat else pa.concat_tables(pieces)
    parsed = {name: columns.pop(name).finish() for name in list(columns)}
    places = np.concatenate([batch.places for batch in rest]) if len(rest) > 1 else rest[0].places
    files = [batch.file for batch in rest], [len(batch.places) for batch in rest]
    return Batch(parsed, written, places, source, matrices.finish(), rest[0].file), files


def vector_columns(name: str, matrix: np.ndarray) -> pd.DataFrame:
    """A view of a matrix as the columns `name[0]`, `name[1]` and so on, or `column 1` onward."""
    names = column_names(name and f"{name}[{position}]" for position in range(matrix.shape[1]))
    return pd.DataFrame(matrix, columns=names, copy=False)
