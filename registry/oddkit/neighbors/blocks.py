"""Neighbourhoods of equal size as plain matrices, for formulas on pairs of neighbours."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from oddkit.neighbors.edges import Edges
from oddkit.neighbors.locations import Locations, Points
from oddkit.neighbors.search import Index
from oddkit.neighbors.ties import EDGES_PER_NEIGHBOR, starts_tie_group, too_many_ties
from oddkit.threads import in_parallel, slices

SPARE_PAIRS = 2_000_000_000
LARGEST_TIED_NEIGHBORHOOD = 10_000
_FEWEST_ROWS = 512


@dataclass(frozen=True)
class Block:
    """Some points that each have the same number of neighbours.

    Attributes:
        points: The points (b × d).
        indices: Their neighbours' location numbers (b × s), nearest first.
        distances: The distances to those (b × s).
    """

    points: np.ndarray
    indices: np.ndarray
    distances: np.ndarray
    _locations: Locations
    _index: Index

    def offsets(self) -> np.ndarray:
        """The vectors from each point to its neighbours (b × s × d)."""
        offsets = self._locations.take(self.indices)
        offsets -= self.points[:, None, :]
        return offsets

    def between(self) -> np.ndarray:
        """The distances between each point's neighbours (b × s × s)."""
        return self._index.among(self.indices)

    def ordered(self) -> "Block":
        """The same block, with neighbours at a tied distance sorted by their coordinates."""
        is_clear = starts_tie_group(self.distances)
        if is_clear.all():
            return self
        rank = self._locations.coordinate_rank[self.indices]
        order = (is_clear.cumsum(axis=1) * len(self._locations) + rank).argsort(axis=1)
        return replace(
            self,
            indices=np.take_along_axis(self.indices, order, axis=1),
            distances=np.take_along_axis(self.distances, order, axis=1),
        )


def map_blocks(
    formula: Callable[[Block], np.ndarray],
    points: Points,
    edges: Edges,
    k: int,
    locations: Locations,
    index: Index,
    metric: str,
    by_pairs: bool,
    where: np.ndarray | bool,
) -> np.ndarray:
    """Return a value for each point from `formula`; NaN for a point without neighbours."""
    sizes = edges.sizes * where
    limit = SPARE_PAIRS + len(points) * (EDGES_PER_NEIGHBOR * k) ** 2
    if by_pairs and sizes @ sizes > limit:
        raise too_many_ties("pairs of neighbours", limit, metric)
    if sizes.max() > k + LARGEST_TIED_NEIGHBORHOOD:
        raise too_many_ties("tied neighbours of one row", LARGEST_TIED_NEIGHBORHOOD, metric)
    values = np.full(len(points), np.nan)

    def evaluate(chosen: np.ndarray) -> None:
        positions = edges.starts[chosen, None] + np.arange(sizes[chosen[0]])
        indices, distances = edges.indices[positions], edges.distances[positions]
        values[chosen] = formula(Block(points.take(chosen), indices, distances, locations, index))

    pieces = []
    for size in np.bincount(sizes)[1:].nonzero()[0] + 1:
        alike = (sizes == size).nonzero()[0]
        values_each = size * (size * by_pairs + points.rows.shape[1])
        # Cache-sized blocks, but enough rows in one that a formula's loop over s pays off.
        block_values = np.clip(_FEWEST_ROWS * values_each, 1 << 18, 1 << 22)
        pieces += [alike[piece] for piece in slices(len(alike), values_each, block_values)]
    in_parallel(evaluate, pieces)
    return values
