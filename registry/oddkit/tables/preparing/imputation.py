"""Filling missing cells with values that make no row look odd.

A column's median would put a row far from all others wherever columns are correlated, and a
regression would put it between clusters or off a curve. So a missing cell gets the middle value of
a few donors: training rows that are like its row in whatever that column depends on.
"""

from collections.abc import Sequence

import numpy as np

from oddkit.neighbors.search import Index
from oddkit.neighbors.threads import slices
from oddkit.tables.preparing.linear_model import LinearModel
from oddkit.tables.preparing.sampling import sample_rows
from oddkit.tables.preparing.scaling import fit_scaling, standard_ranks

MOST_DONORS = 4096
MOST_DONOR_CELLS = 2**19
NEAREST = 5
BINS = 16
MOST_CLUES = 3
WILDEST = 1e6
CHUNK_CELLS = 2**22


def choose_donors(X: np.ndarray) -> np.ndarray:
    """A copy of some prepared rows, with at least one value of each column that has any."""
    rows = sample_rows(len(X), min(max(MOST_DONOR_CELLS // X.shape[1], 256), MOST_DONORS))
    if len(rows) < len(X):
        for column in np.flatnonzero((~np.isnan(X[rows])).sum(axis=0) < NEAREST):
            rows = np.union1d(rows, np.flatnonzero(~np.isnan(X[:, column]))[:NEAREST])
    return X[rows]


def _explained(bins: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The share of a target's variation that each binned column explains, beyond chance."""
    ranks = standard_ranks(target)
    size = bins.shape[1] * BINS
    sums = np.bincount(bins.ravel(), np.repeat(ranks, bins.shape[1]), size)
    between = sums**2 / np.maximum(np.bincount(bins.ravel(), minlength=size), 1)
    return (between.reshape(-1, BINS).sum(axis=1) - 2.5 * BINS) / len(target)


class _Donors:
    """The rows that have a value for one input column, and the way to the nearest of them."""

    def __init__(self, imputer: "Imputer", block: np.ndarray, is_category: bool) -> None:
        known = ~np.isnan(imputer.donors[:, block[0]])
        self.block, self.model = block, imputer.model
        self.values = imputer.donors[known][:, block]
        rows = self.model.rows[known]
        self.expected = self.model.expect(rows, block)
        own = rows[:, block[0]]
        errors = own - self.expected[:, 0]
        bins = imputer.bins[known]
        explained = np.maximum(_explained(bins, own), _explained(bins, errors))
        explained[block] = 0
        best = np.argsort(-explained, kind="stable")[:MOST_CLUES]
        self.clues = best[explained[best] > 0.02]
        self.weights = np.sqrt(explained[self.clues])
        # A straight line that explains nothing would only blur the other clues.
        agreement = np.mean(standard_ranks(own) * standard_ranks(self.expected[:, 0]))
        self.trust = np.sqrt(max(agreement**2 - 2 * rows.shape[1] / len(rows), 1e-4))
        self.index = Index(self._features(rows, self.expected), "euclidean")
        # Along a close straight line, a donor's value is moved to where the row is.
        close = np.median(np.abs(errors)) < 0.5 * np.median(np.abs(own - np.median(own)))
        slides = close and not is_category and len(np.unique(own)) > BINS
        scaling = imputer.scaling.of_column(block[0])
        self.slope = scaling.spread / scaling.unit if slides else 0.0

    def _features(self, rows: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return np.hstack([expected * self.trust, rows[:, self.clues] * self.weights])

    def values_for(self, rows: np.ndarray) -> np.ndarray:
        expected = self.model.expect(rows, self.block)
        count = min(NEAREST, len(self.values))
        _, nearest = self.index.nearest(count, self._features(rows, expected))
        offers = self.values[nearest, 0] + self.slope * (
            expected[:, :1] - self.expected[nearest, 0]
        )
        middle = (np.arange(len(rows)), np.argsort(offers, axis=1, kind="stable")[:, count // 2])
        values = self.values[nearest[middle]]
        values[:, 0] = offers[middle].clip(self.values[:, 0].min(), self.values[:, 0].max())
        return values


class Imputer:
    """Fills missing cells from the rows that `choose_donors` gave."""

    def __init__(self, donors: np.ndarray, blocks: Sequence[tuple[range, bool]]) -> None:
        """`blocks` has each input column's positions, and whether it is a category."""
        # Ties between donors then depend neither on the rows' order nor on their values.
        shuffle = np.random.default_rng(0).permutation(len(donors))
        self.donors = donors[np.lexsort(donors.T)][shuffle]
        self.blocks = blocks
        self.scaling = fit_scaling(self.donors, "robust")
        self.model = LinearModel(self._comparable(self.donors))
        ranks = [np.searchsorted(np.sort(column), column) for column in self.model.rows.T]
        self.bins = np.array(ranks).T * BINS // len(donors) + BINS * np.arange(donors.shape[1])
        self.by_column: dict[int, _Donors] = {}

    def _comparable(self, X: np.ndarray) -> np.ndarray:
        return self.scaling.apply(X).clip(-WILDEST, WILDEST)

    def _filled(self, X: np.ndarray) -> np.ndarray:
        missing, rows = np.isnan(X), self._comparable(X)
        self.model.fill(rows, missing)
        for positions, is_category in self.blocks:
            first, block = positions[0], np.array(positions)
            gaps = np.flatnonzero(missing[:, first])
            if len(gaps) == 0:
                continue
            if np.isnan(self.donors[:, first]).all():
                X[np.ix_(gaps, block)] = 0
                continue
            if first not in self.by_column:
                self.by_column[first] = _Donors(self, block, is_category)
            X[np.ix_(gaps, block)] = self.by_column[first].values_for(rows[gaps])
            for position in positions:  # Later columns go by this choice.
                scaled = self.scaling.of_column(position).apply(X[gaps, position])
                rows[gaps, position] = scaled.clip(-WILDEST, WILDEST)
        return X

    def fill(self, X: np.ndarray, rows: np.ndarray) -> None:
        """Fill the missing cells in these rows of `X`, each from its own row alone."""
        for some in slices(len(rows), X.shape[1], CHUNK_CELLS):
            X[rows[some]] = self._filled(X[rows[some]])
