"""The distinct rows of a table, so that a million copies cost as much as one row."""

import functools
import itertools

import numpy as np

from oddkit.neighbors.lazy import lazy
from oddkit.threads import in_parallel, slices

_ODD_MIXER = np.uint64(0x9E3779B97F4A7C15)


def read_only(array: np.ndarray) -> np.ndarray:
    """Protect an array that detectors share from being written to."""
    array.flags.writeable = False
    return array


class Locations:
    """The distinct rows of a float64 matrix, in an order that the rows' order does not affect.

    Attributes:
        points: The distinct rows.
        counts: How many rows each stands for.
        of_row: For each row of the matrix, its location's number.
    """

    def __init__(self, rows: np.ndarray) -> None:
        # Sorting hashes is many times faster than sorting rows. A collision gets a new hash.
        for seed in itertools.count():
            hashes = _row_hashes(rows, seed)
            order = hashes.argsort()
            hashes = hashes[order]
            is_first = np.ones(len(rows), dtype=bool)
            is_first[1:] = hashes[1:] != hashes[:-1]
            repeats = np.flatnonzero(~is_first)
            if np.array_equal(rows.take(order[repeats], 0), rows.take(order[repeats - 1], 0)):
                break
        self._seed, self._hashes = seed, hashes[is_first]
        self.points = read_only(rows.take(order[is_first], axis=0))
        self.of_row = np.empty(len(rows), dtype=np.intp)
        self.of_row[order] = is_first.cumsum() - 1
        self.counts = read_only(np.bincount(read_only(self.of_row)))

    def __len__(self) -> int:
        return len(self.points)

    def find(self, rows: np.ndarray) -> np.ndarray:
        """Return the number of the location that each row equals, or -1."""
        hashes = _row_hashes(rows, self._seed)
        nearby = self._hashes.searchsorted(hashes)
        likely = (self._hashes.take(nearby, mode="clip") == hashes).nonzero()[0]
        found = np.full(len(rows), -1)
        if len(likely):
            equal = likely[
                (self.points.take(nearby[likely], 0) == rows.take(likely, 0)).all(axis=1)
            ]
            found[equal] = nearby[equal]
        return found

    @lazy
    def coordinate_rank(self) -> np.ndarray:
        """Each location's place when they are sorted by first column, then second, and so on."""
        return np.lexsort(self.points.T[::-1]).argsort()


def _row_hashes(rows: np.ndarray, seed: int) -> np.ndarray:
    multipliers = _multipliers(rows.shape[1], seed)
    hashes = np.empty(len(rows), dtype=np.uint64)

    def hash_piece(piece: slice) -> None:
        bits = (rows[piece] + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
        bits ^= bits >> 32
        bits *= _ODD_MIXER
        bits ^= bits >> 29
        np.matmul(bits, multipliers, out=hashes[piece])

    in_parallel(hash_piece, slices(*rows.shape))
    return hashes


@functools.lru_cache(maxsize=16)
def _multipliers(columns: int, seed: int) -> np.ndarray:
    return np.random.PCG64(seed).random_raw(columns) | np.uint64(1)
