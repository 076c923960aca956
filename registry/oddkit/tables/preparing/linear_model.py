"""What straight-line relations between columns say about a missing cell."""

from collections.abc import Iterator

import numpy as np

from oddkit.threads import slices

ROUNDS = 12
ROWS_FOR_DOUBT = 128
MOST_INVERSION_WORK = 10**9


class LinearModel:
    """A normal distribution, fitted to rows with gaps and without their outliers.

    Attributes:
        rows: The rows that it was fitted to, with their gaps filled.
        real_rows: The same with each gap at 0, the middle. A filled cell echoes the rest of its
            row, so it is no sign that two columns go together.
    """

    def __init__(self, rows: np.ndarray) -> None:
        missing = np.isnan(rows)
        self.real_rows = np.nan_to_num(rows)
        self.rows = self.real_rows.copy()
        count, width = rows.shape
        ridge = 1e-6 + (width / count) ** 2
        ordinary = np.ones(count, bool)
        rounds = ROUNDS if missing.any() else ROUNDS // 3
        for done in range(np.clip(MOST_INVERSION_WORK // width**3, 1, rounds)):
            # Gaps filled as if they were certain would turn any chance relation into a perfect one.
            doubt = self._doubt(missing[ordinary]) if done else 0.0
            self.mean = self.rows[ordinary].mean(axis=0)
            centred = self.rows[ordinary] - self.mean
            covariance = (centred.T @ centred + doubt) / len(centred)
            self.covariance = covariance + np.diag(covariance.diagonal() * ridge + 1e-9)
            self.precision = np.linalg.inv(self.covariance)
            self.fill(self.rows, missing)
            centred = self.rows - self.mean
            distances = ((centred @ self.precision) * centred).sum(axis=1)
            ordinary = distances <= max(np.quantile(distances, 0.9), 2 * width + 15)

    def _pull(self, centred: np.ndarray, columns: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding depends on the number of rows.
        return (self.precision[columns] * centred[:, None, :]).sum(axis=2)

    def _gaps(self, missing: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Rows with equally many gaps, the gaps' columns, and the precision among those."""
        gaps = missing.sum(axis=1)
        for count in np.unique(gaps[gaps > 0]):
            alike = np.flatnonzero(gaps == count)
            for piece in slices(len(alike), count * missing.shape[1]):
                some = alike[piece]
                columns = np.nonzero(missing[some])[1].reshape(len(some), count)
                yield some, columns, self.precision[columns[:, :, None], columns[:, None, :]]

    def _doubt(self, missing: np.ndarray) -> np.ndarray:
        """The covariance of the missing cells, given the others, summed over shuffled rows."""
        total, sample = np.zeros(self.precision.size), missing[:ROWS_FOR_DOUBT]
        for _, columns, among in self._gaps(sample):
            cells = columns[:, :, None] * missing.shape[1] + columns[:, None, :]
            np.add.at(total, cells.ravel(), np.linalg.inv(among).ravel())
        return total.reshape(self.precision.shape) * len(missing) / len(sample)

    def fill(self, rows: np.ndarray, missing: np.ndarray) -> None:
        """Set the missing cells to their expected values, given the others in their row."""
        for some, columns, among in self._gaps(missing):
            pull = self._pull(np.where(missing[some], 0, rows[some] - self.mean), columns)
            shift = np.linalg.solve(among, pull[:, :, None])[:, :, 0]
            rows[some[:, None], columns] = self.mean[columns] - shift

    def line_from_all(self, block: range) -> np.ndarray:
        """The slopes that predict a block's first column from every column outside the block."""
        slopes = -np.linalg.solve(self.precision[np.ix_(block, block)], self.precision[block])[0]
        slopes[block] = 0
        return slopes

    def lines_from(self, columns: np.ndarray, usable: np.ndarray, target: int) -> np.ndarray:
        """For each mask over `columns`, the slopes that predict the target from those in it."""
        both = usable[:, :, None] & usable[:, None, :]
        among = np.where(both, self.covariance[np.ix_(columns, columns)], np.eye(len(columns)))
        return np.linalg.solve(among, (usable * self.covariance[columns, target])[..., None])[
            ..., 0
        ]
