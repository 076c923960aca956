"""What straight-line relations between columns say about a missing cell."""

import numpy as np

from oddkit.neighbors.threads import slices

ROUNDS = 12


class LinearModel:
    """A normal distribution, fitted to rows with gaps and without their outliers.

    Attributes:
        rows: The rows that it was fitted to, with their gaps filled.
    """

    def __init__(self, rows: np.ndarray) -> None:
        missing = np.isnan(rows)
        self.rows = np.nan_to_num(rows)
        count, width = rows.shape
        ridge = 1e-6 + (width / count) ** 2
        ordinary = np.ones(count, bool)
        for _ in range(ROUNDS if missing.any() else ROUNDS // 3):
            self.mean = self.rows[ordinary].mean(axis=0)
            centred = self.rows[ordinary] - self.mean
            covariance = centred.T @ centred / len(centred)
            self.precision = np.linalg.inv(
                covariance + np.diag(covariance.diagonal() * ridge + 1e-9)
            )
            self.fill(self.rows, missing)
            centred = self.rows - self.mean
            distances = ((centred @ self.precision) * centred).sum(axis=1)
            ordinary = distances <= max(np.quantile(distances, 0.9), 2 * width + 15)

    def _pull(self, centred: np.ndarray, columns: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding depends on the number of rows.
        return (self.precision[columns] * centred[:, None, :]).sum(axis=2)

    def fill(self, rows: np.ndarray, missing: np.ndarray) -> None:
        """Set the missing cells to their expected values, given the others in their row."""
        gaps = missing.sum(axis=1)
        for count in np.unique(gaps[gaps > 0]):
            alike = np.flatnonzero(gaps == count)
            for piece in slices(len(alike), count * rows.shape[1]):
                some = alike[piece]
                columns = np.nonzero(missing[some])[1].reshape(len(some), count)
                pull = self._pull(np.where(missing[some], 0, rows[some] - self.mean), columns)
                among = self.precision[columns[:, :, None], columns[:, None, :]]
                shift = np.linalg.solve(among, pull[:, :, None])[:, :, 0]
                rows[some[:, None], columns] = self.mean[columns] - shift

    def expect(self, rows: np.ndarray, block: np.ndarray) -> np.ndarray:
        """What all the other columns of each row suggest for those in `block`."""
        centred = rows - self.mean
        centred[:, block] = 0
        weights = np.linalg.solve(self.precision[np.ix_(block, block)], self.precision[block])
        return self.mean[block] - np.column_stack([(centred * w).sum(axis=1) for w in weights])
