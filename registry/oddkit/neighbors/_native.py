"""The C library's distances and searches, in terms of arrays.

Nothing here checks its arguments: tables are C-ordered arrays that `search` has checked.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddkit import native
from oddkit.native import Floats, Integers, ffi, lib

Edges = tuple[Integers, Integers, Floats]
Report = Callable[[float], object] | None

METRICS = {
    "euclidean": lib.ODD_EUCLIDEAN,
    "manhattan": lib.ODD_MANHATTAN,
    "chebyshev": lib.ODD_CHEBYSHEV,
    "cosine": lib.ODD_COSINE,
}
ENGINES = {"fastest": lib.ODD_FASTEST, "scan": lib.ODD_SCAN, "likely scan": lib.ODD_LIKELY_SCAN}
MAX_ROWS: int = lib.ODD_MAX_ROWS
MAX_COLUMNS: int = lib.ODD_MAX_COLUMNS
MAX_COARSE_COLUMNS: int = lib.ODD_MAX_COARSE_COLUMNS

_VALUES_WORTH_THREADS = 2**20
_HUGE_PAGE = 2**21
_OWN_ROWS = ffi.NULL, 0, 0, ffi.NULL, ffi.NULL


class _Pair(NamedTuple):
    distances: Floats
    indices: Integers


class Nearest(_Pair):
    """A search's result, which unpacks as `distances, indices`.

    Attributes:
        distances: A row for each query, nearest first.
        indices: The neighbours' positions among the rows that were searched.
        recall: The share of a sample's true neighbours that were found; 1 if the search was exact.
        is_exact: False if a neighbour may have been missed, even though none of the sample's was.
    """

    recall: float = 1.0
    is_exact: bool = True


@dataclass(frozen=True)
class UnitRows:
    """Stands for `flagged_unit_rows(values)`, which C works out as it reads each row."""

    values: np.ndarray
    divisors: Floats

    @classmethod
    def of(cls, values: np.ndarray) -> "UnitRows":
        divisors = np.empty((len(values), 2))
        native.call(lib.odd_unit_divisors, native.table(values), native.doubles(divisors))
        return cls(values, divisors)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.values), self.values.shape[1] + 1

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, positions: np.ndarray) -> "UnitRows":
        return UnitRows(self.values[positions], self.divisors[positions])


Table = np.ndarray | UnitRows


def _table(rows: Table) -> tuple[Any, ...]:
    if isinstance(rows, np.ndarray):
        return native.table(rows)
    return native.table(rows.values, rows.divisors)


def plain(rows: Table) -> Floats:
    """Return the float64 values that a table stands for."""
    if isinstance(rows, UnitRows):
        return flagged_unit_rows(rows.values)
    return rows.astype(np.float64, copy=False)


def pair_cycles(metric: str, columns: int) -> float:
    return lib.odd_pair_cycles(METRICS[metric], columns)


def all_finite(rows: np.ndarray) -> bool:
    if rows.size < _VALUES_WORTH_THREADS and rows.itemsize == 8:
        return bool(lib.odd_finite(native.doubles(rows), rows.size))
    finite = ffi.new("int *")
    native.call(lib.odd_all_finite, native.table(rows), finite)
    return bool(finite[0])


def flagged_unit_rows(rows: np.ndarray) -> Floats:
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
    index: "NativeIndex", function: Any, handle: Any, queries: Table, *arguments: Any
) -> Edges:
    out = ffi.new("odd_edges **")
    options = index.one_query_options if len(queries) == 1 else None
    try:
        native.call(function, handle, index.queries(queries), *arguments, out, options=options)
        count = lib.odd_edges_count(out[0])
        starts = np.empty(len(queries) + 1, np.int64)
        indices, distances = np.empty(count, np.int64), np.empty(count)
        arrays = native.integers(starts), native.integers(indices), native.doubles(distances)
        native.call(lib.odd_edges_copy, out[0], *arrays, options=options)
    finally:
        lib.odd_edges_free(out[0])
    return starts, indices, distances


def _on_huge_pages(shape: tuple[int, int], dtype: type) -> np.ndarray:
    """An empty array of 8-byte values. Faulting in small pages can take a fifth of a search."""
    size = 8 * shape[0] * shape[1]
    room = np.empty(size + 2 * _HUGE_PAGE, np.uint8)  # NumPy asks for huge pages from 4 MiB on.
    return np.ndarray(shape, dtype, room, -room.ctypes.data % _HUGE_PAGE)


def _nearest(
    index: "NativeIndex",
    function: Any,
    handle: Any,
    queries: Table | None,
    report: Report,
    k: int,
    effort: int,
) -> Nearest:
    """`effort` is what the function takes after its queries: k, or the number of probes."""
    shape = len(index.rows if queries is None else queries), k
    empty: Any = _on_huge_pages if 16 * shape[0] * k >= _HUGE_PAGE else np.empty
    distances, indices = empty(shape, np.float64), empty(shape, np.int64)
    if shape[0]:
        table = _OWN_ROWS if queries is None else index.queries(queries)
        out = native.doubles(distances), native.integers(indices)
        if report:
            native.call_reporting(report, function, handle, table, effort, *out)
        else:
            options = index.one_query_options if shape[0] == 1 else None
            native.call(function, handle, table, effort, out[0], out[1], options=options)
    return tuple.__new__(Nearest, (distances, indices))  # Skips a call that one query would feel.


class NativeIndex:
    """A C index over `rows`, which it keeps alive and which must not change."""

    def __init__(self, rows: Table, metric: str, wanted: str = "fastest") -> None:
        self.rows, self.metric, self._wanted = rows, metric, wanted
        out = ffi.new("odd_index **")
        native.call(lib.odd_index_build, _table(rows), METRICS[metric], ENGINES[wanted], out)
        self.handle = ffi.gc(out[0], lib.odd_index_free, size=8 * len(rows) * rows.shape[1])
        self.engine = "tree" if lib.odd_index_engine(self.handle) == lib.ODD_TREE else "scan"
        self.cycles: float = lib.odd_index_cycles(self.handle)
        # Reading the settings would take as long as a single query does.
        self.one_query_options = ffi.new("odd_options *", (1, native.widest_allowed(), ffi.NULL))[0]

    def __reduce__(self) -> tuple[type, tuple[Table, str, str]]:
        return NativeIndex, (self.rows, self.metric, self._wanted)

    def queries(self, rows: Table) -> tuple[Any, ...]:
        """Describe queries as this engine takes them."""
        if isinstance(rows, np.ndarray) and rows.itemsize == 8:
            return native.table(rows)
        return _table(rows if self.engine == "scan" else plain(rows))

    def nearest(self, k: int, queries: Table | None, report: Report = None) -> Nearest:
        return _nearest(self, lib.odd_nearest, self.handle, queries, report, k, k)

    def among(self, members: Integers) -> Floats:
        out = np.empty((*members.shape, members.shape[1]))
        if out.size:
            groups = native.integers(members), *members.shape
            native.call(
                lib.odd_among,
                METRICS[self.metric],
                _table(self.rows),
                *groups,
                native.doubles(out),
            )
        return out

    def within(self, queries: Table, radii: Floats, max_edges: int) -> Edges:
        return _range_search(
            self, lib.odd_within, self.handle, queries, native.doubles(radii), max_edges
        )


class NativeCells:
    """C cells of a scan's rows, at most `count` of them. It keeps the index alive."""

    def __init__(self, index: NativeIndex, count: int, k: int, spare: int) -> None:
        self._arguments, self.index, self.k = (index, count, k, spare), index, k
        out = ffi.new("odd_cells **")
        native.call(lib.odd_cells_build, index.handle, count, k, spare, out)
        self.handle = ffi.gc(out[0], lib.odd_cells_free)
        self.count: int = lib.odd_cells_count(self.handle)
        of_row = ffi.buffer(lib.odd_cells_of_rows(self.handle), 4 * len(index.rows))
        self.of_row = np.frombuffer(of_row, np.int32).copy()
        self.sizes = np.bincount(self.of_row + 1)[1:]

    def __reduce__(self) -> tuple[type, tuple[NativeIndex, int, int, int]]:
        return NativeCells, self._arguments

    def rank(self, queries: Table, probes: int) -> np.ndarray:
        out = np.empty((len(queries), probes), np.int32)
        if out.size:
            native.call(
                lib.odd_cells_rank, self.handle, _table(queries), probes, native.pointer(out)
            )
        return out

    def nearest(self, queries: Table | None, probes: int, report: Report) -> Nearest:
        search = lib.odd_nearest_in_cells
        found = _nearest(self.index, search, self.handle, queries, report, self.k, probes)
        found.is_exact = False
        return found

    def containing(self, queries: Table, radii: Floats, probes: int, max_edges: int) -> Edges:
        arguments = native.doubles(radii), probes, max_edges
        return _range_search(
            self.index, lib.odd_containing_in_cells, self.handle, queries, *arguments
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

    def containing(self, queries: Table, max_edges: int) -> Edges:
        return _range_search(self.index, lib.odd_containing, self.handle, queries, max_edges)
