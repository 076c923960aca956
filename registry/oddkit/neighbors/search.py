"""Neighbour search and pairwise distances.

Distances are float64, and a pair of rows has the same distance, to the bit, from every function
here, on any number of threads and any instruction set. Equally far rows come in row order.
"""

import numpy as np
from numpy.typing import ArrayLike

from oddkit.errors import InputError, check_choice
from oddkit.native import Floats, TooManyEdges, instruction_set
from oddkit.neighbors import _native
from oddkit.neighbors._native import Edges, Nearest, Report, Table
from oddkit.neighbors.approximate import Approximation, repays_building, sample_size
from oddkit.neighbors.watching import progress_meter
from oddkit.neighbors.whitening import Whitening
from oddkit.threads import thread_count

__all__ = [
    "METRICS",
    "Balls",
    "Index",
    "Nearest",
    "TooManyEdges",
    "instruction_set",
    "kneighbors",
    "pairwise_distances",
    "thread_count",
    "unit_rows",
]

METRICS = (*_native.METRICS, "mahalanobis")
_WHOLE_NUMBERS = (int, np.integer)
_FLOAT64 = np.dtype(np.float64)
# A table that is this wide and long is read in place, where a smaller one is quicker to convert.
_LEAN_COLUMNS, _LEAN_ROWS, _LEAN_COSINE_ROWS = 32, 4096, 50_000
_QUERIES_WORTH_A_METER = 64
_SAMPLES_WORTH_TUNING = 4


def kneighbors(
    X: ArrayLike,
    k: int,
    queries: ArrayLike | None = None,
    metric: str = "euclidean",
    *,
    recall: float = 1.0,
) -> Nearest:
    """Find the k nearest rows of a table.

    Args:
        X: The rows to search among.
        k: How many neighbours to find.
        queries: The rows to find neighbours for. By default these are the rows of `X`, and a row
            is not its own neighbour.
        metric: `euclidean`, `manhattan`, `chebyshev`, `cosine` or `mahalanobis`, which is under
            the covariance of `X`.
        recall: The share of the true neighbours to find. At 1 the search is exact. Below, a large
            and wide table is searched many times faster; distances are still the true ones.

    Returns:
        The distances and the neighbours' positions in `X`: a row of k for each query, nearest
        first. The pair's attribute `recall` is the recall that was measured.
    """
    _check_recall(recall)
    if queries is not None and recall < 1:
        X, queries = _floats(X, "X"), _floats(queries, "queries")
        if not (X.ndim and queries.ndim and repays_building(len(X), len(queries), recall)):
            recall = 1.0
    return Index(X, metric, copy=False, recall=recall).nearest(k, queries)


def pairwise_distances(
    X: ArrayLike, Y: ArrayLike | None = None, metric: str = "euclidean"
) -> Floats:
    """Return the distance from each row of `X` to each row of `Y`, which is `X` by default.

    Under `cosine` a zero row is at distance 1 from every row but another zero row. `mahalanobis`
    is under the covariance of `X`.
    """
    rows = _checked(X, "X")
    space = _Space(rows, metric)
    x = space.table(rows, lean=False)
    y = x if Y is None else space.table(_checked(Y, "Y", space.columns), lean=False)
    return _native.pairwise(_native.plain(x), _native.plain(y), space.metric)


def unit_rows(X: ArrayLike) -> Floats:
    """Scale each row to length 1, as the cosine distance does. Zero rows stay zero."""
    return np.ascontiguousarray(_native.flagged_unit_rows(_checked(X, "X"))[:, :-1])


class _Space:
    """Turns rows into the table that the C library measures, under a metric that it knows."""

    def __init__(self, rows: np.ndarray, metric: str) -> None:
        check_choice(metric, METRICS, "The metric")
        self.columns = rows.shape[1]
        self._whitening = Whitening(rows) if metric == "mahalanobis" and len(rows) else None
        self.metric = "euclidean" if metric == "mahalanobis" else metric
        self.is_plain = metric not in ("cosine", "mahalanobis")

    def table(self, rows: np.ndarray, lean: bool) -> Table:
        if self._whitening:
            return self._whitening(rows)
        if self.metric == "cosine":
            return _native.UnitRows.of(rows) if lean else _native.flagged_unit_rows(rows)
        return rows if lean or rows.itemsize == 8 else rows.astype(np.float64)


class Index:
    """A table's rows, arranged once for any number of searches, from any thread.

    Args:
        X: The rows to search among.
        metric: One of `METRICS`, as for `kneighbors`.
        copy: With `False` the index may use the memory of `X`, which then must not change.
        recall: The share of the true neighbours that `nearest` finds. `within` is exact.
        thorough: Below a recall of 1, compare two to five times as many rows as that takes.
            Isolated rows miss more neighbours than others, and outlier scores turn on them.
    """

    def __init__(
        self,
        X: ArrayLike,
        metric: str = "euclidean",
        *,
        copy: bool = True,
        recall: float = 1.0,
        thorough: bool = False,
    ) -> None:
        _check_recall(recall)
        rows = _checked(X, "X")
        if not len(rows):
            raise InputError("X has no rows.")
        self.metric, self.recall, self._space = metric, float(recall), _Space(rows, metric)
        table = self._table(rows)
        if copy and (table is rows or isinstance(table, _native.UnitRows)):
            table = self._table(rows.copy())
        self._native, self._scan = Approximation.indexes(table, self._space.metric, self.recall)
        self._thorough = thorough
        self._approximation: Approximation | None = None

    @property
    def engine(self) -> str:
        """How exact searches go: `tree`, or `scan` where a tree would rule out too little."""
        return self._native.engine

    @property
    def cycles(self) -> float:
        """A rough count of the work in one row's exact search; 0 where it is surely little."""
        return self._native.cycles

    def nearest(
        self,
        k: int,
        queries: ArrayLike | None = None,
        *,
        exact: bool = False,
        each_alone: bool = False,
    ) -> Nearest:
        """Return distances and row positions, as `kneighbors` does.

        Below a recall of 1, a few queries get the effort that a sample of the indexed rows needs.
        Some thousands get what a sample of themselves needs.

        Args:
            k: How many neighbours to find.
            queries: By default the indexed rows, of which none is its own neighbour.
            exact: Search exactly, whatever the index's recall.
            each_alone: Give each query the answer that it would get by itself.
        """
        if isinstance(k, bool) or not isinstance(k, _WHOLE_NUMBERS) or k < 1:
            raise InputError(f"k must be a whole number above 0, not {k!r}.")
        rows, needed = len(self._native.rows), int(k) + (queries is None)
        if rows < needed:
            raise InputError(f"k={k} needs at least {needed:,} rows, but X has {rows:,}.")
        table = None if queries is None else self._queries(queries)
        if table is not None and len(table) < _QUERIES_WORTH_A_METER:
            if self._scan is None:
                return self._native.nearest(int(k), table)
            return self._nearest(int(k), table, exact, each_alone, None)
        with progress_meter() as report:
            return self._nearest(int(k), table, exact, each_alone, report)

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

    def balls(self, radii: ArrayLike, k: int | None = None) -> "Balls":
        """Put a ball around each indexed row, to ask which of them hold a new row.

        If no ball holds more than about `k` rows, saying so lets the answer have the index's
        recall. Otherwise it is exact.
        """
        return Balls(self, radii, k)

    def among(self, members: ArrayLike) -> Floats:
        """Return the s × s distances within each of b groups, given b × s row positions."""
        groups, rows = np.asarray(members), len(self._native.rows)
        if groups.ndim != 2 or groups.dtype.kind not in "iu":
            raise InputError("members must be a table of row positions, a row for each group.")
        if groups.size and not 0 <= groups.min() <= groups.max() < rows:
            raise InputError(f"members must be row positions from 0 to {rows - 1:,}.")
        return self._native.among(np.require(groups, np.int64, ["C", "A"]))

    def _nearest(
        self, k: int, queries: Table | None, exact: bool, each_alone: bool, report: Report
    ) -> Nearest:
        if exact or (search := self._approximation_at(k)) is None:
            return self._native.nearest(k, queries, report)
        if queries is not None and (
            each_alone or len(queries) < _SAMPLES_WORTH_TUNING * sample_size(self.recall)
        ):
            return search.each_alone(queries, report)
        return search.measured(queries, report)

    def _approximation_at(self, k: int) -> Approximation | None:
        # Cells hold a few hundred rows, and gain nothing where a query wants a good part of all.
        if self._scan is None or k > len(self._scan.rows) // 100:
            return None
        search = self._approximation
        if search is None or search.k != k:
            search = Approximation(self._native, self._scan, k, self.recall, self._thorough)
            self._approximation = search
        return search

    def _queries(self, queries: ArrayLike) -> Table:
        rows = _checked(queries, "queries", self._space.columns)
        return rows if self._space.is_plain and rows.itemsize == 8 else self._table(rows)

    def _table(self, rows: np.ndarray) -> Table:
        fewest = _LEAN_COSINE_ROWS if self.metric == "cosine" and self.recall == 1 else _LEAN_ROWS
        return self._space.table(rows, len(rows) >= fewest and rows.shape[1] >= _LEAN_COLUMNS)


class Balls:
    """A ball around each row of an index, each with its own radius."""

    def __init__(self, index: Index, radii: ArrayLike, k: int | None = None) -> None:
        self._index, self._k = index, k
        self._native = _native.NativeBalls(index._native, _radii(radii, len(index._native.rows)))

    def containing(self, queries: ArrayLike, max_edges: int) -> Edges:
        """Find the rows whose ball holds each query, in the form that `Index.within` returns."""
        rows, limit = self._index._queries(queries), _edge_limit(max_edges)
        search = self._index._approximation_at(self._k) if self._k else None
        found = search and search.containing(rows, self._native.radii, limit)
        return found or self._native.containing(rows, limit)


def _check_recall(recall: float) -> None:
    is_number = isinstance(recall, (*_WHOLE_NUMBERS, float, np.floating))
    if isinstance(recall, bool) or not is_number or not 0 < recall <= 1:
        raise InputError(f"recall must be a number above 0 and at most 1, not {recall!r}.")


def _floats(values: ArrayLike, name: str) -> np.ndarray:
    """Return them in C order: as float32 if they are, and otherwise as float64."""
    if type(values) is np.ndarray and values.dtype is _FLOAT64 and values.flags.carray:
        return values  # The general way would take a tenth of one query's time.
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its values are of type {array.dtype}")
        kind = np.float32 if array.dtype.char == "f" else np.float64
        return array.astype(kind, order="C", copy=not array.flags.aligned)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a dense array of real numbers: {error}") from error


def _checked(table: ArrayLike, name: str, columns: int | None = None) -> np.ndarray:
    rows = _floats(table, name)
    if rows.ndim != 2 or not rows.shape[1]:
        raise InputError(f"{name} must have rows and columns, but its shape is {rows.shape}.")
    if columns and rows.shape[1] != columns:
        raise InputError(f"{name} has {rows.shape[1]} columns, but X has {columns}.")
    if len(rows) > _native.MAX_ROWS or rows.shape[1] > _native.MAX_COLUMNS:
        raise InputError(
            f"{name} has the shape {rows.shape}, past the limit of {_native.MAX_ROWS:,} rows"
            f" and {_native.MAX_COLUMNS:,} columns."
        )
    if not _native.all_finite(rows):
        row, column = np.unravel_index(np.isfinite(rows).argmin(), rows.shape)
        value = "NaN" if np.isnan(rows[row, column]) else "infinity"
        raise InputError(f"{name} has {value} at row {row}, column {column} (counting from 0).")
    return rows


def _radii(radii: ArrayLike, rows: int) -> Floats:
    array = _floats(radii, "radii").astype(np.float64)
    if array.shape != (rows,):
        raise InputError(f"Expected a radius for each of {rows:,} rows, not shape {array.shape}.")
    if not (array >= 0).all():
        raise InputError(f"The radius of row {(array >= 0).argmin()} is negative or NaN.")
    return array


def _edge_limit(max_edges: int) -> int:
    if not isinstance(max_edges, _WHOLE_NUMBERS) or max_edges < 0:
        raise InputError(f"max_edges must be a whole number, at least 0, not {max_edges!r}.")
    return min(int(max_edges), 2**62)
