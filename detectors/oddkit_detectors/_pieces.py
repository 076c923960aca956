"""Scoring a table a few rows at a time, so that what is computed on the way stays in the cache."""

from collections.abc import Callable

import numpy as np

from oddkit.threads import in_parallel, one_blas_thread, slices


def in_pieces(
    X: np.ndarray, score: Callable[[np.ndarray], np.ndarray], values_each: int = 0
) -> np.ndarray:
    """Return `score(X)`, where a row takes `values_each` numbers on the way, or its own width."""
    pieces = [X[rows] for rows in slices(len(X), values_each or X.shape[1])]
    with one_blas_thread():
        return np.concatenate(in_parallel(score, pieces))


def exactly_summable(terms: np.ndarray) -> np.ndarray:
    """Round to multiples of 2⁻³⁶, whose sums are exact: the same in any order, piece or batch."""
    return np.rint(terms * 2.0**36) / 2.0**36
