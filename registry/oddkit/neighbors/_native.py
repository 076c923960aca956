"""The C library's distances and searches, in terms of arrays.

Nothing here checks its arguments: tables are C-ordered float64 arrays that `search` has checked.
"""

from typing import Any

import numpy as np

from oddkit import native
from oddkit.native import Floats, Integers, ffi, lib

Edges = tuple[Integers, Integers, Floats]

METRICS = {
    "euclidean": lib.ODD_EUCLIDEAN,
    "manhattan": lib.ODD_MANHATTAN,
    "chebyshev": lib.ODD_CHEBYSHEV,
    "cosine": lib.ODD_COSINE,
}
MAX_ROWS: int = lib.ODD_MAX_ROWS
MAX_COLUMNS: int = lib.ODD_MAX_COLUMNS

_VALUES_WORTH_THREADS = 2**20


def all_finite(rows: Floats) -> bool:
    if rows.size < _VALUES_WORTH_THREADS:
        return bool(lib.odd_finite(native.doubles(rows), rows.size))
    finite = ffi.new("int *")
    native.call(lib.odd_all_finite, native.table(rows), finite)
    return bool(finite[0])


def flagged_unit_rows(rows: Floats) -> Floats:
    """Return unit vectors with one more column, which flags the zero rows."""
    out = np.empty((len(rows), rows.shape[1] + 1))
    native.call(lib.odd_unit_rows, native.table(rows), native.doubles(out))
    return out


def pairwise(x: Floats, y: Floats, metric: str) -> Floats:
    out = np.empty((len(x), len(y)))
    native.call(
        lib.odd_pairwise, METRICS[metric], native.table(x), native.table(y), native.doubles(out)
    )
    return out


def _range_search(
    index: "NativeIndex", function: Any, handle: Any, queries: Floats, *arguments: Any
) -> Edges:
    out = ffi.new("odd_edges **")
    options = index.one_query_options if len(queries) == 1 else None
    try:
        native.call(function, handle, native.table(queries), *arguments, out, options=options)
        count = lib.odd_edges_count(out[0])
        starts = np.empty(len(queries) + 1, np.int64)
        indices, distances = np.empty(count, np.int64), np.empty(count)
        arrays = native.integers(starts), native.integers(indices), native.doubles(distances)
        native.call(lib.odd_edges_copy, out[0], *arrays, options=options)
    finally:
        lib.odd_edges_free(out[0])
    return starts, indices, distances


class NativeIndex:
    """A C index over `rows`, which it keeps alive and which must not change."""

    def __init__(self, rows: Floats, metric: str) -> None:
        self.rows, self.metric = rows, metric
        out = ffi.new("odd_index **")
        native.call(lib.odd_index_build, native.table(rows), METRICS[metric], lib.ODD_FASTEST, out)
        self.handle = ffi.gc(out[0], lib.odd_index_free, size=rows.nbytes)
        # Reading the settings would take as long as a single query does.
        self.one_query_options = ffi.new("odd_options *", (1, native.widest_allowed(), ffi.NULL))[0]

    def __reduce__(self) -> tuple[type, tuple[Floats, str]]:
        return NativeIndex, (self.rows, self.metric)

    @property
    def engine(self) -> str:
        return "tree" if lib.odd_index_engine(self.handle) == lib.ODD_TREE else "scan"

    def nearest(self, k: int, queries: Floats | None) -> tuple[Floats, Integers]:
        shape = len(self.rows if queries is None else queries), k
        distances, indices = np.empty(shape), np.empty(shape, np.int64)
        table = (ffi.NULL, 0, 0) if queries is None else native.table(queries)
        if shape[0]:
            out = native.doubles(distances), native.integers(indices)
            options = self.one_query_options if shape[0] == 1 else None
            native.call(lib.odd_nearest, self.handle, table, k, *out, options=options)
        return distances, indices

    def among(self, members: Integers) -> Floats:
        out = np.empty((*members.shape, members.shape[1]))
        if out.size:
            groups = native.integers(members), *members.shape
            native.call(
                lib.odd_among,
                METRICS[self.metric],
                native.table(self.rows),
                *groups,
                native.doubles(out),
            )
        return out

    def within(self, queries: Floats, radii: Floats, max_edges: int) -> Edges:
        return _range_search(
            self, lib.odd_within, self.handle, queries, native.doubles(radii), max_edges
        )


class NativeBalls:
    """C balls around an index's rows. It keeps the index and the radii alive."""

    def __init__(self, index: NativeIndex, radii: Floats) -> None:
        self.index, self.radii = index, radii
        out = ffi.new("odd_balls **")
        native.call(lib.odd_balls_build, index.handle, native.doubles(radii), out)
        self.handle = ffi.gc(out[0], lib.odd_balls_free)

    def __reduce__(self) -> tuple[type, tuple[NativeIndex, Floats]]:
        return NativeBalls, (self.index, self.radii)

    def containing(self, queries: Floats, max_edges: int) -> Edges:
        return _range_search(self.index, lib.odd_containing, self.handle, queries, max_edges)
