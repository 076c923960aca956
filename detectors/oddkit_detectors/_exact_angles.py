"""ABOD's variance over all pairs, without visiting the pairs.

The sums of w and w² over pairs follow from Σu and Σuuᵀ, less each row's pair with itself. That
subtraction cancels when one u is huge, so the pairs of the nearest rows are summed one by one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddkit.neighbors import kneighbors, pairwise_distances, slices
from oddkit_detectors import _angles

_NEAR = 16
# Up to this many columns, one matrix product gives many rows' moments at once.
_MOST_EXPANDED_COLUMNS = 48
# That product loses the square of this factor in precision: see `_groups`.
_GROUP_REACH = 16
# A variance below this share of the mean w² has lost too many digits, and is computed again.
_TRUSTED_SHARE = 1e-3


class _FarSums(NamedTuple):
    """Sums over the far rows, with weights q, for each of b rows."""

    weight: np.ndarray  # Σ q
    first: np.ndarray  # Σ q u
    second: np.ndarray  # Σ q u uᵀ
    own: np.ndarray  # Σ q² wⁱ for each far row paired with itself, for i = 0, 1, 2


def variance_over_all_pairs(points: np.ndarray, others: np.ndarray, weighted: bool) -> np.ndarray:
    """The variance of w for each point. If `points is others`, each skips itself."""
    own = points is others
    if len(others) - own < 3:
        return np.zeros(len(points))
    few = len(others) <= max(2 * _NEAR, points.shape[1])
    near_count = len(others) - own if few else _NEAR
    distances, near = kneighbors(others, near_count, None if own else points)
    variance = np.full(len(points), np.nan)
    if few:
        for piece in slices(len(points), near_count * (near_count + points.shape[1])):
            offsets = others[near[piece]] - points[piece, None]
            variance[piece] = _angles.variance_over_pairs(offsets, distances[piece], weighted)
        return variance

    skipped = np.column_stack([near, np.arange(len(near))]) if own else near
    if points.shape[1] <= _MOST_EXPANDED_COLUMNS:
        for group, center in _groups(points, distances[:, -1]):
            unit = np.median(distances[group, -1])
            variance[group] = _by_expansion(
                points[group], others, skipped[group], center, unit, weighted
            )
    units = _angles.unit_length(distances)
    for row in np.flatnonzero(~np.isfinite(variance)):
        variance[row] = _by_offsets(others - points[row], skipped[row], units[row, None], weighted)
    return variance


def _groups(points: np.ndarray, spacing: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Group the points around centres that are not much farther off than their far rows."""
    waiting = np.argsort(spacing)
    while len(waiting):
        center = points[waiting[0]]
        close = (
            pairwise_distances(points[waiting], center[None])[:, 0]
            <= _GROUP_REACH * spacing[waiting]
        )
        if close.sum() > _NEAR:  # A few rows are done sooner one by one.
            yield waiting[close], center
        waiting = waiting[~close]


def _by_expansion(
    points: np.ndarray,
    others: np.ndarray,
    skipped: np.ndarray,
    center: np.ndarray,
    unit: float,
    weighted: bool,
) -> np.ndarray:
    """Expand (y - x)(y - x)ᵀ into terms in y alone. Gives NaN where the result is in doubt."""
    columns = points.shape[1]
    y = np.column_stack([(others - center) / unit, np.ones(len(others))])
    upper = np.triu_indices(columns + 1)
    products = y[:, upper[0]] * y[:, upper[1]]
    cell = np.zeros((columns + 1, columns + 1), dtype=np.intp)
    cell[upper] = cell.T[upper] = np.arange(len(upper[0]))
    scaled_others = np.ascontiguousarray(y[:, :-1])
    variance = np.empty(len(points))
    for piece in slices(len(points), len(others) + cell.size, 1 << 21):
        x = (points[piece] - center) / unit
        closeness = pairwise_distances(x, scaled_others)
        np.put_along_axis(closeness, skipped[piece], np.inf, axis=1)
        np.reciprocal(closeness, out=closeness)
        if weighted:
            weight, own_w = closeness.sum(axis=1), np.square(closeness)
            to_first = np.multiply(closeness, own_w, out=closeness)
            own = [own_w.sum(axis=1), np.vecdot(own_w, own_w), np.vecdot(to_first, to_first)]
        else:
            weight = np.full(len(x), float(len(others) - skipped.shape[1]))
            own_w = to_first = np.square(closeness, out=closeness)
            own = [weight, own_w.sum(axis=1), np.vecdot(own_w, own_w)]
        # Multiplying (y, 1) by `shift` gives y - x.
        shift = np.concatenate([np.tile(np.eye(columns), (len(x), 1, 1)), -x[:, :, None]], axis=2)
        first = (shift @ (to_first @ y)[:, :, None])[:, :, 0]
        second = (np.multiply(to_first, own_w, out=own_w) @ products)[:, cell]
        far = _FarSums(weight, first, shift @ second @ shift.transpose(0, 2, 1), np.array(own))

        near = others[skipped[piece, :_NEAR]] - points[piece, None]
        near_weights = _angles.invert(near, np.full(len(x), unit)) ** weighted
        mean, mean_square = _moments(near, near_weights, far, np.arange(columns))
        spread = mean_square - mean**2
        variance[piece] = np.where(spread > _TRUSTED_SHARE * mean_square, spread, np.nan)
    return _angles.in_true_units(variance, np.array(unit))


def _by_offsets(
    offsets: np.ndarray, skipped: np.ndarray, unit: np.ndarray, weighted: bool
) -> float:
    """One row's variance, from moments about the mean u, which keep their digits however far off.

    With u = t + v, w - |t|² is the inner product of (v, <t, v>, 1) and (v', 1, <t, v'>).
    """
    weights = _angles.invert(offsets[None], unit)[0] ** weighted
    near, near_weights = offsets[skipped[:_NEAR]], weights[skipped[:_NEAR]]
    offsets[skipped], weights[skipped] = 0, 0
    t = weights @ offsets / weights.sum()
    v = np.concatenate([near, offsets]) - t
    lifted = np.column_stack([v, v @ t, np.ones(len(v))])
    swapped = np.r_[: len(t), len(t) + 1, len(t)]
    far = lifted[_NEAR:]
    own_w = np.einsum("sd,sd->s", v[_NEAR:], v[_NEAR:]) + 2 * far[:, -2]
    own = np.array([[weights**2 @ own_w**power] for power in range(3)])
    rooted = far * np.sqrt(weights)[:, None]
    sums = _FarSums(
        weights.sum(keepdims=True), (weights @ far)[None], (rooted.T @ rooted)[None], own
    )
    mean, mean_square = _moments(lifted[None, :_NEAR], near_weights[None], sums, swapped)
    return _angles.in_true_units(np.maximum(mean_square - mean**2, 0), unit)[0]


def _moments(
    near: np.ndarray, near_weights: np.ndarray, far: _FarSums, swapped: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted means of w and w² over all pairs, where w is `u @ u'[swapped]`."""
    partner = near[:, :, swapped]
    w, weights = _angles.pair_products(near, partner), _angles.pair_weights(near_weights)
    near_with_near = [np.vecdot(weights, w**power) for power in range(3)]
    near_with_far = [
        near_weights.sum(axis=1) * far.weight,
        np.vecdot(near_weights, np.vecdot(partner, far.first[:, None])),
        np.vecdot(near_weights, np.vecdot(partner @ far.second, partner)),
    ]
    far_with_far = [
        far.weight**2,
        np.vecdot(far.first, far.first[:, swapped]),
        (far.second * far.second[:, swapped][:, :, swapped]).sum(axis=(1, 2)),
    ]
    pairs, total, total_square = (
        np.add(near_with_near, near_with_far) + (far_with_far - far.own) / 2
    )
    return total / pairs, total_square / pairs
