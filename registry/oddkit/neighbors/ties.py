"""From a search's k nearest to whole neighbourhoods, with every tie at the k-th distance."""

from dataclasses import dataclass

import numpy as np

from oddkit.errors import InputError
from oddkit.neighbors.advice import recall_note, slow_search_note
from oddkit.neighbors.edges import TIE_FACTOR, Edges
from oddkit.neighbors.lazy import lazy
from oddkit.neighbors.locations import Points, read_only
from oddkit.neighbors.search import Index, Nearest, TooManyEdges
from oddkit.neighbors.watching import note

SPARE_EDGES = 20_000_000
EDGES_PER_NEIGHBOR = 5
_SHORTEST = np.finfo(np.float64).tiny


@dataclass
class Search:
    """One search, made when first needed, that serves every k up to `largest_k`."""

    index: Index
    metric: str
    points: Points
    largest_k: int
    location_count: int
    own: bool
    """Whether point i is location i, and so not its own neighbour."""

    @lazy
    def nearest(self) -> Nearest:
        """One more than k locations for each point, which shows where ties go on."""
        shape = len(self.points), min(self.largest_k + 1, self.location_count - self.own)
        if not all(shape):
            return Nearest(np.empty(shape), np.empty(shape, np.intp))
        if self.index.recall == 1:
            note(slow_search_note(self.index, len(self.points)))
        queries = None if self.own else self.points.rows
        found = self.index.nearest(shape[1], queries, each_alone=True)
        if self.own:
            note(recall_note(self.index, found))
        if not found.distances[:, 0].all():
            _above_zero(found.distances)
        read_only(found.distances), read_only(found.indices)
        return found

    def exactly(self, positions: np.ndarray, k: int) -> Nearest:
        """The true k nearest locations of some of the points."""
        found = self.index.nearest(k + self.own, self.points.rows[positions], exact=True)
        if self.own:  # A point is not always first: a distance may underflow.
            is_self = found.indices == positions[:, None]
            is_self[:, -1] |= ~is_self.any(axis=1)
            found = Nearest(*(part[~is_self].reshape(-1, k) for part in found))
        return Nearest(_above_zero(found.distances), found.indices)


def edge_limit(point_count: int, k: int) -> int:
    """The most edges that a graph may have, ties included."""
    return SPARE_EDGES + EDGES_PER_NEIGHBOR * point_count * k


def too_many_ties(what: str, limit: int, metric: str) -> InputError:
    """The refusal of a table whose ties would take too much memory or time."""
    return InputError(
        f"Too many distances are tied under the {metric} metric: the neighbourhoods would hold "
        f"more than {limit:,} {what}. Binary and one-hot columns do this. Try another metric, "
        "or a detector that needs no tied neighbours, such as knn, ecod or auto."
    )


def _above_zero(distances: np.ndarray) -> np.ndarray:
    """Lift, in place, distances that underflowed: distinct rows are never at distance zero."""
    return np.maximum(distances, _SHORTEST, out=distances)


def edges_with_ties(
    search: Search, k: int, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the starts, indices and distances of the edges to all within each point's `reach`."""
    nearest, index, points, own = search.nearest, search.index, search.points, search.own
    count, width = nearest.distances.shape
    k = min(k, width)
    tied = (nearest.distances[:, k : k + 1] <= reach[:, None]).nonzero()[0]
    if not len(tied):
        starts = np.arange(count + 1) * k
        return starts, nearest.indices[:, :k].ravel(), nearest.distances[:, :k].ravel()

    sizes = np.full(count, k)
    sizes[tied] = (nearest.distances[tied] <= reach[tied, None]).sum(axis=1)
    # An approximate radius is too wide to fill exactly, so there ties end with the search.
    cut_short = (sizes == width) & nearest.is_exact
    sizes[cut_short] = 0
    longest = sizes.max()
    kept = np.arange(longest) < sizes[:, None]
    indices, distances = nearest.indices[:, :longest][kept], nearest.distances[:, :longest][kept]
    if cut_short.any():
        again = cut_short.nonzero()[0]
        limit = edge_limit(count, k)
        try:
            rest = Edges(*index.within(points.rows[again], reach[again], limit - len(indices)))
        except TooManyEdges:
            raise too_many_ties("edges", limit, search.metric) from None
        others = rest.indices != rest.spread(again) if own else slice(None)
        sizes[again] = rest.sizes - own
        from_rest = cut_short.repeat(sizes)
        indices = _merge(from_rest, rest.indices[others], indices)
        distances = _merge(from_rest, _above_zero(rest.distances[others]), distances)
    return np.concatenate([[0], sizes.cumsum()]), indices, distances


def starts_tie_group(distances: np.ndarray) -> np.ndarray:
    """Along the last axis of sorted distances, whether each is clear of the one before it."""
    clear = np.ones(distances.shape, dtype=bool)
    np.greater(distances[..., 1:], distances[..., :-1] * TIE_FACTOR, out=clear[..., 1:])
    return clear


def _merge(is_first: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    merged = np.empty(len(is_first), dtype=first.dtype)
    merged[is_first], merged[~is_first] = first, second
    return merged
