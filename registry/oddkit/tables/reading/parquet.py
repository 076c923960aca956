"""Parquet files."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oddkit.errors import InputError
from oddkit.tables.reading.grid import Grid
from oddkit.tables.reading.limits import MAX_PARQUET_RATIO, check_expansion, check_shape
from oddkit.tables.words import listed, quoted


def _text_size(column: pa.ChunkedArray) -> int:
    """The bytes that a column read as a dictionary takes once every row has its own text."""
    if not pa.types.is_dictionary(column.type):
        return 0
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
    return sum(pc.sum(each).as_py() or 0 for each in lengths)


def _read(content: bytes, notes: list[str]) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content))
    metadata, schema = file.metadata, file.schema_arrow
    flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
    if nested := [quoted(field.name) for field in schema if pa.types.is_nested(field.type)]:
        notes.append(f"Columns of lists or records were not read: {listed(nested)}.")
    check_shape(metadata.num_rows, len(flat))
    pages = sum(metadata.row_group(g).total_byte_size for g in range(metadata.num_row_groups))
    widths = sum(max(8, column.length) for column in file.schema)
    size = max(pages, metadata.num_rows * widths)
    check_expansion(len(content), size, MAX_PARQUET_RATIO)
    table = pq.ParquetFile(pa.BufferReader(content), read_dictionary=flat).read(flat)
    table.validate(full=True)
    check_expansion(len(content), size + sum(map(_text_size, table.columns)), MAX_PARQUET_RATIO)
    return table


def read_parquet(content: bytes, notes: list[str]) -> tuple[list[str], Grid]:
    """Get the column names and the cells."""
    try:
        table = _read(content, notes)
        columns = [
            (c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c).combine_chunks()
            for c in table.columns
        ]
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"the Parquet file is damaged: {quoted(error)}.") from None
    return table.column_names, Grid(columns, np.arange(1, table.num_rows + 1))
