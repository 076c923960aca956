"""The three scales on which `auto` measures a column. None depends on units or on row order.

Tables are held as columns × rows here: NumPy is several times faster along the long axis.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from oddkit.neighbors import in_parallel, slices
from oddkit_detectors.auto.part import Part

# Deviations count towards a column's spread up to this many times its usual one.
_CAP = 20
# Far enough out to rank any real value, and near enough that sums of squares stay finite.
_LARGEST = 1e100
_KNOT_LEVELS = ndtr(np.array([-2, -1, 1, 2]))


class Scales(Part):
    """Each varying column's median, robust spread, range and normal scores."""

    def __init__(self, X: np.ndarray) -> None:
        varies = (X[0] != X).any(axis=0)
        self.constant, self.constant_values = ~varies, np.where(varies, 0, X[0])
        self.kept = np.flatnonzero(varies) if varies.any() else np.array([0])
        # Halves, so that the difference of any two finite values is finite.
        self.half_median, self.half_spread, self.range = np.ones((3, len(self.kept), 1))
        # The normal score is the offset plus, for each piece, slope × clip(value, low, high).
        self.offset = np.zeros_like(self.range)
        self.low, self.high, self.slope = np.zeros((3, len(_KNOT_LEVELS), len(self.kept), 1))

        def learn(piece: slice) -> None:
            for place in range(piece.start, piece.stop):
                self._learn(place, np.sort(X[:, self.kept[place]] / 2))

        in_parallel(learn, slices(len(self.kept), len(X)))

    def broken_constants(self, X: np.ndarray) -> np.ndarray:
        """Mark the cells that differ from a column that never varied."""
        return self.constant & (self.constant_values != X)

    def standard(self, X: np.ndarray) -> np.ndarray:
        """Return X (rows × columns) as varying columns × rows, in spreads from each median."""
        values = np.multiply(X.T[self.kept], 0.5, order="C")
        values -= self.half_median
        values /= self.half_spread
        return values.clip(-_LARGEST, _LARGEST, out=values)

    def compressed(self, standard: np.ndarray) -> np.ndarray:
        """Linear within about two spreads of the median, and logarithmic beyond."""
        return np.arcsinh(standard / 2)

    def by_range(self, standard: np.ndarray) -> np.ndarray:
        """Each column's training range has length 1."""
        return standard / self.range

    def normal_scores(self, standard: np.ndarray) -> np.ndarray:
        """Roughly standard normal, whatever the column's shape, and linear in the far tails."""
        scores, piece = self.offset.repeat(standard.shape[1], axis=1), np.empty_like(standard)
        for low, high, slope in zip(self.low, self.high, self.slope, strict=True):
            scores += np.multiply(standard.clip(low, high, out=piece), slope, out=piece)
        return scores.clip(-_LARGEST, _LARGEST, out=scores)

    def _learn(self, column: int, halves: np.ndarray) -> None:
        self.half_median[column] = median = halves[len(halves) // 2]
        values = halves - median
        # Leaving out the median's own rows keeps a scale for flags and mostly-zero columns.
        deviations = np.abs(values[values != 0])
        if not len(deviations):
            return
        usual = np.partition(deviations, len(deviations) // 2)[len(deviations) // 2]
        capped = np.minimum(deviations / usual, _CAP)
        spread = usual * np.sqrt(np.square(capped).sum() / len(values))
        self.half_spread[column] = spread = max(spread, np.finfo(float).smallest_subnormal)
        values = (values / spread).clip(-_LARGEST, _LARGEST)
        self.range[column] = values[-1] - values[0]
        self._learn_normal_scores(column, values)

    def _learn_normal_scores(self, column: int, values: np.ndarray) -> None:
        others = values[values != 0]
        knots = np.unique([0, *others[(_KNOT_LEVELS * len(others)).astype(int)]])
        midranks = (values.searchsorted(knots, "left") + values.searchsorted(knots, "right")) / 2
        scores = ndtri(midranks / len(values))
        slopes = np.diff(scores) / np.maximum(np.diff(knots), 1 / _LARGEST)
        lows, highs = np.append(-np.inf, knots[1:-1]), np.append(knots[1:-1], np.inf)
        used = np.s_[: len(slopes), column, 0]
        self.low[used], self.high[used], self.slope[used] = lows, highs, slopes
        self.offset[column] = scores[knots == 0] - (slopes * np.clip(0, lows, highs)).sum()
