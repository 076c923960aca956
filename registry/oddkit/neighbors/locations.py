"""The distinct rows of a table, so that a million copies cost as much as one row."""

import functools
import itertools

import numpy as np

from oddkit.neighbors.lazy import lazy
from oddkit.neighbors.search import unit_rows
from oddkit.threads import in_parallel, slices

_ODD_MIXER = np.uint64(0x9E3779B97F4A7C15)


def read_only(array: np.ndarray) -> np.ndarray:
    """Protect an array that detectors share from being written to."""
    array.flags.writeable = False
    return array


class Points:
    """Rows that are kept as they came, and give their float64 coordinates when asked.

    Attributes:
        rows: A float32 or float64 matrix.
        unit: Whether a row stands for its unit vector, as it does under the cosine metric.
    """

    def __init__(self, rows: np.ndarray, unit: bool = False) -> None:
        self.rows, self.unit = rows, unit

    def __len__(self) -> int:
        return len(self.rows)

    @lazy
    def points(self) -> np.ndarray:
        """All the coordinates."""
        return read_only(self.take(slice(None)))

    def take(self, positions: np.ndarray | slice) -> np.ndarray:
        """The coordinates of some rows, without working out the others'."""
        if isinstance(positions, slice):
            rows = self.rows[positions]
        elif "points" in vars(self):
            return self.points.take(positions, axis=0)
        else:
            rows = self.rows.take(positions, axis=0)
        if self.unit and rows.size:
            return unit_rows(rows.reshape(-1, rows.shape[-1])).reshape(rows.shape)
        return rows.astype(np.float64, copy=False)


class Locations(Points):
    """The distinct points of a matrix, in an order that the rows' order does not affect.

    Attributes:
        points: The distinct points, as float64.
        counts: How many rows each stands for.
        of_row: For each row of the matrix, its location's number.
    """

    def __init__(self, rows: np.ndarray, unit: bool = False) -> None:
        given = Points(rows, unit)
        # Sorting hashes is many times faster than sorting rows. A collision gets a new hash.
        for seed in itertools.count():
            hashes = _hashes(given, seed)
            order = hashes.argsort()
            hashes = hashes[order]
            is_first = np.ones(len(rows), dtype=bool)
            is_first[1:] = hashes[1:] != hashes[:-1]
            repeats = np.flatnonzero(~is_first)
            if _are_equal(given, order[repeats], given, order[repeats - 1]).all():
                break
        super().__init__(read_only(rows.take(order[is_first], axis=0)), unit)
        self._seed, self._hashes = seed, hashes[is_first]
        self.of_row = np.empty(len(rows), dtype=np.intp)
        self.of_row[order] = is_first.cumsum() - 1
        self.counts = read_only(np.bincount(read_only(self.of_row)))

    def find(self, rows: np.ndarray) -> np.ndarray:
        """Return the number of the location that each row equals, or -1."""
        given = Points(rows, self.unit)
        hashes = _hashes(given, self._seed)
        nearby = self._hashes.searchsorted(hashes)
        likely = (self._hashes.take(nearby, mode="clip") == hashes).nonzero()[0]
        found = np.full(len(rows), -1)
        if len(likely):
            equal = likely[_are_equal(self, nearby[likely], given, likely)]
            found[equal] = nearby[equal]
        return found

    @lazy
    def coordinate_rank(self) -> np.ndarray:
        """Each location's place when they are sorted by first column, then second, and so on."""
        return np.lexsort(self.points.T[::-1]).argsort()


def _are_equal(a: Points, in_a: np.ndarray, b: Points, in_b: np.ndarray) -> np.ndarray:
    equal = np.empty(len(in_a), dtype=bool)
    for piece in slices(len(equal), a.rows.shape[1]):
        equal[piece] = (a.take(in_a[piece]) == b.take(in_b[piece])).all(axis=1)
    return equal


def _hashes(points: Points, seed: int) -> np.ndarray:
    rows = points.rows
    multipliers = _multipliers(rows.shape[1], seed)
    hashes = np.empty(len(rows), dtype=np.uint64)

    def hash_piece(piece: slice) -> None:
        bits = (points.take(piece) + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
        bits ^= bits >> 32
        bits *= _ODD_MIXER
        bits ^= bits >> 29
        np.matmul(bits, multipliers, out=hashes[piece])

    in_parallel(hash_piece, slices(*rows.shape))
    return hashes


@functools.lru_cache(maxsize=16)
def _multipliers(columns: int, seed: int) -> np.ndarray:
    return np.random.PCG64(seed).random_raw(columns) | np.uint64(1)
