"""Tables that know their types: Parquet and Arrow files, NumPy arrays, data frames, streams."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oddkit.errors import InputError
from oddkit.tables.cells.arrow_types import as_text, from_pandas, without_periods, without_views
from oddkit.tables.cells.chunks import Cells, whole
from oddkit.tables.names import column_names
from oddkit.tables.reading import limits
from oddkit.tables.reading.grid import Grid, Part, Piece, one_piece, stacked
from oddkit.tables.words import listed, quoted

SAMPLE_PLACES = 8
SAMPLE_ROWS = 1000
Batches = Callable[[], Iterable[pa.Table]]


def flattened(table: pa.Table) -> pa.Table:
    """The table with a column `address.city` for each field of a record."""
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _lists(cells: Cells) -> pa.Array:
    cells = whole(cells)
    return cells.storage if isinstance(cells, pa.ExtensionArray) else cells


def _is_nested(kind: pa.DataType) -> bool:
    is_own = getattr(kind, "extension_name", "").startswith("pandas.")
    return not is_own and bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))


def _vector_length(cells: Cells) -> int:
    """The length that nearly all of a column's lists of numbers have, or 0."""
    lists = _lists(cells)
    inner = getattr(lists.type, "value_type", pa.null())
    if not (pa.types.is_floating(inner) or pa.types.is_integer(inner)) or lists.null_count == len(
        lists
    ):
        return 0
    usual = pc.mode(lengths := pc.list_value_length(lists))[0]
    return usual["mode"].as_py() if usual["count"].as_py() > 0.9 * pc.count(lengths).as_py() else 0


def _vectors(cells: Cells, length: int) -> np.ndarray:
    """Lists as the rows of a matrix. One of another length is a row of gaps."""
    lists = _lists(cells)
    fits = pc.equal(pc.list_value_length(lists), length).fill_null(False)
    complete = fits.true_count == len(lists)
    values = (lists if complete else lists.filter(fits)).flatten().to_numpy(zero_copy_only=False)
    narrow = pa.types.is_floating(lists.type.value_type) and values.itemsize <= 4
    values = values.astype(np.float32 if narrow else np.float64, copy=False).reshape(-1, length)
    if complete:
        return values
    matrix = np.full((len(lists), length), np.nan, values.dtype)
    matrix[np.asarray(fits)] = values
    return matrix


def typed_part(
    batches: Batches,
    samples: list[pa.Table],
    rows: int,
    size: int,
    constants: Mapping[str, str] = {},
) -> Part:
    """A part whose `batches` have one schema. `constants` are further columns of one value."""
    flat = flattened(samples[0])
    names = column_names([*flat.column_names, *constants])
    nested = [p for p, field in enumerate(flat.schema) if _is_nested(field.type)]
    lengths = {p: length for p in nested if (length := _vector_length(flat[p]))}
    scalars = [p for p in range(len(names)) if p not in nested]
    limits.check_shape(1, len(scalars) + sum(lengths.values()))
    if not (scalars or lengths):
        raise InputError("it has no columns of single values or of vectors.")

    def grid(table: pa.Table, start: int = 0) -> Grid:
        for name, value in constants.items():
            table = table.append_column(name, pa.repeat(value, len(table)))
        flat = flattened(table)
        columns = [without_periods(flat[p], flat.field(p)) for p in scalars]
        vectors = {names[p]: _vectors(flat[p], length) for p, length in lengths.items()}
        return Grid(
            columns, np.arange(start, start + len(table)) + 1, source=table, vectors=vectors
        )

    def pieces() -> Iterator[tuple[Piece, float]]:
        start = 0
        for table in batches():
            yield partial(grid, table, start), (start + len(table)) / rows
            start += len(table)

    part = Part([names[p] for p in scalars], pieces, stacked(list(map(grid, samples))), rows, size)
    if unread := [quoted(names[p]) for p in nested if p not in lengths]:
        part.notes.append(f"Columns of uneven lists were not read: {listed(unread)}.")
    described = samples[0].schema.pandas_metadata or {}
    roles = {field.name: "category" for field in flat.schema if pa.types.is_dictionary(field.type)}
    for column in described.get("columns", ()):  # Parquet itself forgets categories of numbers.
        roles |= (
            {column.get("field_name"): "category"}
            if column.get("pandas_type") == "categorical"
            else {}
        )
    roles |= {name: "index" for name in described.get("index_columns", ()) if isinstance(name, str)}
    part.roles = {
        name: roles[own]
        for name, own in zip(names, flat.column_names, strict=False)
        if own in roles
    }
    return part


def _in_batches(table: pa.Table) -> Iterator[pa.Table]:
    step = max(1, len(table) * 2 * limits.BLOCK_BYTES // max(table.get_total_buffer_size(), 1))
    return (table.slice(start, step) for start in range(0, len(table), step))


def _decoded_size(column: pa.ChunkedArray) -> int:
    """The bytes that a column read as a dictionary takes once every row has its own text."""
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return int(column.nbytes)
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
    return sum(pc.sum(each).as_py() or 0 for each in lengths)


def open_parquet(path: Path, constants: Mapping[str, str]) -> Part:
    """Open a Parquet file. `constants` are the columns that its folders' names give."""
    import pyarrow.parquet as pq

    def tables(rows: int, groups: list[int] | None = None, **options: Any) -> Iterator[pa.Table]:
        # Spark's 9999-12-31 overflows nanoseconds.
        options |= {"coerce_int96_timestamp_unit": "us", "buffer_size": 2**18, "pre_buffer": False}
        with path.open("rb") as opened, pq.ParquetFile(opened, **options) as file:
            for batch in file.iter_batches(rows, groups):
                batch.validate(full=True)
                yield without_views(pa.Table.from_batches([batch]))

    with path.open("rb") as opened:
        metadata = pq.read_metadata(opened)
    groups = [g for g in range(metadata.num_row_groups) if metadata.row_group(g).num_rows]
    if not (rows := metadata.num_rows) or not groups:
        raise InputError("it has no rows.")
    leaves = [metadata.schema.column(c) for c in range(metadata.num_columns)]
    limits.check_shape(1, len(leaves))
    pages = sum(metadata.row_group(group).total_byte_size for group in groups)
    size = max(pages, rows * sum(max(8, leaf.length) for leaf in leaves))
    limits.check_expansion(path.stat().st_size, size, limits.MAX_PARQUET_RATIO)
    if texts := [
        leaf.path
        for leaf in leaves
        if leaf.physical_type == "BYTE_ARRAY" and leaf.path == leaf.name
    ]:
        coded = next(tables(SAMPLE_ROWS, groups[:1], read_dictionary=texts))
        size = max(size, sum(map(_decoded_size, coded.columns)) * rows // len(coded))
        limits.check_expansion(path.stat().st_size, size, limits.MAX_PARQUET_RATIO)
    step = max(1, 2 * limits.BLOCK_BYTES * rows // size)
    spread = groups[:: math.ceil(len(groups) / SAMPLE_PLACES)]
    samples = [next(tables(min(step, 8 * SAMPLE_ROWS // len(spread)), [group])) for group in spread]
    return typed_part(partial(tables, step), samples, rows, size, constants)


def open_arrow(path: Path, streamed: bool) -> Part:
    """Open an Arrow file, which Feather files are, or a saved Arrow stream."""

    def tables() -> Iterator[pa.Table]:
        with path.open("rb") as opened:
            if streamed:
                batches = iter(pa.ipc.open_stream(opened))
            else:
                file = pa.ipc.open_file(opened)
                batches = map(file.get_batch, range(file.num_record_batches))
            held: list[pa.RecordBatch] = []
            size = unpacked = 0
            for batch in batches:
                batch.validate(full=True)
                held.append(batch)
                size += batch.nbytes
                if size >= limits.BLOCK_BYTES:
                    unpacked += size
                    limits.check_expansion(path.stat().st_size, unpacked, limits.MAX_PARQUET_RATIO)
                    yield from _in_batches(without_views(pa.Table.from_batches(held)))
                    held, size = [], 0
            if held:
                yield from _in_batches(without_views(pa.Table.from_batches(held)))

    rows = size = 0
    samples = []
    for number, table in enumerate(tables()):
        rows, size = rows + len(table), size + table.nbytes
        if number & (number - 1) == 0:  # The first, and ever fewer of the others
            samples.append(
                table.take(np.linspace(0, len(table) - 1, min(len(table), SAMPLE_ROWS), dtype=int))
            )
    if not samples:
        raise InputError("it has no rows.")
    return typed_part(tables, samples, rows, size)


def open_npy(path: Path) -> Part:
    """Open a NumPy file of rows and columns. Its columns are the vectors without a name."""
    try:
        mapped = np.load(path, mmap_mode="r")  # This refuses a false header, and any pickle.
        shape, dtype = mapped.shape, mapped.dtype
        if dtype.kind not in "biuf":
            return of_data(np.array(mapped))
    except (ValueError, SyntaxError, TokenError) as error:
        raise InputError(f"it is no array of numbers: {quoted(error)}.") from None
    if len(shape) not in (1, 2) or 0 in shape:
        raise InputError(f"it must have rows and columns, not the shape {shape}.")
    rows, width = shape[0], math.prod(shape[1:])
    limits.check_shape(1, width)
    step = max(1, 2 * limits.BLOCK_BYTES // (width * dtype.itemsize))

    def grid(start: int) -> Grid:
        # Mapped anew for each stretch, or else the whole file would stay in memory.
        some = np.load(path, mmap_mode="r")[start : start + step].reshape(-1, width)
        matrix = np.array(
            some, np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else float, order="C"
        )
        return Grid([], np.arange(start, start + len(matrix)) + 1, vectors={"": matrix})

    def pieces() -> Iterator[tuple[Piece, float]]:
        return ((partial(grid, at), min((at + step) / rows, 1)) for at in range(0, rows, step))

    return Part([], pieces, grid(0), rows, path.stat().st_size)


def is_stream(data: Any) -> bool:
    """Whether `data` is to be read through Arrow's stream interface."""
    return hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.DataFrame | pd.Series)


def has_names(data: Any) -> bool:
    """Whether a table in memory names its columns."""
    return isinstance(data, pd.DataFrame | pd.Series | Mapping) or is_stream(data)


def as_data_frame(data: Any) -> pd.DataFrame:
    """Rows and columns in memory as a frame whose columns have distinct names."""
    if isinstance(data, pd.DataFrame):
        frame = data
    elif (
        has_names(data)
        or np.ndim(data) == 2
        or getattr(getattr(data, "dtype", None), "names", None)
    ):
        frame = pd.DataFrame(data)
    else:
        raise InputError("Give a file's path, a data frame, or an array of rows and columns.")
    named = has_names(data) or np.ndim(data) == 1
    labels = frame.columns.tolist()
    names = column_names(labels if named else [""] * len(labels))
    return frame if names == labels else frame.set_axis(names, axis=1)


def _of_frame(frame: pd.DataFrame) -> Part:
    names = list(frame.columns)
    source = pa.table([from_pandas(column) for _, column in frame.items()], names)
    columns = [as_text(cells) if _is_nested(cells.type) else cells for cells in source.columns]
    grid = Grid(columns, frame.index, source=source)
    roles = {
        field.name: "category" for field in source.schema if pa.types.is_dictionary(field.type)
    }
    return Part(names, one_piece(grid), grid, len(frame), 0, "index", roles=roles)


def of_data(data: Any) -> Part:
    """Open a data frame, an Arrow stream, or anything else of which pandas makes a frame."""
    if not is_stream(data):
        return _of_frame(as_data_frame(data))
    table = without_views(pa.RecordBatchReader.from_stream(data).read_all())
    part = typed_part(lambda: [table], [table], len(table), 0)
    grid = replace(part.sample, places=np.arange(len(table)))
    return replace(part, pieces=one_piece(grid), sample=grid, place_word="index")
