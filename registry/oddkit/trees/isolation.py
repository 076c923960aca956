"""Growing isolation trees."""

import numpy as np

from oddkit import native
from oddkit.native import ffi, lib
from oddkit.trees.forest import NODE_TYPES, Forest, Scaling

_ROWS_FOR_SCALING = 31
_LARGEST = np.finfo(np.float64).max


def row_order(X: np.ndarray) -> np.ndarray:
    """Return the row numbers of a finite table, sorted by first column, then second, and so on.

    Rows drawn by their places in this order depend neither on the table's order nor on its units.
    """
    rows, order = np.require(X, np.float64, ["C", "A"]), np.arange(len(X), dtype=np.int32)
    if rows.size:
        native.call(lib.odd_row_order, native.table(rows), native.pointer(order))
    return order


def expected_depths(sizes: np.ndarray | int) -> np.ndarray:
    """Return c(n): the mean depth at which random cuts leave one of n rows alone."""
    others = np.maximum(sizes - 1, 0)
    many = 2 * (np.log(np.maximum(others, 1)) + np.euler_gamma - others / (others + 1))
    return np.where(others > 1, many, others)


def isolation_trees(
    X: np.ndarray, trees: int, samples: int, width: int, seed: int
) -> tuple[Forest, Scaling]:
    """Grow trees whose leaves hold their depth, plus c(n) for the n rows that are left in them.

    Args:
        X: A finite table, of at least one row and one column.
        trees: How many to grow.
        samples: Rows drawn for each, if there are as many.
        width: Columns in each cut, if there are as many. Above 1 the cuts are oblique.
        seed: Below 2³².
    """
    if min(X.size, trees, samples, width) < 1:
        raise ValueError("Isolation trees need a table, and at least one tree, sample and column.")
    samples, width = min(samples, len(X)), min(width, X.shape[1])
    order = row_order(X)
    scaling = _scaling(X, X[order[:: -(-len(X) // _ROWS_FOR_SCALING)]])
    depths = expected_depths(np.arange(samples + 1))
    plan = trees, samples, width, seed, native.doubles(depths)
    out = ffi.new("odd_grove **")
    try:
        native.call(lib.odd_isolate, scaling.applied_to(X), native.pointer(order), plan, out)
        count = lib.odd_grove_count(out[0])
        terms = count, width
        shapes = {"roots": (trees,), "feature": terms, "weight": terms if width > 1 else (0,)}
        arrays = {
            name: np.empty(shapes.get(name, count), kind) for name, kind in NODE_TYPES.items()
        }
        lib.odd_grove_copy(out[0], {name: native.pointer(each) for name, each in arrays.items()})
    finally:
        lib.odd_grove_free(out[0])
    return Forest(**arrays), scaling


def _scaling(X: np.ndarray, sample: np.ndarray) -> Scaling:
    """Put each column's usual values near 0 and 1, where float32 tells them apart."""
    halves = np.sort(sample / 2, axis=0)
    origin, quarter = halves[len(halves) // 2], len(halves) // 4
    spread = halves[-1 - quarter] - halves[quarter]
    spread = np.where(spread > 0, spread, halves[-1] - halves[0])
    if len(flat := np.flatnonzero(spread == 0)):
        spread[flat] = np.ptp(X[:, flat] / 2, axis=0)
    with np.errstate(divide="ignore", over="ignore"):
        return Scaling(origin, np.minimum(1 / spread, _LARGEST))
