"""ABOD's variance over all pairs, without visiting the pairs.

The sums of w and w² over pairs follow from Σu and Σuuᵀ, less each row's pair with itself. That
subtraction cancels when one u is huge, so the pairs of the nearest rows are summed one by one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddkit.neighbors import in_parallel, kneighbors, pairwise_distances, slices
from oddkit_detectors.abod import neighbor_pairs

_NEAR = 16
# Up to this many columns, one matrix product gives many rows' moments at once.
_MOST_EXPANDED_COLUMNS = 48
# That product loses the square of this factor in precision: see `_groups`.
_GROUP_REACH = 16
# A variance below this share of the squared mean has lost too many digits, and is computed again.
_TRUSTED_SHARE = 1e-3


class _FarRows(NamedTuple):
    """The moments of u over the far rows, with weights q, for each of b rows."""

    weight: np.ndarray  # Σ q
    mean: np.ndarray  # t = Σ q u / Σ q
    scatter: np.ndarray  # Σ q (u - t)(u - t)ᵀ
    own: np.ndarray  # Σ q² (|u|² - |t|²)ⁱ for i = 0, 1, 2: each row's pair with itself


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
            variance[piece] = neighbor_pairs.variance_over_pairs(
                offsets, distances[piece], weighted
            )
        return variance

    skipped = np.column_stack([near, np.arange(len(near))]) if own else near
    if points.shape[1] <= _MOST_EXPANDED_COLUMNS:
        for group, center in _groups(points, distances[:, -1]):
            unit = np.median(distances[group, -1])
            variance[group] = _by_expansion(
                points[group], others, skipped[group], center, unit, weighted
            )
    units = neighbor_pairs.unit_length(distances)
    rest = np.flatnonzero(~np.isfinite(variance))

    def one_by_one(piece: slice) -> None:
        for row in rest[piece]:
            offsets = others - points[row]
            variance[row] = _by_offsets(offsets, skipped[row], units[row, None], weighted)

    in_parallel(one_by_one, slices(len(rest), others.size, 1 << 20))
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

    def variance(piece: slice) -> np.ndarray:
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
        t = (shift @ (to_first @ y)[:, :, None])[:, :, 0] / weight[:, None]
        second = (np.multiply(to_first, own_w, out=own_w) @ products)[:, cell]
        scatter = shift @ second @ shift.transpose(0, 2, 1)
        scatter -= weight[:, None, None] * t[:, :, None] * t[:, None, :]
        tt = np.vecdot(t, t)
        own = [own[0], own[1] - tt * own[0], own[2] - 2 * tt * own[1] + tt**2 * own[0]]

        near = others[skipped[piece, :_NEAR]] - points[piece, None]
        near_weights = neighbor_pairs.invert(near, np.full(len(x), unit)) ** weighted
        mean, spread = _moments(near, near_weights, _FarRows(weight, t, scatter, np.array(own)))
        return np.where(spread > _TRUSTED_SHARE * mean**2, spread, np.nan)

    pieces = slices(len(points), len(others) + cell.size, 1 << 20)
    return neighbor_pairs.in_true_units(
        np.concatenate(in_parallel(variance, pieces)), np.array(unit)
    )


def _by_offsets(
    offsets: np.ndarray, skipped: np.ndarray, unit: np.ndarray, weighted: bool
) -> float:
    """One row's variance, from centred u, which keep their digits however far off the row is."""
    weights = neighbor_pairs.invert(offsets[None], unit)[0] ** weighted
    near, near_weights = offsets[None, skipped[:_NEAR]], weights[None, skipped[:_NEAR]]
    offsets[skipped], weights[skipped] = 0, 0
    t = weights @ offsets / weights.sum()
    offsets -= t
    own_w = np.einsum("sd,sd->s", offsets, offsets) + 2 * (offsets @ t)
    own = np.array([[weights**2 @ own_w**power] for power in range(3)])
    offsets *= np.sqrt(weights)[:, None]
    far = _FarRows(weights.sum(keepdims=True), t[None], (offsets.T @ offsets)[None], own)
    return neighbor_pairs.in_true_units(_moments(near, near_weights, far)[1], unit)[0]


def _moments(near: np.ndarray, weights: np.ndarray, far: _FarRows) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of w over all pairs, by the law of total variance.

    The groups are each near pair, each near row with all far rows, and all far pairs.
    """
    t, scatter, own = far.mean, far.scatter, far.own
    far_pairs = (far.weight**2 - own[0]) / 2
    far_shift = -own[1] / 2 / far_pairs
    along_t = np.vecdot(t, np.vecdot(scatter, t[:, None]))
    far_squares = far.weight * along_t + (np.square(scatter).sum(axis=(1, 2)) - own[2]) / 2
    within = np.maximum(far_squares - far_pairs * far_shift**2, 0)
    within += np.vecdot(weights, np.vecdot(near @ scatter, near))

    sizes = np.column_stack(
        [neighbor_pairs.pair_weights(weights), weights * far.weight[:, None], far_pairs]
    )
    means = np.column_stack(
        [
            neighbor_pairs.pair_products(near),
            np.vecdot(near, t[:, None]),
            np.vecdot(t, t) + far_shift,
        ]
    )
    mean = np.vecdot(sizes, means) / sizes.sum(axis=1)
    return mean, (np.vecdot(sizes, np.square(means - mean[:, None])) + within) / sizes.sum(axis=1)
