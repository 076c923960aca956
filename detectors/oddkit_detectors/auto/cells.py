"""How far each cell lies from what the rest of its row predicts. Tables are columns × rows."""

import math

import numpy as np

from oddkit.threads import in_parallel, one_blas_thread, slices
from oddkit_detectors.auto.part import Part

# Wide tables are cut into groups of neighbouring columns, so that time is linear in the width, and
# so that a regression has too few weights to learn its rows by heart.
_GROUP_SIZES = (16, 100)
_ROWS_PER_WEIGHT = 6
# In normal scores. A predictor stops at the outer edges, so a wild cell cannot accuse the others.
_EDGES = np.array([-4.0, -1, 0, 1, 4])
# No column is trusted to be predictable to better than this share of its spread.
_BEST_FIT = 0.05
_TILE_ROWS = 24


class _Regression(Part):
    """A ridge regression of every column on the features of all the other columns."""

    def _features(self, values: np.ndarray) -> np.ndarray:
        """What predicts the others: columns × features of a column × rows."""
        return values[:, None]

    def _regress(self, values: np.ndarray, ridge: float) -> None:
        self.target_means = values.mean(axis=1, keepdims=True)

        def regress(group: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            def sums(rows: slice) -> tuple[np.ndarray, ...]:
                wanted = values[group, rows]
                known = self._features(wanted).reshape(-1, wanted.shape[1])
                wanted = wanted - self.target_means[group]
                return (
                    known.sum(axis=1),
                    known @ known.T,
                    wanted @ known.T,
                    np.vecdot(wanted, wanted),
                )

            count = values.shape[1]
            parts = zip(*in_parallel(sums, slices(count, len(group))), strict=True)
            means, squares, products, variances = (sum(part) / count for part in parts)
            squares -= np.outer(means, means)
            weights = _weights(squares, products, ridge)
            misses = variances - np.vecdot(weights, 2 * products - weights @ squares)
            return weights, means.reshape(len(group), -1, 1), np.maximum(misses, 0)

        groups = np.array_split(np.arange(len(values)), _group_count(values))
        # On matrices this small, BLAS's threads cost more than they give.
        with one_blas_thread():
            blocks, means, misses = zip(*in_parallel(regress, groups), strict=True)
        self.blocks, self.feature_means = list(blocks), np.concatenate(means)
        self.mean_square_miss = np.concatenate(misses)[:, None]

    def _misses(self, targets: np.ndarray) -> np.ndarray:
        features = self._features(targets)
        # BLAS adds in an order that depends on a product's shape. On tiles of one shape, equal rows
        # tie exactly in any batch.
        count, tiles = targets.shape[1], -(-targets.shape[1] // _TILE_ROWS)
        centered = np.empty((*features.shape[:2], tiles * _TILE_ROWS))
        np.subtract(features, self.feature_means, out=centered[..., :count])
        centered[..., count:] = 0
        predicted, start = np.empty((len(targets), tiles * _TILE_ROWS)), 0
        for block in self.blocks:
            own = np.s_[start : (start := start + len(block))]
            known, out = (
                each[own].reshape(-1, tiles, _TILE_ROWS).swapaxes(0, 1)
                for each in (centered, predicted)
            )
            np.matmul(block, known, out=out)
        misses = targets - self.target_means
        misses -= predicted[:, :count]
        return np.abs(misses, out=misses)


def _group_count(table: np.ndarray) -> int:
    columns, rows = table.shape
    return math.ceil(columns / np.clip(rows // _ROWS_PER_WEIGHT, *_GROUP_SIZES))


def _weights(squares: np.ndarray, products: np.ndarray, ridge: float) -> np.ndarray:
    """Solve once with all features, then take each column's own out of its solution.

    `squares` is the features' covariance, and `products` that of the columns with the features.
    """
    columns, each = len(products), len(squares) // len(products)
    own, inverse = np.arange(columns), np.linalg.inv(squares + ridge * np.eye(len(squares)))
    weights = (products @ inverse).reshape(columns, columns, each)
    inverse = inverse.reshape(columns, each, columns, each)
    excess = np.linalg.solve(inverse[own, :, own], weights[own, own, :, None])
    weights -= (inverse * excess[..., None]).sum(axis=1)
    weights[own, own] = 0
    return weights.reshape(columns, -1)


class LinearCells(_Regression):
    """Misses of straight-line predictions, in units of those of the rows that it was given."""

    def __init__(self, values: np.ndarray) -> None:
        ridge = max(0.1 * values.var(axis=1).mean(), 1e-9)
        self._regress(values, ridge)
        self.usual = np.sqrt(self.mean_square_miss + ridge)

    def misses(self, values: np.ndarray) -> np.ndarray:
        """Return each cell's miss."""
        return self._misses(values) / self.usual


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
        tamed = scores.clip(_EDGES[0], _EDGES[-1])
        self._regress(tamed, 0.001 + 1 / rows)
        spread = np.maximum(tamed.std(axis=1, keepdims=True), 1 / rows)
        self.usual = (np.sqrt(self.mean_square_miss) / spread).clip(_BEST_FIT, 1)

    def misses(self, scores: np.ndarray) -> np.ndarray:
        """Return each cell's miss."""
        return self._misses(scores) / self.usual

    def _features(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, None].clip(self.edges[:-1, None], self.edges[1:, None])
