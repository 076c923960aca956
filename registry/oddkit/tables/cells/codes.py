"""Numbers such as -9999 that stand for no value."""

from collections.abc import Sequence

import numpy as np

from oddkit.tables.cells.parsed import Marked, Parsed

FEWEST_REPEATS = 3
SAMPLE = 2000
_NINES = [10.0**digits - 1 for digits in range(2, 11)]
_WITH_DECIMALS = [99.9, 999.9, 9999.9, 99999.9, 999.99, 9999.99, 99999.99]
_SECOND_CODES = [777, 888, 998, 7777, 8888, 9998, 88888, 99998]
# The ends of integer types, and the fill values of climate and raster files.
_EXTREMES = [32767, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1, 1e20, 1e30, 9.96921e36, 3.4028235e38]
CANDIDATES = np.outer([-1, 1], _NINES + _WITH_DECIMALS + _SECOND_CODES + _EXTREMES).ravel()
CANDIDATES = np.append(CANDIDATES, [-99.99, -999.25])  # The second is the null of well logs.
CANDIDATES = np.union1d(CANDIDATES, CANDIDATES.astype(np.float32))


@np.errstate(over="ignore", invalid="ignore")
def find_codes(values: np.ndarray) -> tuple[float, ...]:
    """The usual codes that repeat in a column, where its measurements don't reach.

    Among temperatures, -9999 is one; among prices from 5 to 2,000, 999 is not.
    """
    if len(values) < 2 * FEWEST_REPEATS:
        return ()
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    candidates = CANDIDATES[(low <= CANDIDATES) & (high >= CANDIDATES)]
    if not len(candidates):
        return ()
    some = values[:: len(values) // SAMPLE + 1]
    rest = np.sort(some[np.isfinite(some) & ~np.isin(some, candidates)])
    if len(rest) < FEWEST_REPEATS or rest[0] == rest[-1]:
        return ()
    low, high = rest[[len(rest) // 100, -1 - len(rest) // 100]].astype(np.float64)
    # A short code may well be a price or a count, so it has to lie farther out.
    reach = (high - low) * np.where((candidates > 0) & (candidates < 9000), 4, 1)
    outside = (candidates < (0 if low >= 0 else low - reach)) | (candidates > high + reach)
    codes = []
    for code in candidates[outside].tolist():
        if (repeats := np.count_nonzero(values == code)) >= FEWEST_REPEATS:
            near = (values > code - abs(code) / 3) & (values < code + abs(code) / 3)
            neighbours = values[near]
            if np.count_nonzero(~np.isin(neighbours, candidates)) < repeats / 3:
                codes.append(code)
    return tuple(codes)


def without_codes(parsed: Parsed, codes: Sequence[float], kind: str | None = "code") -> Parsed:
    """Make gaps of the cells with these values, and mark them if `kind` is given."""
    values, marked = parsed.values, list(parsed.marked)
    for code in codes:
        if len(rows := np.flatnonzero(values == code)):
            values = values.astype(np.float64)
            values[rows] = np.nan
            marked += [Marked(kind, rows, f"{code:.10g}")] if kind else []
    return Parsed(values, marked)
