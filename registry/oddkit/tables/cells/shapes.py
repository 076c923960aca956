"""Cells grouped by shape, so that Python looks at "$0,000.00" once, not at a million amounts."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddkit.tables.cells.chunks import text_buffers

DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")


@dataclass(frozen=True)
class Shape:
    """The cells of a column that differ in their digits only.

    Attributes:
        example: The first of them.
        rows: Where they are in the column.
        starts: Where each begins in `data`, the column's bytes.
    """

    example: str
    rows: np.ndarray
    starts: np.ndarray
    data: np.ndarray

    def characters(self, position: int) -> np.ndarray:
        """Each cell's byte at the place of the example's character `position`."""
        return self.data[self.starts + len(self.example[:position].encode())]

    def integers(self, span: tuple[int, int]) -> np.ndarray:
        """Each cell's digits in `span`, as a number; 0 for the span of an unmatched group."""
        values = np.zeros(len(self.rows), np.int64)
        for position in range(*span):
            values *= 10
            values += self.characters(position) - ord("0")
        return values


def from_bytes(bounds: np.ndarray, text: np.ndarray | bytes) -> pa.LargeStringArray:
    """Make cells by cutting `text` at `bounds`."""
    return pa.LargeStringArray.from_buffers(
        len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(text)
    )


def group_by_shape(cells: pa.LargeStringArray) -> list[Shape]:
    """Group cells, none of them null, by what they look like with every digit made a zero."""
    if len(cells) == 0:
        return []
    bounds, text = text_buffers(cells)
    encoded = pc.dictionary_encode(from_bytes(bounds, text.tobytes().translate(DIGITS_TO_ZERO)))
    # NumPy sorts small integers in linear time.
    codes = encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary)))
    order = np.argsort(codes, kind="stable")
    counts = np.bincount(codes)
    firsts = np.cumsum(counts) - counts
    starts = bounds[order]
    examples = cells.take(order[firsts]).to_pylist()
    return [
        Shape(example, order[first : first + count], starts[first : first + count], text)
        for example, first, count in zip(examples, firsts.tolist(), counts.tolist(), strict=True)
    ]
