"""Working with columns in the chunks that Arrow read them in, as joining all doubles the memory."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

Cells: TypeAlias = pa.Array | pa.ChunkedArray
MOST_RUNS = 30


def whole(cells: Cells) -> pa.Array:
    """A column in one piece."""
    if isinstance(cells, pa.ChunkedArray):
        return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    return cells


def take(cells: Cells, rows: np.ndarray) -> pa.Array:
    """The cells at some sorted positions. Arrow's own `take` would join the chunks first."""
    if isinstance(cells, pa.Array) or cells.num_chunks < 2:
        return whole(cells).take(rows)
    starts = np.cumsum([0, *map(len, cells.chunks)])
    groups = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    pieces = zip(cells.chunks, groups, starts[:-1], strict=True)
    return pa.concat_arrays([chunk.take(group - start) for chunk, group, start in pieces])


def _chunks(cells: Cells) -> list[pa.Array]:
    return cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]


def joined(parts: Sequence[Cells]) -> Cells:
    """Several stretches of a column as one, without copying."""
    return pa.chunked_array([chunk for part in parts for chunk in _chunks(part)], parts[0].type)


def rearranged(columns: Sequence[Cells], rows: np.ndarray) -> list[Cells]:
    """The columns' cells at any positions; without copying if these are a few unbroken runs."""
    breaks = np.flatnonzero(np.diff(rows) != 1) + 1
    if len(breaks) > MOST_RUNS:
        return [whole(cells).take(rows) for cells in columns]
    runs = [slice(run[0], run[-1] + 1) if len(run) else slice(0) for run in np.split(rows, breaks)]
    return [joined([cells[run] for run in runs]) for cells in columns]


def spread_sample(cells: Cells, size: int) -> pa.Array:
    """Some cells from all over a column."""
    if len(cells) <= size:
        return whole(cells)
    return take(cells, np.sort(np.random.default_rng(0).integers(len(cells), size=size)))


def text_buffers(cells: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell begins and the last one ends, and the bytes that these positions are in."""
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets or bytes(8), np.int64, len(cells) + 1, cells.offset * 8)
    return bounds, np.frombuffer(data or b"", np.uint8)


def holds(cells: Cells, characters: bytes) -> bool:
    """Whether any cell has one of these bytes. Far quicker than asking each cell."""
    for chunk in filter(len, _chunks(cells)):
        bounds, data = text_buffers(chunk)
        text = data[bounds[0] : bounds[-1]].tobytes()
        if any(character in text for character in characters):
            return True
    return False


def are_empty(cells: Cells) -> np.ndarray:
    """Which text cells have no character at all."""
    bounds, _ = text_buffers(whole(cells))
    return bounds[1:] == bounds[:-1]


def may_end_with(cells: Cells, words: Iterable[str]) -> np.ndarray:
    """Which text cells end in the same byte as one of the words."""
    bounds, text = text_buffers(whole(cells))
    endings = np.zeros(256, bool)
    endings[[word.encode()[-1] for word in words]] = True
    return endings[text[bounds[1:] - 1]] if len(text) else np.zeros(len(cells), bool)


def common_type(kinds: Sequence[pa.DataType]) -> pa.DataType:
    """The type that holds the cells of several stretches of a column; text, failing any other."""
    try:
        schemas = [pa.schema([("cells", kind)]) for kind in dict.fromkeys(kinds)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.large_string()


def gathered(cells: Cells, rows: np.ndarray) -> pa.Array:
    """The cells at any positions."""
    if not (np.diff(rows) < 0).any():
        return take(cells, rows)
    order = np.argsort(rows)
    return take(cells, rows[order]).take(np.argsort(order))
