"""What some rows have in common. Errors fall on all kinds of rows, or on one day or one level."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc, ndtri

from oddkit.tables.schema.typed import TypedTable

_MOST_COLUMNS = 64
_CHANCE = 1e-3
_MOSTLY = 0.8
_EDGE = 0.02
_BINS = 6
_LEAST_DIFFERENCE, _LEAST_LEAN = 0.05, 0.15


class Trait(NamedTuple):
    """A range of one column, or one level, that nearly all of some rows have, and few others.

    Attributes:
        purity: Their share of all the rows that have it.
        is_source: Whether it could say where rows came from: it is one value, or a span of time.
        is_episode: Whether it is a span of time with other rows before and after it.
    """

    column: int
    low: float
    high: float
    purity: float
    is_source: bool
    is_episode: bool


def shared_trait(table: TypedTable, chosen: np.ndarray, skip: Collection[int]) -> Trait | None:
    """The trait that best picks out the `chosen` rows, among the columns not to `skip`."""
    found = []
    for at, values in _others(table, skip):
        column, own = table.columns[at], np.sort(values[chosen & ~np.isnan(values)])
        if not len(own):
            continue
        low, high = own[[len(own) // 50, -1 - len(own) // 50]]
        if column.levels is not None:
            low = high = own[len(own) // 2]
        inside = (low <= values) & (values <= high)
        hits, total = int(np.sum(inside & chosen)), int(inside.sum())
        is_chance = (hits - 2) * np.log(max(total, 1) / len(values)) > np.log(_CHANCE / 100)
        is_own = hits >= total / 3 and total - hits < (len(values) - chosen.sum()) / 4
        if hits >= 0.9 * chosen.sum() and is_own and not is_chance:
            is_time = column.role == "time"
            is_inner = min(np.mean(values < low), np.mean(values > high)) > _EDGE
            found.append(
                Trait(at, low, high, hits / total, is_time or low == high, is_time and is_inner)
            )
    return max(found, key=lambda t: (t.purity + t.is_source / 5, t.low == t.high), default=None)


def explaining_levels(table: TypedTable, chosen: np.ndarray, skip: Collection[int]) -> int | None:
    """The category with the fewest levels, of those that tell which rows are `chosen`."""
    found = []
    for at, values in _others(table, skip):
        if table.columns[at].levels is not None:
            codes = _bins(table, at, values)
            hits, sizes = np.bincount(codes, chosen), np.bincount(codes)
            if hits[(hits >= _MOSTLY * sizes) & (sizes > 3)].sum() >= _MOSTLY * chosen.sum():
                found.append((len(sizes), at))
    return min(found)[1] if found else None


def is_scattered(table: TypedTable, chosen: np.ndarray, skip: Collection[int]) -> bool:
    """Whether the `chosen` rows are like the rest in all the columns not to `skip`."""
    chosen = chosen if 2 * chosen.sum() < len(chosen) else ~chosen
    if not (count := int(chosen.sum())):
        return True
    for at, values in _others(table, skip):
        codes = _bins(table, at, values)
        hits, shares = np.bincount(codes, chosen).astype(int), np.bincount(codes) / len(codes)
        chances = np.minimum(bdtrc(hits - 1, count, shares), bdtr(hits, count, shares))
        is_real = chances * len(shares) * min(table.shape[1], _MOST_COLUMNS) < _CHANCE
        if np.abs(hits / count - shares)[is_real].sum() > _LEAST_DIFFERENCE:
            return False
        if table.columns[at].levels is None and _leans(hits, shares, table.shape[1]):
            return False
    return True


def _leans(hits: np.ndarray, shares: np.ndarray, columns: int) -> bool:
    """Whether rows are in the low or in the high bins, by their mean rank. A few rows show that
    long before any one bin does."""
    ranks = shares.cumsum() - shares / 2 - 0.5
    error = np.sqrt(shares @ ranks**2 / hits.sum())
    by_chance = -ndtri(_CHANCE / 2 / min(columns, _MOST_COLUMNS)) * error
    return bool(abs(hits @ ranks) / hits.sum() > max(by_chance, _LEAST_LEAN))


def _others(table: TypedTable, skip: Collection[int]) -> Iterator[tuple[int, np.ndarray]]:
    distances = np.abs(np.arange(table.shape[1]) - min(skip, default=0))
    nearest = np.argsort(distances, kind="stable")[:_MOST_COLUMNS].tolist()
    return ((at, table.values[:, at]) for at in nearest if at not in skip)


def _bins(table: TypedTable, column: int, values: np.ndarray) -> np.ndarray:
    """Each cell's level or quantile bin, from 1; 0 if it is missing."""
    missing = np.isnan(values)
    if table.columns[column].levels is None and not missing.all():
        ordered = np.sort(values[~missing])
        shares = np.append(np.arange(1, _BINS) / _BINS, [0.02, 0.98])
        edges = np.unique(ordered[(shares * len(ordered)).astype(int)])
        values = edges.searchsorted(values) + edges.searchsorted(values, "right")
    return np.where(missing, 0, values + 1).astype(np.intp)
