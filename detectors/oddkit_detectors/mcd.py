import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtri

from oddkit import Detector, Reference, parameter
from oddkit.threads import one_blas_thread
from oddkit.trees import row_order
from oddkit_detectors._pieces import in_pieces
from oddkit_detectors._standardizing import (
    LEAST_VARIANCE,
    median_scales,
    squared_lengths,
    standardized,
)

_STARTS = 50
# Each stage of the search: most rows, most steps, and how many of the best ellipsoids go on.
_STAGES = ((300, 2, 5), (1500, 10, 1), (50_000, 30, 1))
_FEWEST_ROWS_PER_COLUMN = 5
_KEPT_BY_REWEIGHTING = 0.975


class MCDDetector(Detector):
    r"""Minimum covariance determinant: far outside the tightest ellipsoid around half the rows.

    ## Formula

    FastMCD searches for the $h$ rows whose covariance has the least determinant. The mean $\mu$
    and covariance $\Sigma$ are then taken from all rows within that ellipsoid's 97.5% contour, and
    corrected for the tails that were cut off:

    $$\text{score}(x) = (x - \mu)^\top \Sigma^{-1} (x - \mu)$$

    For normal data this follows a $\chi^2$ distribution with $d$ degrees of freedom.

    ## When to use it

    When the ordinary rows form one roughly elliptical cloud, and up to half may be anomalies.

    ## When it fails

    With several clusters or curved relations.

    ## Differences from other libraries

    This is the estimator of scikit-learn's `MinCovDet`, which PyOD uses, but the search is random,
    so it may end at other rows. It sees at most 50,000 rows, and the last estimate all. If over
    half the rows share a value, as with flags, the ellipsoid is flat. scikit-learn ignores a flat
    direction; here it gets the variance of all the rows, so that a flag counts by its rarity.
    """

    name = "mcd"
    capabilities = (
        "scores-new-rows",
        "column-scale-invariant",
        "clustered-anomalies",
        "stores-state",
    )
    state_holds_rows = False
    complexity = "O(n d² + d³) time; O(n d + d²) memory"
    references = (
        Reference(
            authors=("Peter J. Rousseeuw", "Katrien Van Driessen"),
            title="A fast algorithm for the minimum covariance determinant estimator",
            venue="Technometrics",
            year=1999,
            doi="10.1080/00401706.1999.10485670",
        ),
    )

    support_fraction: float | None = parameter(
        None, "h as a share of the rows. By default h is (n + d + 1) / 2.", minimum=0.5, maximum=1
    )
    random_state: int = parameter(0, "Seed of the search.", minimum=0, maximum=2**32 - 1)

    def learn(self, X: np.ndarray) -> np.ndarray:
        count, columns = X.shape
        share = self.support_fraction or min(1, (count + columns + 1) / 2 / count)
        rng = np.random.default_rng(self.random_state)
        sample = X[row_order(X)[rng.choice(count, min(count, _STAGES[-1][0]), replace=False)]]
        self.scales_ = median_scales(sample)
        rows = standardized(X, self.scales_)
        with one_blas_thread():
            tightest = _search(standardized(sample, self.scales_), share, rng)
            squares = tightest.inflated(rows).squares(rows) / _consistency(columns, share)
            kept = rows[squares <= chdtri(columns, 1 - _KEPT_BY_REWEIGHTING)]
            final = _Ellipsoid.around(kept).inflated(rows)
        self.center_ = final.center
        self.whitening_ = final.whitening / _consistency(columns, _KEPT_BY_REWEIGHTING) ** 0.5
        return in_pieces(rows, _Ellipsoid(self.center_, self.whitening_).squares)

    def score_rows(self, X: np.ndarray) -> np.ndarray:
        ellipsoid = _Ellipsoid(self.center_, self.whitening_)
        return in_pieces(X, lambda rows: ellipsoid.squares(standardized(rows, self.scales_)))


class _Ellipsoid(NamedTuple):
    center: np.ndarray
    whitening: np.ndarray
    log_determinant: float = math.inf

    @classmethod
    def around(cls, rows: np.ndarray) -> "_Ellipsoid":
        center = np.einsum("ij->j", rows) / len(rows)
        variances, axes = _principal_axes(rows - center)
        return cls(center, axes / np.sqrt(variances), np.log(variances).sum())

    def inflated(self, rows: np.ndarray) -> "_Ellipsoid":
        """Where it is flat, give it the spread of all these rows: a flag then counts by rarity."""
        whitening = self.whitening.copy()
        flat = squared_lengths(whitening.T) * LEAST_VARIANCE > 1 - 1e-9
        if flat.any():
            directions = whitening[:, flat] * math.sqrt(LEAST_VARIANCE)
            variances, axes = _principal_axes((rows - self.center) @ directions)
            whitening[:, flat] = directions @ axes / np.sqrt(variances)
        return self._replace(whitening=whitening)

    def squares(self, rows: np.ndarray) -> np.ndarray:
        return squared_lengths((rows - self.center) @ self.whitening)

    def concentrated(self, rows: np.ndarray, share: float, steps: int) -> "_Ellipsoid":
        """Refit to the nearest rows, again and again: the determinant can only fall."""
        ellipsoid, h = self._replace(log_determinant=math.inf), math.ceil(share * len(rows) - 1e-9)
        for _ in range(steps):
            before = ellipsoid.log_determinant
            # In float32, rounding is most unlikely to choose between rows that tie.
            nearest = ellipsoid.squares(rows).astype(np.float32).argpartition(h - 1)[:h]
            ellipsoid = self.around(rows.take(nearest, axis=0))
            if ellipsoid.log_determinant > before - 1e-6:
                break
        return ellipsoid


def _principal_axes(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    return np.maximum(variances, LEAST_VARIANCE), axes


def _search(shuffled: np.ndarray, share: float, rng: np.random.Generator) -> _Ellipsoid:
    count, columns = shuffled.shape
    # Small random subsets may miss every anomaly. In many columns a ball about the medians does.
    found = [_Ellipsoid(np.zeros(columns), np.eye(columns))] + [
        _Ellipsoid.around(shuffled[rng.choice(count, min(count, columns + 1), replace=False)])
        for _ in range(min(_STARTS, 20 * _STARTS // columns))
    ]
    for size, steps, survivors in _STAGES:
        rows = shuffled[: max(size, _FEWEST_ROWS_PER_COLUMN * columns)]
        found = [each.concentrated(rows, share, steps) for each in found]
        found = sorted(found, key=lambda each: round(each.log_determinant, 6))[:survivors]
    return found[0]


def _consistency(columns: int, share: float) -> float:
    """A normal cloud's covariance, over that of its innermost share."""
    return share / chdtr(columns + 2, chdtri(columns, 1 - share))
