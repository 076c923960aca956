"""Working on several columns at once. Arrow and NumPy let go of the interpreter's lock."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from oddkit.neighbors.threads import in_parallel

THREADS_PAY_FROM_ROWS = 30_000

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_columns(work: Callable[[Item], Result], columns: Iterable[Item], rows: int) -> list[Result]:
    """Apply `work` to each column, in threads if the columns are long."""
    if rows < THREADS_PAY_FROM_ROWS:
        return list(map(work, columns))
    return in_parallel(work, list(columns))
