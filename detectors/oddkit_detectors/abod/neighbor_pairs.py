"""ABOD's variance, pair by pair. With u = a / |a|² for an offset a, a pair's w is <u, u'>."""

import dataclasses
import functools

import numpy as np

from oddkit.neighbors import Block
from oddkit.threads import slices


def unit_length(distances: np.ndarray) -> np.ndarray:
    """A length for each row (b × s, nearest first) in whose units the largest w is about 1."""
    return np.sqrt(distances[:, :2]).prod(axis=1)


def invert(offsets: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Turn offsets (b × s × d) into u, in place and in each row's `unit`; return each 1 / |a|."""
    offsets /= unit[:, None, None]
    inverse_squares = 1 / np.einsum("bsd,bsd->bs", offsets, offsets)
    offsets *= inverse_squares[:, :, None]
    return np.sqrt(inverse_squares)


def in_true_units(variance: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Undo the change of unit, in steps so that only a result that is too large overflows."""
    return variance / unit / unit / unit / unit


def pair_products(u: np.ndarray) -> np.ndarray:
    """The w of each pair y < z (b × pairs)."""
    count, size, _ = u.shape
    # With a copy, NumPy calls the general product, which is faster than the symmetric one here.
    gram = u @ np.ascontiguousarray(u.transpose(0, 2, 1))
    return gram.reshape(count, -1).take(_pair_cells(size), axis=1)


def pair_weights(weights: np.ndarray) -> np.ndarray:
    """The product of two rows' weights, for the same pairs as `pair_products`."""
    first, second = np.divmod(_pair_cells(weights.shape[1]), weights.shape[1])
    return weights.take(first, axis=1) * weights.take(second, axis=1)


def variance_over_pairs(offsets: np.ndarray, distances: np.ndarray, weighted: bool) -> np.ndarray:
    """The variance of w over the pairs of each row's offsets (b × s × d, nearest first)."""
    if offsets.shape[1] < 3:
        return np.zeros(len(offsets))
    unit = unit_length(distances)
    closeness = invert(offsets, unit)
    w = pair_products(offsets)
    weights = pair_weights(closeness) if weighted else None
    w -= np.average(w, axis=1, weights=weights, keepdims=True)
    return in_true_units(np.average(np.square(w, out=w), axis=1, weights=weights), unit)


def variance_in_block(block: Block, weighted: bool) -> np.ndarray:
    """The same for the points of a block, taken few enough at a time to stay in the cache."""
    variance, size = np.empty(len(block.points)), block.indices.shape[1]
    for some in slices(len(variance), size * (size + block.points.shape[1])):
        part = dataclasses.replace(block, points=block.points[some], indices=block.indices[some])
        variance[some] = variance_over_pairs(part.offsets(), block.distances[some], weighted)
    return variance


@functools.lru_cache(maxsize=2)
def _pair_cells(size: int) -> np.ndarray:
    return np.flatnonzero(~np.tri(size, dtype=bool))
