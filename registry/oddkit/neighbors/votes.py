"""Votes for nearest rows, shared fairly among ties and copies."""

import numpy as np

from oddkit.neighbors.edges import TIE_FACTOR, Edges, ReverseEdges
from oddkit.neighbors.ties import starts_tie_group

# Equal totals must compare equal, in whatever order their fractions were added.
_DECIMALS = 10


class Ballots:
    """Where each edge of a training graph stands in its voter's ranking of the other rows."""

    def __init__(self, edges: Edges, counts: np.ndarray) -> None:
        self._edges, self._counts = edges, counts
        self._rows_before = np.zeros(len(edges.indices) + 1, dtype=np.intp)
        counts.take(edges.indices).cumsum(out=self._rows_before[1:])
        # Added to `_rows_before`, it counts from a voter's own copies, which come first.
        self._offset = counts - 1 - self._rows_before[edges.starts[:-1]]

    def training_votes(self, weights: np.ndarray) -> np.ndarray:
        """What one row at each training location receives."""
        edges, counts = self._edges, self._counts
        # Most edges reach one row with a place of its own; then mend those in a tie or crowd.
        place = self._rows_before[:-1] + edges.spread(self._offset)
        shares = np.append(weights, 0.0).take(place, mode="clip")
        first, last, shared = self._shared_places()
        rows = self._rows_before[last + 1] - self._rows_before[first]
        shares[shared] = _share(weights, place[first], rows).repeat(last - first + 1)
        if counts.max() > 1:
            shares *= edges.spread(counts)
        from_copies = _totals(weights).take(counts - 1, mode="clip")
        votes = np.bincount(edges.indices, shares, minlength=len(counts)) + from_copies
        return votes.round(_DECIMALS)

    def new_votes(self, reverse: ReverseEdges, weights: np.ndarray) -> np.ndarray:
        """What each new point would receive if it alone were added."""
        voters, distances = reverse.indices, reverse.distances
        limits = np.stack([np.nextafter(distances / TIE_FACTOR, 0), distances * TIE_FACTOR])
        nearer, no_farther = self._rows_before[self._edges.search(voters, limits)]
        shares = _share(weights, nearer + self._offset[voters], no_farther - nearer + 1)
        return reverse.sum(shares * self._counts[voters]).round(_DECIMALS)

    def _shared_places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first and last edge of each group of tied rows, and all edges in such groups."""
        edges = self._edges
        opens = np.append(starts_tie_group(edges.distances), True)
        opens[edges.starts] = True
        alone = opens[:-1] & opens[1:]
        if self._counts.max() > 1:
            alone &= (self._counts == 1).take(edges.indices)
        shared = (~alone).nonzero()[0]
        return shared[opens[shared]], shared[opens[shared + 1]], shared


def _totals(weights: np.ndarray) -> np.ndarray:
    return np.append(0.0, weights.cumsum())


def _share(weights: np.ndarray, rows_before: np.ndarray, tied_rows: np.ndarray) -> np.ndarray:
    totals = _totals(weights)
    spanned = totals.take(rows_before + tied_rows, mode="clip") - totals.take(
        rows_before, mode="clip"
    )
    return spanned / tied_rows
