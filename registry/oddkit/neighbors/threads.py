"""Spreading NumPy work, cut into cache-sized pieces, over oddkit's threads."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from oddkit.neighbors._native import in_worker_thread, thread_count

Piece = TypeVar("Piece")
Result = TypeVar("Result")

PIECE_VALUES = 1 << 17
# Starting threads costs about as much as a piece does.
_FEWEST_PIECES_FOR_THREADS = 3


_thread_pools = functools.cache(ThreadpoolController)


def one_blas_thread() -> contextlib.AbstractContextManager[object]:
    """Keep matrix products on the calling thread, where BLAS's own would only get in the way."""
    return _thread_pools().limit(limits=1, user_api="blas")


def slices(count: int, values_each: int, piece_values: int = PIECE_VALUES) -> list[slice]:
    """Cut `count` items of `values_each` numbers into slices of about `piece_values` numbers."""
    step = max(1, piece_values // max(1, values_each))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def in_parallel(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """Return `work(piece)` for each piece, in order, using up to `ODDKIT_THREADS` threads."""
    if len(pieces) < _FEWEST_PIECES_FOR_THREADS or (threads := thread_count()) == 1:
        return [work(piece) for piece in pieces]
    context = contextvars.copy_context()  # It carries NumPy's error state.
    context.run(in_worker_thread.set, True)  # A search within a piece starts no more threads.
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda piece: context.copy().run(work, piece), pieces))
