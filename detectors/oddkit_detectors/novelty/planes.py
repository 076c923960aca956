"""How far a row lies from the plane through its neighbours."""

import math

import numpy as np

# Relative to the mean square distance to the neighbours: the price of reaching beyond them.
_RIDGE = 0.03
# No direction counts as having less than this share of the mean variance.
_LEAST_SHARE = 1e-3
# Wide tables are whitened in groups of columns, so that time is linear in the width.
_MOST_IN_GROUP = 64


def whitening(steps: np.ndarray, rows: int) -> list[np.ndarray]:
    """Return a matrix for each group of columns, under which these steps are alike every way."""
    # Whitening flatters its own rows by about size / rows, which must stay below the 1 / √width by
    # which distances differ.
    size = np.clip(int(rows / 2 / math.sqrt(steps.shape[1])), 1, _MOST_IN_GROUP)
    groups = np.array_split(steps, math.ceil(steps.shape[1] / size), axis=1)
    squares = [group.T @ group / len(steps) for group in groups]
    floor = _LEAST_SHARE * sum(map(np.trace, squares)) / steps.shape[1] + 1e-12
    return [
        np.linalg.inv(np.linalg.cholesky(each + floor * np.eye(len(each)))).T for each in squares
    ]


def whitened(rows: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
    """Apply each matrix to its group of columns."""
    result, start = np.empty(rows.shape), 0
    for matrix in matrices:
        group = np.s_[:, start : (start := start + len(matrix))]
        np.matmul(rows[group], matrix, out=result[group])
    return result


def plane_distances(rows: np.ndarray, points: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """Return the least √(|Σ wᵢ aᵢ|² + λ |w|²) with Σ wᵢ = 1, for the offsets aᵢ to the neighbours.

    With G their Gram matrix and L Lᵀ = G + λ I, that is 1 / |L⁻¹ 1|.
    """
    count, k = neighbors.shape
    offsets = points.take(neighbors, axis=0)
    offsets -= rows[:, None]
    # Rows come last, so that each step of Cholesky's method is one operation on all of them. A
    # further line of ones turns into L⁻¹ 1 on the way.
    factor = np.ones((k + 1, k, count))
    factor[:k] = (offsets @ offsets.transpose(0, 2, 1)).transpose(1, 2, 0)
    ridge = _RIDGE / k * np.einsum("iin->n", factor[:k]) + 1e-30
    for j in range(k):
        column = factor[j:, j]
        column -= np.einsum("imn,mn->in", factor[j:, :j], factor[j, :j])
        column[1:] /= np.sqrt(column[0] + ridge)
    return np.einsum("jn,jn->n", factor[k], factor[k]) ** -0.5
