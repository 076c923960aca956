import numpy as np

from oddkit import Detector
from oddkit.neighbors import Index, slices
from oddkit_detectors._auto_cells import CurvedCells, LinearCells
from oddkit_detectors._auto_scales import Scales

_SAMPLE = 8192
_LANDMARKS = 256
_ORDINARY_SHARE = 0.9
_ALARM_QUANTILE = 0.98
_ALARM_WEIGHT = 6
_CELLS_AT_ONCE = 1 << 16


class AutoDetector(Detector):
    r"""The default: far from the ordinary rows, or holding a cell that its row contradicts.

    It takes raw numeric columns, and has nothing to tune.

    ## Formula

    The tenth of the rows that lie farthest from the rest is set aside, so that anomalies cannot
    vouch for each other. The others are the ordinary rows, and 256 of them serve as landmarks.
    Three measures then have an equal say:

    - $a$, the mean Manhattan distance to the nearest tenth of the landmarks, on robustly scaled
      columns with their tails compressed;
    - $b$, the mean Euclidean distance to the nearest tenth, on columns scaled by their range;
    - $c$, the largest miss when each cell is predicted linearly from the rest of its row.

    A fourth, $e$, is the largest miss of a curved prediction on columns made roughly normal. It
    counts only beyond its 98th percentile $q$, and lifts a row with one wrong cell to the top.
    With $s$ a measure's mean absolute deviation from its median,

    $$\text{score}(x) = \frac{a(x)}{s_a} + \frac{b(x)}{s_b} + \frac{c(x)}{s_c}
    + 6 \max(0, e(x) - q)$$

    ## When to use it

    When you don't know which detector to pick: for mixed units, skewed columns, coded categories,
    bursts of anomalies, typing errors, and millions of rows.

    ## When it fails

    It misses local outliers beside a dense cluster, which `lof` finds. A legitimate group of less
    than about a tenth of the rows looks like a burst. Past 100 columns, a cell is predicted only
    from the columns near it in the table.
    """

    name = "auto"
    capabilities = (
        "scores-new-rows",
        "deterministic",
        "column-scale-invariant",
        "clustered-anomalies",
    )
    complexity = "O(n d log n) time; O(n d) memory"

    def learn(self, X: np.ndarray) -> np.ndarray:
        self.scales_ = scales = Scales(X)
        sample = scales.standard(X[_evenly(self._canonical_order(X), _SAMPLE)])
        compressed = scales.compressed(sample)
        ordinary = _ordinary_rows(compressed)
        landmarks = _evenly(ordinary, _LANDMARKS)
        self.neighbor_count_ = max(1, len(landmarks) // 10)
        self.compressed_index_ = Index(compressed.T[landmarks], "manhattan")
        self.range_index_ = Index(scales.by_range(sample).T[landmarks], "euclidean")
        self.linear_cells_ = LinearCells(compressed[:, ordinary])
        self.curved_cells_ = CurvedCells(scales.normal_scores(sample))
        measures = self._measures(X)
        self.spreads_ = [_spread(measure) for measure in measures[:-1]]
        self.alarm_level_ = np.quantile(measures[-1], _ALARM_QUANTILE)
        return self._combined(measures)

    def score_rows(self, X: np.ndarray) -> np.ndarray:
        return self._combined(self._measures(X))

    def _combined(self, measures: np.ndarray) -> np.ndarray:
        alarm = _ALARM_WEIGHT * np.maximum(0, measures[-1] - self.alarm_level_)
        return sum(map(np.divide, measures[:-1], self.spreads_), alarm)

    def _measures(self, X: np.ndarray) -> np.ndarray:
        """The formula's a, b, c and e, as 4 × rows."""
        scales, k, measures = self.scales_, self.neighbor_count_, np.empty((4, len(X)))
        for piece in slices(*X.shape, _CELLS_AT_ONCE):
            standard = scales.standard(X[piece])
            compressed = scales.compressed(standard)
            measures[:, piece] = (
                _nearest(self.compressed_index_, compressed, k).mean(axis=1),
                _nearest(self.range_index_, scales.by_range(standard), k).mean(axis=1),
                self.linear_cells_.worst(compressed),
                self.curved_cells_.worst(scales.normal_scores(standard)),
            )
        return measures

    def _canonical_order(self, X: np.ndarray) -> np.ndarray:
        """Sort the rows along a fixed direction, so that samples don't depend on their order."""
        # No rational mix of these cosines is zero, so distinct rows on a grid don't tie.
        direction = np.cos(np.arange(1, X.shape[1] + 1))
        positions = np.empty(len(X))
        for piece in slices(*X.shape, _CELLS_AT_ONCE):
            compressed = self.scales_.compressed(self.scales_.standard(X[piece]))
            positions[piece] = sum(map(np.multiply, direction, compressed))
        return positions.argsort()


def _evenly(items: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` evenly spaced items, and at least two, so that each has a neighbour."""
    count = max(2, min(most, len(items)))
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * count)]


def _nearest(index: Index, columns: np.ndarray, k: int) -> np.ndarray:
    """Each row's distances to its k nearest landmarks, other than itself."""
    distances, _ = index.nearest(k + 1, columns.T)
    return np.where(distances[:, :1] == 0, distances[:, 1:], distances[:, :-1])


def _ordinary_rows(columns: np.ndarray) -> np.ndarray:
    """The rows that reach a quarter of the table soonest. No smaller burst can hide from that."""
    rows = np.arange(columns.shape[1])
    landmarks = columns.T[_evenly(rows, _LANDMARKS)]
    reach = _nearest(Index(landmarks, "manhattan"), columns, max(1, len(landmarks) // 4))[:, -1]
    # The margin keeps rounding from splitting rows that tie.
    return rows[reach <= np.quantile(reach, _ORDINARY_SHARE, method="higher") * (1 + 1e-9)]


def _spread(measure: np.ndarray) -> float:
    """The mean absolute deviation from the median, kept clear of mere rounding."""
    measure = np.sort(measure)
    median = measure[len(measure) // 2]
    return max(np.abs(measure - median).mean(), 1e-3 * median, 1e-6)
