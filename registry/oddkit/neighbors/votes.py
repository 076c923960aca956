"""Votes for nearest rows, shared fairly among ties and copies."""

import functools

import numpy as np

from oddkit.neighbors.edges import TIE_FACTOR, Edges, ReverseEdges
from oddkit.neighbors.lazy import lazy
from oddkit.neighbors.ties import starts_tie_group
from oddkit.threads import in_parallel, slices

# Equal totals must compare equal, in whatever order their fractions were added.
_DECIMALS = 10


class Ballots:
    """Each training row's ranking of the other rows: its own copies first, then along its edges."""

    def __init__(self, edges: Edges, counts: np.ndarray) -> None:
        self._edges, self._counts = edges, counts
        self._has_copies = bool(counts.max() > 1)

    def training_votes(self, weights: np.ndarray) -> np.ndarray:
        """What one row at each training location receives."""
        edges, counts = self._edges, self._counts
        shares = np.empty(len(edges.indices))

        def vote(voters: slice) -> None:
            given = self._shares(edges.part(voters), counts[voters], weights)
            shares[edges.starts[voters.start] : edges.starts[voters.stop]] = given

        in_parallel(vote, slices(len(counts), len(shares) // len(counts)))
        votes = _totals(weights).take(counts - 1, mode="clip")  # From its own copies.
        np.add.at(votes, edges.indices, shares)
        return votes.round(_DECIMALS)

    def new_votes(self, reverse: ReverseEdges, weights: np.ndarray) -> np.ndarray:
        """What each new point would receive if it alone were added."""
        edges, voters, reach = self._edges, reverse.indices, reverse.distances * TIE_FACTOR
        first, copies = edges.starts.take(voters), self._counts.take(voters)
        nearer = edges.search(voters, reverse.distances / TIE_FACTOR)
        no_farther = nearer.copy()
        tied = (edges.distances.take(nearer, mode="clip") <= reach).nonzero()[0]
        if len(tied):
            no_farther[tied] = edges.search(voters[tied], reach[tied])
        if self._has_copies:
            first, nearer, no_farther = map(self._rows_before.take, (first, nearer, no_farther))
        shares = _share(weights, copies - 1 + nearer - first, no_farther - nearer + 1)
        return reverse.sum(shares * copies).round(_DECIMALS)

    @lazy
    def _rows_before(self) -> np.ndarray:
        return _totals(self._counts.take(self._edges.indices))

    def _shares(self, edges: Edges, copies: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """What each edge of some voters carries to one row at its far end."""
        opens = np.append(starts_tie_group(edges.distances), True)
        opens[edges.starts] = True
        alone = opens[:-1] & opens[1:]
        if self._has_copies:
            rows = self._counts.take(edges.indices)
            alone &= rows == 1
            rows_before = _totals(rows)
        else:
            rows_before = np.arange(len(opens))
        place = rows_before[:-1] + edges.spread(copies - 1 - rows_before[edges.starts[:-1]])
        # Most edges reach one row that has a place to itself. Then mend the others.
        shares = np.append(weights, 0.0).take(place, mode="clip")
        shared = (~alone).nonzero()[0]
        first, after = shared[opens[shared]], shared[opens[shared + 1]] + 1
        tied_rows = rows_before[after] - rows_before[first]
        shares[shared] = _share(weights, place[first], tied_rows).repeat(after - first)
        return shares * edges.spread(copies) if copies.max() > 1 else shares


def _totals(values: np.ndarray) -> np.ndarray:
    """The sum of the values before each position, up to one past the last."""
    totals = np.zeros(len(values) + 1, dtype=values.dtype)
    values.cumsum(out=totals[1:])
    return totals


def _share(weights: np.ndarray, rows_before: np.ndarray, tied_rows: np.ndarray) -> np.ndarray:
    total_up_to = functools.partial(_totals(weights).take, mode="clip")
    return (total_up_to(rows_before + tied_rows) - total_up_to(rows_before)) / tied_rows
