"""Lists of neighbours that differ in length, stored flat."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oddkit.neighbors.lazy import lazy
from oddkit.threads import in_parallel, slices

TIE_FACTOR = 1 / (1 - 1e-12)
"""A distance is tied with a smaller one when it is at most this many times as large."""


@dataclass(frozen=True)
class Edges:
    """From each point to its neighbours, nearest first.

    Attributes:
        starts: Point i's edges are `starts[i]:starts[i + 1]`.
        indices: The training location at each edge's far end.
        distances: Each edge's length, which is never zero.
    """

    starts: np.ndarray
    indices: np.ndarray
    distances: np.ndarray

    @lazy
    def sizes(self) -> np.ndarray:
        """The number of each point's edges."""
        return self.starts[1:] - self.starts[:-1]

    def part(self, points: slice) -> "Edges":
        """The edges of a run of points, without a copy."""
        starts = self.starts[points.start : points.stop + 1]
        span = slice(starts[0], starts[-1])
        return Edges(starts - starts[0], self.indices[span], self.distances[span])

    def map(self, formula: Callable[["Edges"], np.ndarray]) -> np.ndarray:
        """A value for each point, from `formula` on cache-sized parts, on all threads."""
        count = len(self.starts) - 1
        pieces = slices(count, len(self.indices) // max(1, count))
        if len(pieces) <= 1:
            return formula(self)
        return np.concatenate(in_parallel(lambda points: formula(self.part(points)), pieces))

    def spread(self, per_point: np.ndarray) -> np.ndarray:
        """Repeat each point's value for each of its edges."""
        return per_point.repeat(self.sizes)

    def sum(self, per_edge: np.ndarray) -> np.ndarray:
        """Add up each point's edges' values."""
        if not len(per_edge):  # A lone location has no edge; otherwise every point has one.
            return np.zeros(len(self.sizes))
        return np.add.reduceat(per_edge, self.starts[:-1])

    def mean(self, per_edge: np.ndarray) -> np.ndarray:
        """Average each point's edges' values."""
        return self.sum(per_edge) / self.sizes

    def search(self, points: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """For each of `points`, the position of its first edge that is longer than its limit."""
        last_within, last = self.starts.take(points) - 1, self.starts.take(points + 1) - 1
        for power in reversed(range(self._largest_size.bit_length())):
            ahead = np.minimum(last_within + (1 << power), last)
            last_within += (self.distances.take(ahead) <= limits) * (ahead - last_within)
        return last_within + 1

    @lazy
    def _largest_size(self) -> int:
        return int(self.sizes.max())


@dataclass(frozen=True)
class ReverseEdges:
    """To each point from the training locations that count it as a neighbour, in no order.

    Attributes:
        points: The point that each edge reaches.
        indices: The training location that it comes from.
        distances: Its length.
        point_count: The number of points, including those that no edge reaches.
    """

    points: np.ndarray
    indices: np.ndarray
    distances: np.ndarray
    point_count: int

    def where(self, kept: np.ndarray) -> "ReverseEdges":
        """The edges for which `kept` is true."""
        chosen = kept.nonzero()[0]
        parts = self.points.take(chosen), self.indices.take(chosen), self.distances.take(chosen)
        return ReverseEdges(*parts, self.point_count)

    def sum(self, per_edge: np.ndarray | None = None) -> np.ndarray:
        """Add up the values of the edges that reach each point, or without values count them."""
        return np.bincount(self.points, per_edge, minlength=self.point_count)
