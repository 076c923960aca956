"""ABOD's variance over large neighbourhoods of mostly equal cells, such as one-hot rows.

Ties give such a row hundreds of neighbours, but each offset has only a few cells that are not 0.
The sums of w and w² over pairs follow from Σu and Σuuᵀ, less each row's pair with itself.
"""

import numpy as np
from scipy import sparse

from oddkit.neighbors import Block
from oddkit_detectors.abod import neighbor_pairs

_ROWS_SAMPLED = 255
# Below this share of the sums from which it is subtracted, a variance has lost too many digits.
_TRUSTED_SHARE = 1e-4


class SparseRows:
    """The training locations as offsets from the usual value of each column."""

    def __init__(self, points: np.ndarray, usual: np.ndarray) -> None:
        self.usual, self.rows = usual, sparse.csr_array(points - usual)

    @classmethod
    def if_faster(cls, points: np.ndarray, sizes: np.ndarray) -> "SparseRows | None":
        """Return them if that saves time on neighbourhoods of these sizes."""
        # Estimates, in about nanoseconds.
        edges, columns = sizes.sum(), points.shape[1]
        by_pairs = 4 * edges * columns + sizes @ sizes * (2 + columns / 25)
        making = 1e6 + 20 * points.size
        if by_pairs < making:
            return None
        sample = np.sort(points[:: 1 + len(points) // _ROWS_SAMPLED], axis=0)
        usual = sample[len(sample) // 2]
        cells = 2 * np.count_nonzero(sample != usual) / len(sample)
        by_moments = making + edges * (200 + 3 * cells**2)
        return cls(points, usual) if by_moments < by_pairs else None

    def variance(self, block: Block, weighted: bool) -> np.ndarray:
        """The variance of w for each point of a block; NaN where it is in doubt."""
        if block.indices.shape[1] < 3:
            return np.full(len(block.points), np.nan)
        (count, size), columns = block.indices.shape, len(self.usual)
        unit, own = neighbor_pairs.unit_length(block.distances), block.points - self.usual
        owner = np.arange(count).repeat(size)
        a = self.rows[block.indices.ravel()] - sparse.csr_array(own)[owner]
        neighbor = np.arange(count * size).repeat(np.diff(a.indptr))
        point = owner[neighbor]
        values = a.data / unit[point]
        own_w = 1 / np.bincount(neighbor, values * values, count * size)
        weights = np.sqrt(own_w) if weighted else np.ones(len(own_w))
        # Each point gets columns of its own, so that one product gives every point's Σ q u uᵀ.
        roots = np.sqrt(weights)
        values *= (own_w * roots)[neighbor]
        places = point * columns + a.indices
        u = sparse.csr_array((values, places, a.indptr), shape=(count * size, count * columns))
        second = u.T.tocsr() @ u
        second.data *= second.data
        squares = second.sum(axis=1).reshape(count, -1).sum(axis=1)
        first = (roots @ u).reshape(count, -1)

        weights, own_w = weights.reshape(count, -1), own_w.reshape(count, -1)
        pairs = weights.sum(axis=1) ** 2 - np.vecdot(weights, weights)
        mean = (np.vecdot(first, first) - np.vecdot(weights**2, own_w)) / pairs
        variance = (squares - np.vecdot(weights**2, own_w**2)) / pairs - mean**2
        trusted = variance > _TRUSTED_SHARE * squares / pairs
        trusted &= unit > _TRUSTED_SHARE * np.abs(own).max(axis=1)
        return neighbor_pairs.in_true_units(np.where(trusted, variance, np.nan), unit)
