"""What to tell a user about `recall`."""

import math

import numpy as np

from oddkit.errors import InputError
from oddkit.native import instruction_set
from oddkit.neighbors._native import pair_cycles
from oddkit.neighbors.approximate import sample_size
from oddkit.neighbors.search import Index, Nearest
from oddkit.threads import thread_count

SLOW_SECONDS = 60
# The cycles that an index counts, of which a core with each instruction set gets through a second.
_CYCLES_A_SECOND = {"avx512": 5e9, "avx2": 2.5e9, "neon": 1.2e9, "portable": 0.5e9}
_FEWEST_CYCLES = SLOW_SECONDS * min(_CYCLES_A_SECOND.values())


def slow_search_hint(X: np.ndarray, metric: str = "euclidean") -> str:
    """Return a sentence about `recall` if an exact search of these rows will take minutes."""
    rows, columns = X.shape
    if _seconds(rows**2 * pair_cycles("manhattan", columns)) < SLOW_SECONDS:
        return ""
    try:
        return slow_search_note(Index(X, metric, copy=False), rows)
    except InputError:  # The search itself will say what is wrong.
        return ""


def slow_search_note(index: Index, queries: int) -> str:
    """The same for so many queries to an index."""
    cycles = index.cycles * queries
    if cycles < _FEWEST_CYCLES or (seconds := _seconds(cycles)) < SLOW_SECONDS:
        return ""
    minutes = round(seconds / 60)
    return (
        f"An exact neighbour search for {queries:,} rows will take about {minutes:,} "
        f"minute{'s' * (minutes > 1)}. With the detector's parameter recall=0.95 it finds 95% of "
        "the neighbours, often in a small part of the time."
    )


def recall_note(index: Index, found: Nearest) -> str:
    """Say what a search reached; nothing if it was asked to be exact."""
    if index.recall == 1:
        return ""
    if found.is_exact:
        return f"The neighbour search was exact, as recall={index.recall:g} was no quicker."
    share = math.floor(1000 * found.recall) / 1000  # 100% only if none was missed
    return (
        f"The neighbour search found {share:.1%} of the true neighbours of "
        f"{sample_size(index.recall):,} sampled rows (recall={index.recall:g})."
    )


def _seconds(cycles: float) -> float:
    return cycles / _CYCLES_A_SECOND[instruction_set()] / thread_count()
