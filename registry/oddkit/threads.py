"""How many threads oddkit may use, and spreading NumPy work over them in cache-sized pieces."""

import contextlib
import contextvars
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from oddkit.errors import InputError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

MAX_THREADS = 1024
PIECE_VALUES = 1 << 17
THREADS_PAY_FROM_ROWS = 30_000
# Starting threads costs about as much as a piece does.
_FEWEST_PIECES_FOR_THREADS = 3

# Set by code that already runs a thread on every core.
in_worker_thread = contextvars.ContextVar("in_worker_thread", default=False)
# What `thread_count` was before oddkit itself held BLAS to one thread.
_count_outside_blas_limit = contextvars.ContextVar("count_outside_blas_limit", default=0)


def thread_count() -> int:
    """Return `ODDKIT_THREADS`, or else the number of cores that this process may use.

    That is the least of its CPU affinity, its container's quota, `OMP_NUM_THREADS` and any
    `threadpoolctl.threadpool_limits` in force.
    """
    if in_worker_thread.get():
        return 1
    setting = os.environ.get("ODDKIT_THREADS", "").strip()
    if setting:
        if not _is_count(setting):
            raise InputError(f"ODDKIT_THREADS must be a whole number above 0, not {setting!r}.")
        return min(int(setting), MAX_THREADS)
    if count := _count_outside_blas_limit.get():
        return count
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    limits = [_cores(affinity), *(pool.num_threads or MAX_THREADS for pool in _limiting_pools())]
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min([*limits, int(outermost)] if _is_count(outermost) else limits)


def _is_count(text: str) -> bool:
    return text.isdecimal() and len(text) < 20 and int(text) > 0


@functools.cache
def _cores(affinity: int) -> int:
    """Reading the container's quota is slow, so it is done again only if the affinity changes."""
    from joblib import cpu_count

    return cpu_count()


@functools.cache
def _limiting_pools() -> list[Any]:
    """The pools from which `threadpool_limits` can be read back: OpenMP's, or else BLAS's."""
    pools = ThreadpoolController()
    return pools.select(user_api="openmp").lib_controllers or pools.lib_controllers


@functools.cache
def _blas_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep matrix products on the calling thread, where BLAS's own would only get in the way."""
    token = _count_outside_blas_limit.set(thread_count())
    busy = [(pool, n) for pool in _blas_pools().lib_controllers if (n := pool.num_threads) != 1]
    try:
        for pool, _ in busy:
            pool.set_num_threads(1)
        yield
    finally:
        for pool, count in busy:
            pool.set_num_threads(count)
        _count_outside_blas_limit.reset(token)


def slices(count: int, values_each: int, piece_values: int = PIECE_VALUES) -> list[slice]:
    """Cut `count` items of `values_each` numbers into slices of about `piece_values` numbers."""
    step = max(1, piece_values // max(1, values_each))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def in_parallel(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """Return `work(piece)` for each piece, in order, using up to `thread_count()` threads."""
    if len(pieces) < _FEWEST_PIECES_FOR_THREADS or (threads := thread_count()) == 1:
        return [work(piece) for piece in pieces]
    context = contextvars.copy_context()  # It carries NumPy's error state.
    context.run(in_worker_thread.set, True)  # A search within a piece starts no more threads.
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda piece: context.copy().run(work, piece), pieces))


def map_columns(
    work: Callable[[Piece], Result], columns: Iterable[Piece], rows: int
) -> list[Result]:
    """Apply `work` to each column, in threads if the columns are long."""
    if rows < THREADS_PAY_FROM_ROWS:
        return list(map(work, columns))
    return in_parallel(work, list(columns))
