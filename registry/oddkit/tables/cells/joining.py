"""Putting the parsed stretches of a column together."""

import numpy as np
import pandas as pd
import pyarrow as pa

from oddkit.tables.cells.columns import TEXT
from oddkit.tables.cells.parsed import Marked, Parsed


def _are_whole(values: np.ndarray) -> bool:
    return all(
        ((some == np.trunc(some)) & (np.abs(some) < 2**53)).all() for some in (values[:20], values)
    )


class GrowingColumn:
    """Takes stretch after stretch into one array, so that none is ever held twice.

    Args:
        rows: How many to make room for at first. Room that stays unused takes no memory.
    """

    def __init__(self, rows: int) -> None:
        self._room, self._length = rows, 0
        self._array: np.ndarray | None = None
        self._texts: list[pa.Array] = []
        self._marked: dict[tuple[str, str], list[np.ndarray]] = {}

    def _add_to_array(self, values: np.ndarray) -> None:
        if values.dtype.kind == "f" and _are_whole(values):
            values = values.astype(np.int64)
        old, end = self._array, self._length + len(values)
        kind = np.int64 if values.dtype.kind in "iu" and values.itemsize < 8 else values.dtype
        kind = kind if old is None else np.result_type(old, kind)
        if old is None or end > len(old) or kind != old.dtype:
            self._room = self._room if end <= self._room else end + end // 2
            self._array = np.empty(self._room, kind)
            if old is not None:
                self._array[: self._length] = old[: self._length]
        assert self._array is not None
        self._array[self._length : end] = values

    def add(self, piece: Parsed) -> None:
        """Append a stretch."""
        for kind, rows, unit in piece.marked:
            self._marked.setdefault((kind, unit), []).append(rows + self._length)
        if isinstance(piece.values, np.ndarray):
            self._add_to_array(piece.values)
        else:
            self._texts.append(piece.values)
        self._length += len(piece.values)

    def _text(self) -> pd.api.extensions.ExtensionArray:
        coded_rows = sum(len(each) for each in self._texts if pa.types.is_dictionary(each.type))
        if 2 * coded_rows <= self._length:
            # A copy, as the pieces would pin the memory of the threads that parsed them.
            return pd.array(
                pa.concat_arrays([each.cast(pa.large_string()) for each in self._texts]), TEXT
            )
        pieces = [each.dictionary_encode() for each in self._texts]
        coded = pa.chunked_array(pieces).combine_chunks()  # Arrow unites their dictionaries.
        labels = pd.Index(pd.array(coded.dictionary, TEXT))
        return pd.Categorical.from_codes(coded.indices.fill_null(-1), labels, validate=False)

    def finish(self) -> Parsed:
        """The column for a data frame: whole numbers as integers, repeating text as categories."""
        marked = [
            Marked(kind, np.sort(np.concatenate(rows)), unit)
            for (kind, unit), rows in self._marked.items()
        ]
        return Parsed(self._text() if self._array is None else self._array[: self._length], marked)
