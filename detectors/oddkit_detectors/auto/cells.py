"""How far each cell lies from what the rest of its row predicts. Tables are columns × rows."""

import functools
import math
from typing import Any

import numpy as np
from scipy import sparse

from oddkit.neighbors import in_parallel, one_blas_thread
from oddkit_detectors.auto.part import Part

# Wide tables are cut into groups of neighbouring columns, so that time is linear in the width, and
# so that a regression has too few weights to learn its rows by heart.
_GROUP_SIZES = (16, 100)
_ROWS_PER_WEIGHT = 6
# In normal scores. A predictor stops at the outer edges, so a wild cell cannot accuse the others.
_EDGES = np.array([-4.0, -1, 0, 1, 4])
# No column is trusted to be predictable to better than this share of its spread.
_BEST_FIT = 0.05


class _Regression(Part):
    """A ridge regression of every column on the features of all the other columns."""

    def _regress(self, features: np.ndarray, targets: np.ndarray, ridge: float) -> None:
        """`features` is columns × features of a column × rows."""
        self.feature_means = features.mean(axis=2, keepdims=True)
        self.target_means = targets.mean(axis=1, keepdims=True)

        def regress(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            own = slice(group[0], group[-1] + 1)
            known = features[own] - self.feature_means[own]
            wanted = targets[own] - self.target_means[own]
            weights = _weights(known, wanted, ridge)
            wanted -= weights @ known.reshape(-1, known.shape[2])
            return weights, np.square(wanted, out=wanted).mean(axis=1)

        groups = np.array_split(np.arange(len(targets)), _group_count(targets))
        # On matrices this small, BLAS's threads cost more than they give.
        with one_blas_thread():
            blocks, squares = zip(*in_parallel(regress, groups), strict=True)
        self.mean_square_miss = np.concatenate(squares)[:, None]
        self.blocks = list(blocks)

    @functools.cached_property
    def _weights(self) -> Any:
        """Unlike BLAS, a sparse product adds in one order in any batch: equal rows tie exactly."""
        return sparse.block_diag([sparse.coo_array(block) for block in self.blocks], "csr")

    def _misses(self, features: np.ndarray, targets: np.ndarray) -> np.ndarray:
        centered = (features - self.feature_means).reshape(-1, targets.shape[1])
        return np.abs(targets - self.target_means - self._weights @ centered)


def _group_count(table: np.ndarray) -> int:
    columns, rows = table.shape
    return math.ceil(columns / np.clip(rows // _ROWS_PER_WEIGHT, *_GROUP_SIZES))


def _weights(features: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    """Solve once with all features, then take each column's own out of its solution."""
    columns, each, rows = features.shape
    flat, own = features.reshape(-1, rows), np.arange(columns)
    inverse = np.linalg.inv(flat @ flat.T / rows + ridge * np.eye(len(flat)))
    weights = (targets @ flat.T / rows @ inverse).reshape(columns, columns, each)
    inverse = inverse.reshape(columns, each, columns, each)
    excess = np.linalg.solve(inverse[own, :, own], weights[own, own, :, None])
    weights -= (inverse * excess[..., None]).sum(axis=1)
    weights[own, own] = 0
    return weights.reshape(columns, -1)


class LinearCells(_Regression):
    """Misses of straight-line predictions, in units of those of the rows that it was given."""

    def __init__(self, values: np.ndarray) -> None:
        ridge = max(0.1 * values.var(axis=1).mean(), 1e-9)
        self._regress(values[:, None], values, ridge)
        self.usual = np.sqrt(self.mean_square_miss + ridge)

    def misses(self, values: np.ndarray) -> np.ndarray:
        """Return each cell's miss."""
        return self._misses(values[:, None], values) / self.usual


class CurvedCells(_Regression):
    """Misses of broken-line predictions of normal scores, in about standard deviations.

    A miss is magnified only as far as its column is predictable. So a rare flag counts by its
    rarity alone, while a category that contradicts another counts for much more.
    """

    def __init__(self, scores: np.ndarray) -> None:
        columns, rows = scores.shape
        # A column of two values has no curve to learn.
        between = (scores.min(axis=1) < scores.T) & (scores.max(axis=1) > scores.T)
        bends = np.count_nonzero(between.any(axis=0)) * (len(_EDGES) - 2)
        weights = (columns + bends) / _group_count(scores)
        self.edges = _EDGES if rows >= _ROWS_PER_WEIGHT * weights else _EDGES[[0, -1]]
        features, tamed = self._features(scores), scores.clip(_EDGES[0], _EDGES[-1])
        self._regress(features, tamed, 0.001 + 1 / rows)
        spread = np.maximum(tamed.std(axis=1, keepdims=True), 1 / rows)
        self.usual = (np.sqrt(self.mean_square_miss) / spread).clip(_BEST_FIT, 1)

    def misses(self, scores: np.ndarray) -> np.ndarray:
        """Return each cell's miss."""
        return self._misses(self._features(scores), scores) / self.usual

    def _features(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, None].clip(self.edges[:-1, None], self.edges[1:, None])
