"""The C library, in terms of arrays and exceptions. No other module touches cffi.

Nothing here checks its arguments: tables are C-ordered float64 arrays that `search` has checked.
"""

import os
import threading
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddkit.errors import InputError, suggestion
from oddkit.neighbors._lib import ffi, lib
from oddkit.threads import thread_count

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Edges = tuple[Integers, Integers, Floats]

METRICS = {
    "euclidean": lib.ODD_EUCLIDEAN,
    "manhattan": lib.ODD_MANHATTAN,
    "chebyshev": lib.ODD_CHEBYSHEV,
    "cosine": lib.ODD_COSINE,
}
INSTRUCTION_SETS = {
    "portable": lib.ODD_PORTABLE,
    "neon": lib.ODD_NEON,
    "avx2": lib.ODD_AVX2,
    "avx512": lib.ODD_AVX512,
}
MAX_ROWS: int = lib.ODD_MAX_ROWS
MAX_COLUMNS: int = lib.ODD_MAX_COLUMNS

_VALUES_WORTH_THREADS = 2**20
_DOUBLES = ffi.typeof("double[]")
_INTEGERS = ffi.typeof("int64_t[]")
_interrupts = threading.local()


class TooManyEdges(InputError):
    """A range search found more pairs of rows than its caller allowed."""


def instruction_set() -> str:
    """Return the widest instruction set that this processor has and `ODDKIT_ISA` allows."""
    chosen = lib.odd_isa(_widest_allowed())
    return next(name for name, code in INSTRUCTION_SETS.items() if code == chosen)


def _widest_allowed() -> int:
    name = os.environ.get("ODDKIT_ISA", "").strip().lower() or "avx512"
    if name not in INSTRUCTION_SETS:
        raise InputError(
            f"ODDKIT_ISA must be one of {', '.join(INSTRUCTION_SETS)}, not {name!r}."
            + suggestion(name, INSTRUCTION_SETS)
        )
    return INSTRUCTION_SETS[name]


def _keep_interrupt(kind: type, error: BaseException, traceback: TracebackType | None) -> None:
    _interrupts.error = error


@ffi.def_extern(error=1, onerror=_keep_interrupt)
def run_signal_handlers() -> int:
    """Entering Python code is what runs them. If one raises, C gets 1 and stops."""
    return 0


def _call(function: Any, *arguments: Any, options: Any = None) -> None:
    """Call a function that takes options, with the GIL released, and raise what its status says."""
    if options is None:
        gets_signals = threading.get_ident() == threading.main_thread().ident
        poll = lib.run_signal_handlers if gets_signals else ffi.NULL
        options = thread_count(), _widest_allowed(), poll
    status = function(options, *arguments)
    if status == lib.ODD_OK:
        return
    if status == lib.ODD_NO_MEMORY:
        raise MemoryError("Not enough memory for the neighbour search.")
    if status == lib.ODD_TOO_MANY_EDGES:
        raise TooManyEdges("More pairs of rows are within reach of each other than allowed.")
    raise vars(_interrupts).pop("error", KeyboardInterrupt)


def _doubles(array: Floats) -> Any:
    return ffi.from_buffer(_DOUBLES, array)


def _integers(array: Integers) -> Any:
    return ffi.from_buffer(_INTEGERS, array)


def _table(rows: Floats) -> tuple[Any, int, int]:
    return _doubles(rows), *rows.shape


def all_finite(rows: Floats) -> bool:
    if rows.size < _VALUES_WORTH_THREADS:
        return bool(lib.odd_finite(_doubles(rows), rows.size))
    finite = ffi.new("int *")
    _call(lib.odd_all_finite, _table(rows), finite)
    return bool(finite[0])


def flagged_unit_rows(rows: Floats) -> Floats:
    """Return unit vectors with one more column, which flags the zero rows."""
    out = np.empty((len(rows), rows.shape[1] + 1))
    _call(lib.odd_unit_rows, _table(rows), _doubles(out))
    return out


def pairwise(x: Floats, y: Floats, metric: str) -> Floats:
    out = np.empty((len(x), len(y)))
    _call(lib.odd_pairwise, METRICS[metric], _table(x), _table(y), _doubles(out))
    return out


def _range_search(
    index: "NativeIndex", function: Any, handle: Any, queries: Floats, *arguments: Any
) -> Edges:
    out = ffi.new("odd_edges **")
    options = index.one_query_options if len(queries) == 1 else None
    try:
        _call(function, handle, _table(queries), *arguments, out, options=options)
        count = lib.odd_edges_count(out[0])
        starts = np.empty(len(queries) + 1, np.int64)
        indices, distances = np.empty(count, np.int64), np.empty(count)
        arrays = _integers(starts), _integers(indices), _doubles(distances)
        _call(lib.odd_edges_copy, out[0], *arrays, options=options)
    finally:
        lib.odd_edges_free(out[0])
    return starts, indices, distances


class NativeIndex:
    """A C index over `rows`, which it keeps alive and which must not change."""

    def __init__(self, rows: Floats, metric: str) -> None:
        self.rows, self.metric = rows, metric
        out = ffi.new("odd_index **")
        _call(lib.odd_index_build, _table(rows), METRICS[metric], lib.ODD_FASTEST, out)
        self.handle = ffi.gc(out[0], lib.odd_index_free, size=rows.nbytes)
        # Reading the settings would take as long as a single query does.
        self.one_query_options = ffi.new("odd_options *", (1, _widest_allowed(), ffi.NULL))[0]

    def __reduce__(self) -> tuple[type, tuple[Floats, str]]:
        return NativeIndex, (self.rows, self.metric)

    @property
    def engine(self) -> str:
        return "tree" if lib.odd_index_engine(self.handle) == lib.ODD_TREE else "scan"

    def nearest(self, k: int, queries: Floats | None) -> tuple[Floats, Integers]:
        shape = len(self.rows if queries is None else queries), k
        distances, indices = np.empty(shape), np.empty(shape, np.int64)
        table = (ffi.NULL, 0, 0) if queries is None else _table(queries)
        if shape[0]:
            out = _doubles(distances), _integers(indices)
            options = self.one_query_options if shape[0] == 1 else None
            _call(lib.odd_nearest, self.handle, table, k, *out, options=options)
        return distances, indices

    def among(self, members: Integers) -> Floats:
        out = np.empty((*members.shape, members.shape[1]))
        if out.size:
            groups = _integers(members), *members.shape
            _call(lib.odd_among, METRICS[self.metric], _table(self.rows), *groups, _doubles(out))
        return out

    def within(self, queries: Floats, radii: Floats, max_edges: int) -> Edges:
        return _range_search(self, lib.odd_within, self.handle, queries, _doubles(radii), max_edges)


class NativeBalls:
    """C balls around an index's rows. It keeps the index and the radii alive."""

    def __init__(self, index: NativeIndex, radii: Floats) -> None:
        self.index, self.radii = index, radii
        out = ffi.new("odd_balls **")
        _call(lib.odd_balls_build, index.handle, _doubles(radii), out)
        self.handle = ffi.gc(out[0], lib.odd_balls_free)

    def __reduce__(self) -> tuple[type, tuple[NativeIndex, Floats]]:
        return NativeBalls, (self.index, self.radii)

    def containing(self, queries: Floats, max_edges: int) -> Edges:
        return _range_search(self.index, lib.odd_containing, self.handle, queries, max_edges)
