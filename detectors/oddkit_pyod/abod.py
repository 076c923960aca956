import warnings
from typing import ClassVar

import numpy as np

from oddkit import parameter
from oddkit_detectors import ABODDetector
from oddkit_pyod.wrapper import (
    OPENMP,
    OWN_NEIGHBOR,
    PYOD,
    TIES_BY_POSITION,
    UNGUARDED,
    PyODDetector,
)


class PyODABOD(PyODDetector):
    """PyOD's angle-based outlier detection.

    ## Formula

    Minus the variance of the distance-weighted cosines between pairs of the row's neighbours.

    ## When to use it

    To reproduce figures that were made with PyOD. Otherwise use `abod`, which keeps the whole
    contract.

    ## When it fails

    A tight group of anomalies hides itself.

    ## Differences from other libraries

    PyOD gives NaN to a row whose neighbours are copies of it. Here such a row gets the lowest
    training score, with a warning.
    """

    name = "pyod.abod"
    pyod_class = "ABOD"
    capabilities = ("scores-new-rows", "deterministic")
    complexity = "O(n k² d) time after the neighbour search; O(n³ d) with method=default"
    references = (*ABODDetector.references, PYOD)
    contract_exceptions: ClassVar = {
        "training-rows": OWN_NEIGHBOR,
        "row-order": TIES_BY_POSITION,
        "threads": OPENMP,
        "finite-scores": UNGUARDED,
    }

    n_neighbors: int = parameter(5, "Number of neighbours, k.", minimum=3)
    method: str = parameter(
        "fast", "Pairs of neighbours (fast) or of all rows (default).", enum=["fast", "default"]
    )

    def learn(self, X: np.ndarray) -> np.ndarray:
        scores = super().learn(X)
        self.lowest_ = np.min(scores, where=~np.isnan(scores), initial=0)
        return self._without_nan(scores)

    def score_rows(self, X: np.ndarray) -> np.ndarray:
        return self._without_nan(super().score_rows(X))

    def _without_nan(self, scores: np.ndarray) -> np.ndarray:
        missing = np.isnan(scores)
        if missing.any():
            message = f"PyOD gave NaN for {missing.sum()} rows; they get the lowest score."
            warnings.warn(message, stacklevel=2)
        return np.where(missing, self.lowest_, scores)
