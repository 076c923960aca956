"""Calling the C library: its options, its statuses as exceptions, and arrays as pointers."""

import os
import threading
from collections.abc import Callable
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddkit._lib import ffi as ffi
from oddkit._lib import lib as lib
from oddkit.errors import InputError, suggestion
from oddkit.threads import thread_count

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

INSTRUCTION_SETS = {
    "portable": lib.ODD_PORTABLE,
    "neon": lib.ODD_NEON,
    "avx2": lib.ODD_AVX2,
    "avx512": lib.ODD_AVX512,
}

_DOUBLES = ffi.typeof("double[]")
_INTEGERS = ffi.typeof("int64_t[]")
_POINTERS = {("i", 4): ffi.typeof("int32_t[]"), ("f", 4): ffi.typeof("float[]"), ("f", 8): _DOUBLES}
_interrupts = threading.local()


class TooManyEdges(InputError):
    """A range search found more pairs of rows than its caller allowed."""


def instruction_set() -> str:
    """Return the widest instruction set that this processor has and `ODDKIT_ISA` allows."""
    chosen = lib.odd_isa(widest_allowed())
    return next(name for name, code in INSTRUCTION_SETS.items() if code == chosen)


def widest_allowed() -> int:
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
    if report := getattr(_interrupts, "report", None):
        report()
    return 0


def call(function: Any, *arguments: Any, options: Any = None) -> None:
    """Call a function that takes options, with the GIL released, and raise what its status says."""
    if options is None:
        gets_signals = threading.get_ident() == threading.main_thread().ident
        poll = lib.run_signal_handlers if gets_signals else ffi.NULL
        options = thread_count(), widest_allowed(), poll, ffi.NULL
    status = function(options, *arguments)
    if status == lib.ODD_OK:
        return
    if status == lib.ODD_NO_MEMORY:
        raise MemoryError("Not enough memory for the neighbour search or the trees.")
    if status == lib.ODD_NOT_TREES:
        raise InputError("The nodes of a forest do not form trees.")
    if status == lib.ODD_TOO_MANY_EDGES:
        raise TooManyEdges("More pairs of rows are within reach of each other than allowed.")
    raise vars(_interrupts).pop("error", KeyboardInterrupt)


def call_reporting(report: Callable[[float], object], function: Any, *arguments: Any) -> None:
    """Like `call`, and tell `report` every 50 ms what share of the work is done."""
    done, outer = ffi.new("double *"), getattr(_interrupts, "report", None)
    _interrupts.report = lambda: report(done[0])
    try:
        options = thread_count(), widest_allowed(), lib.run_signal_handlers, done
        call(function, *arguments, options=options)
    finally:
        _interrupts.report = outer


def doubles(array: Floats) -> Any:
    return ffi.from_buffer(_DOUBLES, array)


def integers(array: Integers) -> Any:
    return ffi.from_buffer(_INTEGERS, array)


def pointer(array: np.ndarray) -> Any:
    """Point to a C-ordered array of int32, float32 or float64."""
    return ffi.from_buffer(_POINTERS[array.dtype.kind, array.itemsize], array)


def table(rows: np.ndarray, divisors: Floats | None = None) -> tuple[Any, ...]:
    """Describe a C-ordered matrix; of float32, or with divisors, only where a lean one is taken.

    Every field is given: cffi does not clear those that a struct argument leaves out.
    """
    if rows.itemsize == 8 and divisors is None:
        return doubles(rows), *rows.shape, ffi.NULL, ffi.NULL
    values, singles = (pointer(rows) if rows.itemsize == size else ffi.NULL for size in (8, 4))
    if divisors is None:
        return values, *rows.shape, singles, ffi.NULL
    return values, len(rows), rows.shape[1] + 1, singles, doubles(divisors)
