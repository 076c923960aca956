"""Filling missing cells with values that make no row look odd.

A column's median would put a row far from all others wherever columns are correlated, and a
regression would put it between clusters or off a curve. So a missing cell gets the middle value of
a few donors: training rows that are like its row in whatever that column depends on.
"""

from collections.abc import Sequence

import numpy as np

from oddkit.tables.preparing.donors import NEAREST, Bins, Donors
from oddkit.tables.preparing.linear_model import LinearModel
from oddkit.tables.preparing.sampling import sample_rows
from oddkit.tables.preparing.scaling import fit_scaling
from oddkit.threads import slices

MOST_DONORS = 4096
MOST_DONOR_CELLS = 2**19
WILDEST = 1e6
CHUNK_CELLS = 2**21


def choose_donors(X: np.ndarray) -> np.ndarray:
    """A copy of some prepared rows, with at least one value of each column that has any."""
    rows = sample_rows(len(X), min(max(MOST_DONOR_CELLS // X.shape[1], 256), MOST_DONORS))
    if len(rows) < len(X):
        for column in np.flatnonzero((~np.isnan(X[rows])).sum(axis=0) < NEAREST):
            rows = np.union1d(rows, np.flatnonzero(~np.isnan(X[:, column]))[:NEAREST])
    return X[rows]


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
        self.bins = Bins(self.model.real_rows)
        self.inputs = np.repeat(range(len(blocks)), [len(block) for block, _ in blocks])
        self.by_block: dict[range, Donors] = {}

    def _donors(self, block: range, is_category: bool) -> Donors:
        if block not in self.by_block:
            scaling = self.scaling.of_column(block[0])
            step = 0.0 if is_category else scaling.spread / scaling.unit
            self.by_block[block] = Donors(
                self.model, self.bins, self.inputs, block, self.donors[:, block], step
            )
        return self.by_block[block]

    def _comparable(self, X: np.ndarray) -> np.ndarray:
        return self.scaling.apply(X).clip(-WILDEST, WILDEST)

    def _filled(self, X: np.ndarray) -> np.ndarray:
        missing, rows = np.isnan(X), self._comparable(X)
        self.model.fill(rows, missing)
        for block, is_category in self.blocks:
            gaps = np.flatnonzero(missing[:, block[0]])
            if len(gaps) == 0:
                continue
            cells = (gaps, slice(block.start, block.stop))
            if np.isnan(self.donors[:, block[0]]).all():
                X[cells] = 0
                continue
            X[cells] = self._donors(block, is_category).lend(rows[gaps], missing[gaps])
            missing[cells] = False  # Later columns go by this choice.
            for position in block:
                scaled = self.scaling.of_column(position).apply(X[gaps, position])
                rows[gaps, position] = scaled.clip(-WILDEST, WILDEST)
        return X

    def fill(self, X: np.ndarray, rows: np.ndarray) -> None:
        """Fill the missing cells in these rows of `X`, each from its own row alone."""
        for some in slices(len(rows), X.shape[1], CHUNK_CELLS):
            X[rows[some]] = self._filled(X[rows[some]])
