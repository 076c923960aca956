"""Exact neighbour search and pairwise distances.

Distances are float64, and a pair of rows has the same distance, to the bit, from every function
here, on any number of threads and any instruction set. Equally far rows come in row order.
"""

import numpy as np
from numpy.typing import ArrayLike

from oddkit.errors import InputError, suggestion
from oddkit.native import Floats, Integers, TooManyEdges, instruction_set
from oddkit.neighbors import _native
from oddkit.neighbors._native import Edges
from oddkit.threads import thread_count

__all__ = [
    "METRICS",
    "Balls",
    "Index",
    "TooManyEdges",
    "instruction_set",
    "kneighbors",
    "pairwise_distances",
    "thread_count",
    "unit_rows",
]

METRICS = tuple(_native.METRICS)
_WHOLE_NUMBERS = (int, np.integer)


def kneighbors(
    X: ArrayLike, k: int, queries: ArrayLike | None = None, metric: str = "euclidean"
) -> tuple[Floats, Integers]:
    """Find the k nearest rows of a table, exactly.

    Args:
        X: The rows to search among.
        k: How many neighbours to find.
        queries: The rows to find neighbours for. By default these are the rows of `X`, and a row
            is not its own neighbour.
        metric: `euclidean`, `manhattan`, `chebyshev` or `cosine`.

    Returns:
        The distances and the neighbours' positions in `X`: a row of k for each query, nearest
        first.
    """
    return Index(X, metric, copy=False).nearest(k, queries)


def pairwise_distances(
    X: ArrayLike, Y: ArrayLike | None = None, metric: str = "euclidean"
) -> Floats:
    """Return the distance from each row of `X` to each row of `Y`, which is `X` by default.

    Under `cosine` a zero row is at distance 1 from every row but another zero row.
    """
    x = _measurable(X, "X", metric)
    y = x if Y is None else _measurable(Y, "Y", metric, like=x)
    return _native.pairwise(x, y, metric)


def unit_rows(X: ArrayLike) -> Floats:
    """Scale each row to length 1, as the cosine distance does. Zero rows stay zero."""
    return np.ascontiguousarray(_measurable(X, "X", "cosine")[:, :-1])


class Index:
    """A table's rows, arranged once for any number of exact searches, from any thread.

    Args:
        X: The rows to search among.
        metric: `euclidean`, `manhattan`, `chebyshev` or `cosine`.
        copy: With `False` the index may use the memory of `X`, which then must not change.
    """

    def __init__(self, X: ArrayLike, metric: str = "euclidean", *, copy: bool = True) -> None:
        rows = _measurable(X, "X", metric, copy=copy)
        if not len(rows):
            raise InputError("X has no rows.")
        self.metric = metric
        self._native = _native.NativeIndex(rows, metric)

    @property
    def engine(self) -> str:
        """How this table is searched: `tree`, or `scan` where a tree would rule out too little."""
        return self._native.engine

    def nearest(self, k: int, queries: ArrayLike | None = None) -> tuple[Floats, Integers]:
        """Return distances and row positions, as `kneighbors` does."""
        if isinstance(k, bool) or not isinstance(k, _WHOLE_NUMBERS) or k < 1:
            raise InputError(f"k must be a whole number above 0, not {k!r}.")
        rows, needed = len(self._native.rows), int(k) + (queries is None)
        if rows < needed:
            raise InputError(f"k={k} needs at least {needed:,} rows, but X has {rows:,}.")
        return self._native.nearest(int(k), None if queries is None else self._queries(queries))

    def within(self, queries: ArrayLike, radii: ArrayLike, max_edges: int) -> Edges:
        """Find the rows that are no farther from each query than its radius.

        Returns:
            `starts`, `indices` and `distances`. Query i's rows are
            `indices[starts[i]:starts[i + 1]]`, nearest first.

        Raises:
            TooManyEdges: As soon as more than `max_edges` rows have been found in all.
        """
        rows = self._queries(queries)
        return self._native.within(rows, _radii(radii, len(rows)), _edge_limit(max_edges))

    def balls(self, radii: ArrayLike) -> "Balls":
        """Put a ball around each indexed row, to ask which of them hold a new row."""
        return Balls(self, radii)

    def among(self, members: ArrayLike) -> Floats:
        """Return the s × s distances within each of b groups, given b × s row positions."""
        groups, rows = np.asarray(members), len(self._native.rows)
        if groups.ndim != 2 or groups.dtype.kind not in "iu":
            raise InputError("members must be a table of row positions, a row for each group.")
        if groups.size and not 0 <= groups.min() <= groups.max() < rows:
            raise InputError(f"members must be row positions from 0 to {rows - 1:,}.")
        return self._native.among(np.require(groups, np.int64, ["C", "A"]))

    def _queries(self, queries: ArrayLike) -> Floats:
        return _measurable(queries, "queries", self.metric, like=self._native.rows)


class Balls:
    """A ball around each row of an index, each with its own radius."""

    def __init__(self, index: Index, radii: ArrayLike) -> None:
        self._index = index
        self._native = _native.NativeBalls(index._native, _radii(radii, len(index._native.rows)))

    def containing(self, queries: ArrayLike, max_edges: int) -> Edges:
        """Find the rows whose ball holds each query, in the form that `Index.within` returns."""
        return self._native.containing(self._index._queries(queries), _edge_limit(max_edges))


def _floats(values: ArrayLike, name: str, copy: bool) -> Floats:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its values are of type {array.dtype}")
        return array.astype(np.float64, order="C", copy=copy or not array.flags.aligned)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a dense array of real numbers: {error}") from error


def _measurable(
    table: ArrayLike, name: str, metric: str, like: Floats | None = None, copy: bool = False
) -> Floats:
    """Check a table, and return it as the C library takes it under this metric."""
    if metric not in METRICS:
        raise InputError(
            f"The metric must be one of {', '.join(METRICS)}, not {metric!r}."
            + suggestion(metric, METRICS)
        )
    cosine = metric == "cosine"
    rows = _floats(table, name, copy and not cosine)
    if rows.ndim != 2 or not rows.shape[1]:
        raise InputError(f"{name} must have rows and columns, but its shape is {rows.shape}.")
    if like is not None and rows.shape[1] != like.shape[1] - cosine:
        raise InputError(f"{name} has {rows.shape[1]} columns, but X has {like.shape[1] - cosine}.")
    if len(rows) > _native.MAX_ROWS or rows.shape[1] > _native.MAX_COLUMNS:
        raise InputError(
            f"{name} has the shape {rows.shape}, past the limit of {_native.MAX_ROWS:,} rows"
            f" and {_native.MAX_COLUMNS:,} columns."
        )
    if not _native.all_finite(rows):
        row, column = np.unravel_index(np.isfinite(rows).argmin(), rows.shape)
        value = "NaN" if np.isnan(rows[row, column]) else "infinity"
        raise InputError(f"{name} has {value} at row {row}, column {column} (counting from 0).")
    return _native.flagged_unit_rows(rows) if cosine else rows


def _radii(radii: ArrayLike, rows: int) -> Floats:
    array = _floats(radii, "radii", copy=True)
    if array.shape != (rows,):
        raise InputError(f"Expected a radius for each of {rows:,} rows, not shape {array.shape}.")
    if not (array >= 0).all():
        raise InputError(f"The radius of row {(array >= 0).argmin()} is negative or NaN.")
    return array


def _edge_limit(max_edges: int) -> int:
    if not isinstance(max_edges, _WHOLE_NUMBERS) or max_edges < 0:
        raise InputError(f"max_edges must be a whole number, at least 0, not {max_edges!r}.")
    return min(int(max_edges), 2**62)
