"""What a formula may ask about the neighbours of a set of points."""

import abc
from collections.abc import Callable
from typing import Self

import numpy as np

from oddkit.errors import InputError
from oddkit.neighbors.blocks import Block, map_blocks
from oddkit.neighbors.edges import TIE_FACTOR, Edges, ReverseEdges
from oddkit.neighbors.lazy import lazy
from oddkit.neighbors.locations import Locations, read_only
from oddkit.neighbors.search import Nearest
from oddkit.neighbors.ties import Search, edges_with_ties


class Neighborhoods(abc.ABC):
    """For each of some distinct points, the training locations no farther than its k-th nearest.

    The training graph is one of these, and so is its answer for new rows, so one formula serves
    both. Everything is computed when first asked for, and is read-only: detectors share it.

    Attributes:
        k: The number of neighbours before ties.
        locations: The distinct training rows, which every index refers to.
        index: The search index of those locations.
    """

    def __init__(self, search: Search, k: int, locations: Locations) -> None:
        self.index, self.k, self.locations = search.index, k, locations
        self._search = search
        self._narrowed: Self | None = None

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_narrowed": None}

    def __len__(self) -> int:
        return len(self._search.points)

    @property
    def points(self) -> np.ndarray:
        """The distinct points (m × d): unit vectors under cosine, whitened under mahalanobis."""
        return self._search.points.points

    @property
    def metric(self) -> str:
        """The name of the distance."""
        return self._search.metric

    @property
    def recall(self) -> float:
        """The share of the true neighbours that was asked for."""
        return self.index.recall

    @property
    def recall_reached(self) -> float:
        """The share that was found, on a sample of the training rows; 1 if the search was exact."""
        return self.nearest.recall

    def at(self, k: int) -> Self:
        """The same neighbourhoods at a smaller k, without another search."""
        if k == self.k:
            return self
        if not 1 <= k < self.k:
            raise InputError(f"A graph with k = {self.k} cannot give k = {k}.")
        narrowed = self._narrowed
        if narrowed is None or narrowed.k != k:
            narrowed = self._narrowed = self._narrow(k)
        return narrowed

    @property
    def nearest(self) -> Nearest:
        """The search's result: at least k + 1 locations for each point, if there are as many."""
        return self._search.nearest

    @lazy
    def radius(self) -> np.ndarray:
        """r(x): the distance from each point to its k-th nearest location, or to its farthest."""
        distances = self.nearest.distances[:, : self.k]
        return read_only(distances[:, -1].copy() if distances.size else np.zeros(len(self)))

    @lazy
    def reach(self) -> np.ndarray:
        """The longest distance that ties with `radius`: N(x) is all that lies within it."""
        return read_only(self.radius * TIE_FACTOR)

    @lazy
    def edges(self) -> Edges:
        """N(x): from each point to its neighbouring locations, ties included."""
        return Edges(*map(read_only, edges_with_ties(self._search, self.k, self.reach)))

    @property
    @abc.abstractmethod
    def reverse(self) -> ReverseEdges:
        """To each point from the training locations that count it as a neighbour."""

    def sum_reverse(self, formula: Callable[[ReverseEdges], np.ndarray]) -> np.ndarray:
        """`formula(self.reverse)`, for a formula that only adds up: it may be given parts."""
        return formula(self.reverse)

    @abc.abstractmethod
    def votes(self, weights: np.ndarray) -> np.ndarray:
        """The votes that a row at each point gets from the training rows, copies included.

        Every training row gives `weights[0]` to its nearest row, `weights[1]` to the next, and so
        on to the k-th. Tied rows share the weights of the places that they span. A new point gets
        what it would if it alone were added.
        """

    def neighbor_mean(self, per_location: np.ndarray) -> np.ndarray:
        """Average, over each point's neighbours, a value that each training location has."""
        return self.edges.map(lambda edges: edges.mean(per_location.take(edges.indices)))

    def row_distances(self, exactly_for: np.ndarray | None = None) -> np.ndarray:
        """The distances to each point's k nearest rows (m × k), counting every copy.

        `exactly_for` gives the positions of some points. The result is then for those alone, and
        from an exact search.
        """
        nearest, chosen = self.nearest, slice(None) if exactly_for is None else exactly_for
        if exactly_for is not None:
            nearest = self._search.exactly(exactly_for, min(self.k, nearest.indices.shape[1]))
        distances, indices = nearest.distances[:, : self.k], nearest.indices[:, : self.k]
        counts = self.locations.counts
        if len(counts) == len(self.locations.of_row):
            return distances
        copies = counts[chosen] - 1 if self._search.own else np.zeros(len(indices), np.intp)
        crowded = ((copies > 0) | (counts > 1).take(indices).any(axis=1)).nonzero()[0]
        rows = np.column_stack([copies[crowded], counts.take(indices[crowded])])
        repeats = np.diff(rows.cumsum(axis=1).clip(max=self.k), axis=1, prepend=0)
        with_copies = np.column_stack([np.zeros(len(crowded)), distances[crowded]])
        result = np.empty((len(indices), self.k))
        result[:, : distances.shape[1]] = distances
        result[crowded] = with_copies.repeat(repeats.ravel()).reshape(-1, self.k)
        return result

    def map_blocks(
        self,
        formula: Callable[[Block], np.ndarray],
        by_pairs: bool = True,
        where: np.ndarray | bool = True,
    ) -> np.ndarray:
        """A value for each point, from a formula that works on a `Block` of points at a time.

        Args:
            by_pairs: Whether it visits all pairs of neighbours, and so falls under their limit.
            where: Which points are wanted. The others get NaN.
        """
        points, space = self._search.points, (self.locations, self.index, self.metric)
        return map_blocks(formula, points, self.edges, self.k, *space, by_pairs, where)

    @abc.abstractmethod
    def _narrow(self, k: int) -> Self: ...
