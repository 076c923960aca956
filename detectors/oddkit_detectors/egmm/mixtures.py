"""Gaussian mixtures with full covariances, several fitted at once by expectation-maximisation.

Each row x is written (1, x). One matrix then holds a component's weight, mean and covariance, and
one product whitens the rows for all the components of all the mixtures.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from oddkit.threads import PIECE_VALUES, slices
from oddkit_detectors._pieces import in_pieces
from oddkit_detectors._standardizing import LEAST_VARIANCE

_TOLERANCE = 1e-3  # Of the mean log likelihood
_MOST_STEPS = 100
_LEAST_LOG_SHARE = -100.0  # Smaller shares count for nothing, and subnormal numbers are slow.
_NEGLIGIBLE = 1e-12  # Of a component's largest share. In many columns, most shares are.
_FEWEST_ROWS_A_PIECE = 128


class Mixtures(NamedTuple):
    """The components of some mixtures, one mixture's after another's.

    Attributes:
        sizes: The number of each mixture's components.
        log_heights: The logarithm of each component's weight times its density at its mean.
        whiteners: For each, the d × (1 + d) matrix that takes (1, x) to a standard normal vector.
    """

    sizes: np.ndarray
    log_heights: np.ndarray
    whiteners: np.ndarray

    def surprise(self, rows: np.ndarray) -> np.ndarray:
        """Return minus each row's log density, averaged over the mixtures."""
        return in_pieces(
            rows, lambda some: -self._expect(_with_ones(some))[1].mean(axis=0), self._values_a_row
        )

    @property
    def _values_a_row(self) -> int:
        return min(self.whiteners[..., 0].size, PIECE_VALUES // _FEWEST_ROWS_A_PIECE)

    def _expect(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each component's share of each row, and each mixture's log density at it."""
        count, columns, _ = self.whiteners.shape
        shares = np.empty((count, len(rows)))
        for at in slices(len(rows), self._values_a_row):
            normal = (self.whiteners.reshape(-1, 1 + columns) @ rows[at].T).reshape(
                count, columns, -1
            )
            shares[:, at] = self.log_heights[:, None] - np.einsum("cdn,cdn->cn", normal, normal) / 2
        log_densities = np.empty((len(self.sizes), len(rows)))
        for size, end, log_density in zip(
            self.sizes, self.sizes.cumsum(), log_densities, strict=True
        ):
            own = shares[end - size : end]
            own -= own.max(axis=0, out=log_density)
            np.exp(np.maximum(own, _LEAST_LOG_SHARE, out=own), out=own)
            own /= (total := own.sum(axis=0))
            log_density += np.log(total)
        return shares, log_densities


def fit_mixtures(rows: np.ndarray, weights: np.ndarray, starts: list[np.ndarray]) -> list[Mixtures]:
    """Fit a mixture to the weighted rows from each start, which gives each row a cluster."""
    clusters = [start == np.unique(start)[:, None] for start in starts]
    sizes, shares = np.array(list(map(len, clusters))), np.vstack(clusters)
    rows, weights = _with_ones(rows), weights / weights.sum()
    fitted: dict[int, Mixtures] = {}
    active, before = np.arange(len(starts)), np.full(len(starts), -np.inf)
    for step in range(1, _MOST_STEPS + 1):
        mixtures = _maximize(rows, shares * weights, sizes[active])
        shares, log_densities = mixtures._expect(rows)
        likelihood = log_densities @ weights
        done = (np.abs(likelihood - before) < _TOLERANCE) | (step == _MOST_STEPS)
        for place in active[done]:
            own = active.repeat(mixtures.sizes) == place
            fitted[place] = Mixtures(sizes[[place]], *(part[own] for part in mixtures[1:]))
        shares, active, before = (
            shares[~done.repeat(mixtures.sizes)],
            active[~done],
            likelihood[~done],
        )
        if not len(active):
            break
    return [fitted[place] for place in range(len(starts))]


def _maximize(rows: np.ndarray, shares: np.ndarray, sizes: np.ndarray) -> Mixtures:
    """The most likely components, given their shares of the rows."""
    width, totals = rows.shape[1], shares.sum(axis=1)
    moments = _moments(rows, shares)
    moments /= totals[:, None, None]
    moments[:, 1:, 1:] += LEAST_VARIANCE * np.eye(width - 1)
    # The first column of this factor is (1, mean), and the rest is the covariance's factor.
    factors = np.linalg.cholesky(moments)
    log_volumes = np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
    log_heights = np.log(totals) - log_volumes - (width - 1) / 2 * np.log(2 * np.pi)
    return Mixtures(sizes, log_heights, np.array([dtrtri(each, 1)[0][1:] for each in factors]))


def _moments(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each component's sum of the rows' outer products, weighted by its shares."""
    if shares.size * rows.shape[1] <= PIECE_VALUES:
        return shares[:, None] * rows.T @ rows
    moments = np.empty((len(shares), rows.shape[1], rows.shape[1]))
    for moment, own in zip(moments, shares, strict=True):
        held = (own > _NEGLIGIBLE * own.max()).nonzero()[0]
        members = rows.take(held, axis=0)
        np.matmul(members.T * own.take(held), members, out=moment)
    return moments


def _with_ones(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(rows)), rows])
