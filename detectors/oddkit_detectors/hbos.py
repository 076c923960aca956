from typing import Any

import numpy as np

from oddkit import Detector, Reference, parameter
from oddkit.threads import in_parallel, slices
from oddkit_detectors._pieces import exactly_summable, in_pieces

# A value on the edge of a bin goes to the upper one, however its column's unit makes it round.
_NUDGE = 1e-9


class HBOSDetector(Detector):
    r"""HBOS: a row is unusual when its values fall in low bars of their columns' histograms.

    ## Formula

    Each column's training range is cut into $b$ equal bins. With $p_j$ the share of the training
    rows in the bin of $x_j$,

    $$\text{score}(x) = -\sum_j \log_2 (b\,p_j + \alpha)$$

    A value more than half a bin outside the range is in an empty bin.

    ## When to use it

    On very large tables, as the cheapest detector. Unlike `ecod`, it finds values in a gap between
    clusters.

    ## When it fails

    It sees one column at a time, so it misses odd combinations of ordinary values. One far
    training value squeezes the rest of its column into a single bin.

    ## Differences from other libraries

    These are PyOD's scores for columns scaled to $[0, 1]$; on other columns PyOD's depend on the
    units. PyOD puts a value far outside the range in the column's lowest bar, which may be a high
    one, and scores a value on an edge by the bin below the one that counted it.
    """

    name = "hbos"
    capabilities = (
        "scores-new-rows",
        "deterministic",
        "column-scale-invariant",
        "explains-by-column",
        "stores-state",
    )
    state_holds_rows = False
    complexity = "O(n d) time and memory"
    references = (
        Reference(
            authors=("Markus Goldstein", "Andreas Dengel"),
            title="Histogram-based outlier score (HBOS): a fast unsupervised anomaly detection "
            "algorithm",
            venue="KI-2012: Poster and Demo Track",
            year=2012,
        ),
    )

    n_bins: int = parameter(10, "Bins in each column, b.", minimum=2, maximum=10_000)
    alpha: float = parameter(0.1, "Added to each bar, so that none is empty.", exclusiveMinimum=0)

    def learn(self, X: np.ndarray) -> np.ndarray:
        # Halves, so that the range of any finite column is finite.
        self.half_low_ = X.min(axis=0) / 2
        self.half_range_ = X.max(axis=0) / 2 - self.half_low_
        bins = in_parallel(lambda rows: self._bins(X[rows]), slices(*X.shape))
        size = X.shape[1] * (self.n_bins + 2)
        counts = sum(np.bincount(piece.ravel(), minlength=size) for piece in bins)
        heights = counts * (self.n_bins / len(X)) + self.alpha
        self.terms_ = exactly_summable(-np.log2(heights))
        return np.concatenate(in_parallel(self._sums, bins))

    def score_rows(self, X: np.ndarray) -> np.ndarray:
        return in_pieces(X, lambda rows: self._sums(self._bins(rows)))

    def explain_columns(self, X: Any) -> np.ndarray:
        """Return how far each cell's term lies above that of its column's highest bar."""
        with np.errstate(all="ignore"):
            terms = self.terms_.take(self._bins(self.checked_rows(X)))
        return terms - self.terms_.reshape(terms.shape[1], -1).min(axis=1)

    def _sums(self, bins: np.ndarray) -> np.ndarray:
        return np.einsum("ij->i", self.terms_.take(bins))

    def _bins(self, X: np.ndarray) -> np.ndarray:
        """Each cell's place in `terms_`, where a column has an empty bin at either end."""
        places = X / 2
        places -= self.half_low_
        places /= np.maximum(self.half_range_, np.finfo(float).smallest_subnormal)
        places *= self.n_bins
        below, above = places < -0.5, places > self.n_bins + 0.5
        places += 1 + _NUDGE
        bins = places.clip(1, self.n_bins, out=places).astype(np.int32)
        bins -= below
        bins += above
        bins += np.arange(X.shape[1], dtype=np.int32) * (self.n_bins + 2)
        return bins
