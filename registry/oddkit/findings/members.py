"""Judging the members of a group against each other."""

import warnings
from typing import NamedTuple

import numpy as np

from oddkit.tables import Expectations, TypedTable

_FAR, _VERY_FAR = 1.0, 1.75  # In widths of the members' middle 80%: 3.8 and 5.8 deviations.
_SURPRISING = 2.0


class Stray(NamedTuple):
    """A member, by its place among those judged, and the column in which it is unlike the rest."""

    member: int
    column: int
    surprise: float


def strays(members: TypedTable, expectations: Expectations) -> list[Stray]:
    """The members that have more wrong with them than what they share.

    Such a cell surprises far more than the other members' do, by more than the luck of so many
    cells explains. Where all are surprising, its miss must be far from theirs.
    """
    expected = expectations.expect(members)
    is_number = np.array([column.levels is None for column in members.columns])
    usual = np.quantile(expected.surprise, 0.75, axis=0, method="lower")
    surprising = expected.surprise > usual + np.log10(members.values.size) + 1
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):  # Empty columns.
        values, miss = members.values, members.values - expected.middle
        width = np.nan_to_num(np.nanmedian(expected.high - expected.low, axis=0))
        far = _beyond(miss, width)
        outside = _beyond(values, width)
        unlike = (np.minimum(far, outside) > _VERY_FAR) & (usual > _SURPRISING)
    odd = np.where(is_number, (surprising & (far > _FAR)) | unlike, surprising)
    # Of two cells that contradict each other, the one that is unlike the other members' is wrong.
    worst = np.where(odd, expected.surprise + 1000 * (outside > _FAR / 2), -1).argmax(axis=1)
    return [
        Stray(member, worst[member], expected.surprise[member, worst[member]])
        for member in np.flatnonzero(odd.any(axis=1)).tolist()
    ]


def _beyond(values: np.ndarray, least_width: np.ndarray) -> np.ndarray:
    """How far each value lies outside the middle 80% of its column, in widths of that."""
    low = np.nanquantile(values, 0.1, axis=0, method="higher")
    high = np.nanquantile(values, 0.9, axis=0, method="lower")
    return np.maximum(values - high, low - values) / np.maximum(high - low, least_width)
