"""Scoring a table that has too few distinct rows for a formula on densities or angles.

Such a formula compares a location's neighbourhood with those of its neighbours. Among hardly more
than k locations every neighbourhood is the whole table. On the ratings 1 to 5, each given a hundred
times, and one of 55, LOF gives the 55 the lowest score. Counting the copies settles it: the 55 is
50 steps from its k-th nearest row, and every other row is none.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oddkit.neighbors import TIE_FACTOR, NeighborGraph, Neighborhoods

_FAR = 3  # Steps


@dataclass(frozen=True)
class RowDistance:
    """The distance to a point's k-th nearest row, copies included, in typical steps.

    Attributes:
        k: The graph's, but no more than half the rows.
        step: The median row's such distance or, if more, its distance to another location.
        limit: The detector's `score_limit`.
    """

    k: int
    step: float
    limit: float

    @classmethod
    def if_formula_fails(
        cls, graph: NeighborGraph, scores: np.ndarray, limit: float
    ) -> Self | None:
        """Return it if the graph has few locations and their `scores` are plainly wrong."""
        counts, of_row = graph.locations.counts, graph.locations.of_row
        if len(counts) > 2 * graph.k + 1:
            return None
        k = min(graph.k, max(1, len(of_row) // 2))
        distances = graph.row_distances()[:, k - 1]
        if len(counts) == 1:
            return cls(k, float(np.abs(graph.points).max()) or 1.0, limit)
        steps = np.maximum(distances, graph.nearest.distances[:, 0])
        step = float(np.quantile(steps[of_row], 0.5, method="lower"))
        far, lone = distances > _FAR * step, counts <= graph.k
        no_pairs = len(counts) == 2 < len(of_row)
        missed = no_pairs or _outranked(scores, far) or _outranked(scores, lone)
        return cls(k, step, limit) if missed else None

    def scores(self, hoods: Neighborhoods) -> np.ndarray:
        """1 for a point with k copies, and rising; or from 1 below the limit, and nearing it."""
        steps = 1 + hoods.row_distances()[:, self.k - 1] / self.step
        return steps if np.isinf(self.limit) else self.limit - 1 / steps


def _outranked(scores: np.ndarray, chosen: np.ndarray) -> bool:
    """Whether one of the chosen locations scores no higher than one of the others."""
    if chosen.all() or not chosen.any():
        return False
    rival = scores[~chosen].max()
    return bool(scores[chosen].min() <= max(rival * TIE_FACTOR, rival / TIE_FACTOR))


def rank_clusters_last(graph: NeighborGraph, scores: np.ndarray) -> None:
    """Give each location of more than k rows the lowest score, and every other a higher one."""
    crowded = graph.locations.counts > graph.k
    if crowded.any():
        lowest = scores.min()
        np.maximum(scores, np.nextafter(lowest, np.inf), out=scores)
        scores[crowded] = lowest
