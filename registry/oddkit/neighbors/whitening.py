"""The Mahalanobis distance, as the Euclidean one between whitened rows."""

import numpy as np

from oddkit.errors import InputError
from oddkit.threads import in_parallel, one_blas_thread, slices

MAX_COLUMNS = 10_000
LEAST_VARIANCE = 1e-12
"""No direction counts as varying less than this, in columns that are scaled to variance 1."""
_FARTHEST = 1e150
# BLAS rounds a row differently at the ragged edge of a product. Its tiles all divide this.
_ROWS_AT_ONCE = 192


class Whitening:
    """The linear map that gives some rows the mean 0 and the sample covariance I.

    Where they do not vary at all, such as in a constant column or along an exact sum, they stay
    at distance 0, as under the pseudo-inverse. A new row that does differ there is very far.

    Args:
        rows: Finite values.
        counts: How many rows each stands for; by default, one.
    """

    def __init__(self, rows: np.ndarray, counts: np.ndarray | None = None) -> None:
        if rows.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"The mahalanobis metric takes up to {MAX_COLUMNS:,} columns, "
                f"but X has {rows.shape[1]:,}."
            )
        weights = np.ones(len(rows)) if counts is None else counts.astype(np.float64)
        largest = np.maximum(rows.max(axis=0), -rows.min(axis=0)).astype(np.float64)
        self._unit = np.ldexp(1.0, np.frexp(largest)[1] - 1)  # A power of two divides exactly.
        self._first = rows[0] / self._unit  # A constant column's mean is then exactly 0.
        pieces = slices(len(rows), rows.shape[1], max(1 << 20, 256 * rows.shape[1]))
        with one_blas_thread():
            self._mean = np.zeros(rows.shape[1])
            total = sum(weights[piece] @ self._centred(rows[piece]) for piece in pieces)
            self._mean = total / weights.sum()
            covariance = np.zeros((rows.shape[1],) * 2)
            for piece in pieces:
                weighted = self._centred(rows[piece]) * np.sqrt(weights[piece, None])
                covariance += weighted.T @ weighted
            covariance /= max(weights.sum() - 1, 1)
            spread = np.sqrt(covariance.diagonal())
            spread[spread == 0] = 1
            variances, directions = np.linalg.eigh(covariance / spread / spread[:, None])
        self._matrix = directions / spread[:, None] / np.sqrt(variances.clip(LEAST_VARIANCE))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Return the whitened rows. Each is the same, to the bit, in any company."""
        count, columns = rows.shape
        whitened = np.empty((count, columns))

        def whiten(piece: slice) -> None:
            centred = self._centred(rows[piece])
            padded = np.zeros((-(-len(centred) // _ROWS_AT_ONCE), _ROWS_AT_ONCE, columns))
            padded.reshape(-1, columns)[: len(centred)] = centred
            whitened[piece] = (padded @ self._matrix).reshape(-1, columns)[: len(centred)]

        with one_blas_thread():
            in_parallel(whiten, slices(count, 1, 8 * _ROWS_AT_ONCE))
        return whitened

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return (rows / self._unit - self._first - self._mean).clip(-_FARTHEST, _FARTHEST)
