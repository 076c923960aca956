"""Approximate search: how many cells a row must visit for a given recall, and whether that pays.

A sample of rows is searched exactly. For each of their true neighbours, the ranking of the cells
shows how many visits it takes to find it, so the recall and the cost of any number of visits are
known before the search starts. docs/approximate-search.md has the method.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oddkit.native import Floats
from oddkit.neighbors._native import (
    MAX_COARSE_COLUMNS,
    Edges,
    NativeCells,
    NativeIndex,
    Nearest,
    Report,
    Table,
    pair_cycles,
    plain,
)
from oddkit.neighbors.lazy import lazy

_FEWEST_SAMPLES, _MOST_SAMPLES = 512, 4096
_MISSES_IN_SAMPLE = 25  # At least so many rows' worth of missed neighbours are expected.
_NEIGHBORS_SAMPLED = 20
_STANDARD_ERRORS = 3
_CELLS_A_ROOT = 2  # Ranking more cells would cost more than their smaller size saves.
_LOST_TO_ROUNDING = 0.2  # Of the misses that are allowed
_HUDDLED = 0.006  # Of a row's length: about where `keys_blur` in C begins to hold
_TREE_COLUMNS = 64  # From here on, finding out whether a tree suits costs more than the cells do.

# Costs are counted in pairs of rows that a scan compares, for each query.
_BUILDING = 700  # Besides one ranking of the cells
_DEARER_IN_CELLS = 1.5
_SHARED_KEYS = 0.7  # The saving of an exact scan among a table's own rows
_AT_RISK = 0.2  # The share of an exact search that may go on cells which then prove useless


def sample_size(recall: float) -> int:
    """The number of rows on which this recall is measured."""
    return min(max(math.ceil(_MISSES_IN_SAMPLE / (1 - recall)), _FEWEST_SAMPLES), _MOST_SAMPLES)


def _cell_count(rows: int) -> int:
    return round(_CELLS_A_ROOT * math.sqrt(rows))


def _outlay(rows: int, recall: float) -> int:
    """What each row pays before it is known whether the cells will serve."""
    return sample_size(recall) + _cell_count(rows) + _BUILDING


def repays_building(rows: int, queries: int, recall: float) -> bool:
    """Whether so many queries are worth cells that serve nothing else."""
    return recall < 1 and _outlay(rows, recall) < _AT_RISK * queries


def _spare_rows(k: int) -> int:
    """How many more than k rows 8-bit keys shortlist. Rows are measured eight at a time."""
    return min(k, -(-(k + 3 + k // 32) // 8) * 8 - k)


@dataclass
class _Sample:
    """Some queries, by position, and their true neighbours.

    Attributes:
        blurred: Which of those 8-bit keys could well push off a shortlist.
        huddled: The share with neighbours so near that the cells leave them to an exact scan.
    """

    positions: np.ndarray
    truth: Nearest
    blurred: np.ndarray
    huddled: float

    @classmethod
    def of(cls, index: NativeIndex, k: int, queries: Table | None, size: int) -> Self:
        rows, own = index.rows if queries is None else queries, int(queries is None)
        positions = np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))
        found = index.nearest(own + k + _spare_rows(k) + 1, rows[positions])
        truth = Nearest(found.distances[:, own : own + k], found.indices[:, own : own + k])
        centre = np.median(plain(index.rows[found.indices[:65, -1]]), axis=0)
        with np.errstate(all="ignore"):
            offsets = plain(rows[positions]) - centre
            steps = np.abs(offsets).max(axis=1, keepdims=True) / 127
            apart = np.sqrt(2 * found.distances) if index.metric == "cosine" else found.distances
            true, rival = apart[:, own : own + k], apart[:, -1:]
            # Rounding both rows moves a distance by about 0.4 steps. Copies round alike.
            blurred = ~(rival - true > 0.5 * steps) & (rival > 0)
            huddled = (true[:, -1] > 0) & (true[:, -1] < _HUDDLED * np.linalg.norm(offsets, axis=1))
        return cls(positions, truth, blurred, float(huddled.mean()))

    def recall_of(self, found: Nearest) -> float:
        """The share of the true neighbours that were found. A tied row is as good as another."""
        distances, true = found.distances[self.positions], self.truth.distances
        radius = true[:, -1:]
        tied = np.minimum((distances == radius).sum(axis=1), (true == radius).sum(axis=1))
        return float(((distances < radius).sum() + tied.sum()) / true.size)


@dataclass(frozen=True)
class _Effort:
    """A number of cells to visit, and the share of a sample's neighbours that lie in them."""

    probes: int
    recall: float


@dataclass
class Approximation:
    """The cells of a table for one k, and the visits that reach a recall.

    Attributes:
        exact: The table's index, which answers wherever that is as quick.
        scan: Its index with the scan engine, which may be the same one.
        thorough: Whether to go well beyond the recall, as `Index` describes.
        may_be_coarse: False once 8-bit keys have fallen short.
    """

    exact: NativeIndex
    scan: NativeIndex
    k: int
    recall: float
    thorough: bool
    may_be_coarse: bool = True

    @staticmethod
    def indexes(rows: Table, metric: str, recall: float) -> tuple[NativeIndex, NativeIndex | None]:
        """Return an exact index, and a scan to build cells on unless they could hardly pay."""
        count, columns = rows.shape
        if not repays_building(count, round(count * _SHARED_KEYS**2), recall):
            return NativeIndex(rows, metric), None
        exact = NativeIndex(rows, metric, "likely scan" if columns >= _TREE_COLUMNS else "fastest")
        if _outlay(count, recall) * pair_cycles(metric, columns) > _AT_RISK * exact.cycles:
            return exact, None
        return exact, exact if exact.engine == "scan" else NativeIndex(rows, metric, "scan")

    def measured(self, queries: Table | None, report: Report) -> Nearest:
        """Search for the table's own rows or many new ones, with the effort that a sample needs."""
        if queries is None:
            sample, effort = self._sample, self._own_effort
        else:
            sample = _Sample.of(self.exact, self.k, queries, sample_size(self.recall))
            effort = self._effort(queries, sample, forward=True, backward=False)
        if effort is not None:
            found = self._cells.nearest(queries, effort.probes, report)
            found.recall = sample.recall_of(found)
            if found.recall >= self.recall:
                return found
            del found
        if self._is_coarse and (effort or sample.blurred.mean() > self._rounding_allowed):
            return replace(self, may_be_coarse=False).measured(queries, report)
        return self.exact.nearest(self.k, queries, report)

    def each_alone(self, queries: Table, report: Report) -> Nearest:
        """Search for new rows, with the effort that the table's own would need if they were new."""
        if (effort := self._new_effort) is None:
            return self.exact.nearest(self.k, queries, report)
        found = self._cells.nearest(queries, effort.probes, report)
        found.recall = effort.recall
        return found

    def containing(self, queries: Table, radii: Floats, max_edges: int) -> Edges | None:
        """Find the rows that would count each query among their k nearest, given their radii.

        None if exact search is as quick.
        """
        if (effort := self._reverse_effort) is None:
            return None
        return self._cells.containing(queries, radii, effort.probes, max_edges)

    @lazy
    def _cells(self) -> NativeCells:
        count = _cell_count(len(self.scan.rows))
        return NativeCells(self.scan, count, self.k, _spare_rows(self.k) if self._is_coarse else 0)

    @lazy
    def _is_coarse(self) -> bool:
        """Whether 8-bit keys, which are twice as quick, would lose next to nothing."""
        return (
            self.may_be_coarse
            and self.scan.metric in ("euclidean", "cosine")
            and self.scan.rows.shape[1] <= MAX_COARSE_COLUMNS
            and self._sample.blurred.mean() <= self._rounding_allowed
        )

    @property
    def _rounding_allowed(self) -> float:
        return _LOST_TO_ROUNDING * (1 - self.recall)

    @lazy
    def _sample(self) -> _Sample:
        return _Sample.of(self.exact, self.k, None, sample_size(self.recall))

    @lazy
    def _own_effort(self) -> _Effort | None:
        return self._effort(self.scan.rows, self._sample, forward=True, backward=True)

    @lazy
    def _new_effort(self) -> _Effort | None:
        return self._effort(self.scan.rows, self._sample, forward=True, backward=False)

    @lazy
    def _reverse_effort(self) -> _Effort | None:
        return self._effort(self.scan.rows, self._sample, forward=False, backward=True)

    def _effort(
        self, queries: Table, sample: _Sample, forward: bool, backward: bool
    ) -> _Effort | None:
        """The fewest visits that surely reach the recall; None if exact search is as quick.

        A neighbour is found `forward` if the query visits its cell, and `backward` if it visits the
        query's.
        """
        mutual = forward and backward
        cells, rows = self._cells, self.scan.rows
        budget = self.exact.cycles / pair_cycles(self.scan.metric, rows.shape[1]) / _DEARER_IN_CELLS
        budget *= _SHARED_KEYS if mutual else 1 / _SHARED_KEYS
        columns = np.linspace(0, self.k - 1, min(self.k, _NEIGHBORS_SAMPLED)).round().astype(int)
        neighbors = sample.truth.indices[:, columns]
        most = 8
        while True:
            most = min(4 * most, cells.count)
            ranked = cells.rank(queries[sample.positions], most)
            cost = (
                cells.count + sample.huddled * len(rows) + cells.sizes[ranked].mean(axis=0).cumsum()
            )
            needed = np.full(neighbors.shape, most + 1)
            if forward:
                needed = _visits_until(ranked, cells.of_row[neighbors])
            if backward:
                home = cells.of_row[sample.positions, None]
                needed[mutual & (cells.of_row[neighbors] == home)] = 0
                far = (needed > 1).nonzero()
                theirs = cells.rank(rows[neighbors[far]], most)
                needed[far] = np.minimum(needed[far], _visits_until(theirs, home[far[0]])[:, 0])
            needed[sample.blurred[:, columns] & self._is_coarse] = most + 1
            affordable = int((cost < budget).sum())
            is_last = affordable < most or most == cells.count
            for probes in range(1, affordable + 1):
                if _lower_bound(needed <= probes) >= self.recall:
                    wanted = _thorough(probes) if self.thorough else probes
                    if wanted > most and not is_last:
                        break
                    probes = min(wanted, affordable)
                    return _Effort(probes, float((needed <= probes).mean()))
            if is_last:
                return None


def _thorough(probes: int) -> int:
    """The visits that keep ROC AUC near exact search's. A few more cost little beside the rest."""
    return min(5 * probes, 2 * probes + 16)


def _visits_until(ranked: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """How far down its row of `ranked` each wanted cell is; one past the end if it is not there."""
    is_wanted = wanted[:, :, None] == ranked[:, None, :]
    return np.where(is_wanted.any(axis=2), is_wanted.argmax(axis=2), ranked.shape[1]) + 1


def _lower_bound(found: np.ndarray) -> float:
    """The least recall that all rows could well have, given which of a sample's were found."""
    shares = found.mean(axis=1)
    error = shares.std() / math.sqrt(len(shares)) + 1 / found.size  # Not 0 with nothing missed
    return float(shares.mean() - _STANDARD_ERRORS * error)
