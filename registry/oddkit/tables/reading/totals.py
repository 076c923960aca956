"""Rows that sum up others. A label alone proves nothing: Max may be a person, Total a brand."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow.compute as pc

from oddkit.tables.cells.chunks import are_empty, take
from oddkit.tables.reading.grid import Grid

LABEL_COLUMNS = 3
TAIL_ROWS = 20
MOST_GROUPS = 10_000
SUM_WORDS = (
    r"(?:grand |sub-?)?totals?|sum|summe|zwischensumme|gesamt(?:summe|ergebnis)?|insgesamt|totale"
    r"|totaal|totalt|summa|suma|somme|razem|итого|всего|合計|合计|总计|小计|합계"
)
TOTAL = rf"(?i)^\s*(?:(?:{SUM_WORDS})(?:[ :(].*)?|.* (?:total|ergebnis):?)\s*$"
STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    "average|avg|mean|mittelwert|durchschnitt|moyenne": np.mean,
    "median": np.median,
    "min|minimum": np.min,
    "max|maximum": np.max,
    "count|anzahl": len,
    "std|stdev|sd": lambda values: np.std(values, ddof=1),
}
STATISTIC = rf"(?i)^\s*(?:{'|'.join(STATISTICS)})\W*$"


SUMMARY = f"{TOTAL}|{STATISTIC.removeprefix('(?i)')}"


def labelled(grid: Grid, pattern: str = TOTAL, is_last: bool = True) -> np.ndarray:
    """The rows with such a label. In a long stretch, only those with a gap, and the last ones."""
    rows = np.arange(len(grid))
    if len(grid) > 5000:
        chosen = rows >= len(grid) - TAIL_ROWS * is_last
        for cells in grid.columns:
            if np.count_nonzero(blank := are_empty(cells)) <= len(grid) / 2:
                chosen |= blank
        rows = rows[chosen]
    found = np.zeros(len(rows), bool)
    for cells in grid.columns[:LABEL_COLUMNS] if len(rows) else ():
        found |= np.asarray(pc.match_substring_regex(take(cells, rows), pattern))
    return rows[found]


def _equal(stated: np.ndarray, computed: np.ndarray, tolerance: float = 1e-4) -> np.ndarray:
    return (np.abs(computed - stated) <= tolerance * np.abs(stated)) & (stated != 0)


def _rows(numbers: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    stated = np.array([values[rows] for values in numbers], float).reshape(len(numbers), len(rows))
    return np.nan_to_num(stated.T, posinf=0, neginf=0)


def _is_statistic(label: Sequence[str], stated: np.ndarray, above: Sequence[np.ndarray]) -> bool:
    names = next(n for n in STATISTICS for cell in label if re.match(rf"(?i)({n})\W*$", cell))
    present = [values[np.isfinite(values)] for values in above]
    computed = np.array([STATISTICS[names](each) if len(each) > 1 else np.nan for each in present])
    return 2 * _equal(stated, computed, 5e-3).sum() > np.count_nonzero(stated)


def _tops_all(words: Sequence[str], stated: np.ndarray, above: Sequence[np.ndarray]) -> bool:
    """Whether a row has nothing but "Total" and numbers that are beyond any record's by far."""
    is_bare = len(words) == 1 and re.fullmatch(rf"(?i)(?:{SUM_WORDS})\W*", words[0])
    largest = np.array([np.nanmax(np.abs(values), initial=0) for values in above])
    return bool(is_bare and (np.abs(stated) > 2 * largest)[stated != 0].all())


class Totals:
    """Finds the totals in each stretch of a table in turn, keeping the sums of those before."""

    def __init__(self, columns: int) -> None:
        self._running = np.zeros(columns)
        # The running sums at the start and at each earlier total: a group may begin at any.
        self._marks = np.zeros((1, columns))

    def _subtotals(self, numbers: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Those of the labelled rows that add up, if most do: "Total protein" is a record."""
        stated, reached = _rows(numbers, rows), np.empty((len(rows), len(numbers)))
        for column, values in enumerate(numbers):
            if len(rows) or not np.isfinite(total := values.sum(dtype=float)):
                terms = np.nan_to_num(values.astype(float), posinf=0, neginf=0)
                terms[rows] = 0
                reached[:, column] = self._running[column] + terms.cumsum()[rows]
                total = terms.sum()
            self._running[column] += total
        marks = np.vstack([self._marks, reached])
        groups = np.diff(marks[len(self._marks) - 1 :], axis=0)
        # Neighbouring records often share a number, such as a year or an ID.
        needed = np.where(np.diff(rows, prepend=-1) == 2, np.count_nonzero(stated, axis=1), 1)
        adds_up = _equal(stated, groups).sum(axis=1) >= np.maximum(needed, 1)
        if 2 * adds_up.sum() <= groups.any(axis=1).sum():
            self._running += stated.sum(axis=0)
            return rows[:0]
        for index in np.flatnonzero(~adds_up)[:MOST_GROUPS]:  # Totals of totals
            earlier = marks[: len(self._marks) + index]
            adds_up[index] = _equal(stated[index], reached[index] - earlier).any()
        self._marks = np.vstack([marks[:1], marks[1:][-MOST_GROUPS:]])
        return rows[adds_up]

    def _summary(
        self, grid: Grid, numbers: Sequence[np.ndarray], kinds: Sequence[str], found: np.ndarray
    ) -> np.ndarray:
        """The last rows, from the first that is shown to sum up the table."""
        first = max(len(grid) - TAIL_ROWS, 2)
        tail = grid.select(slice(first, None))
        statistics, totals = (labelled(tail, each) + first for each in (STATISTIC, TOTAL))
        start = len(grid)
        while start - 1 in statistics or start - 1 in totals:
            start -= 1
        unlabelled = start - 1
        records = np.delete(np.arange(len(grid)), found)
        for row in range(max(unlabelled, first), len(grid)):
            cells = grid.select(slice(row, row + 1)).rows()[0]
            stated = _rows(numbers, np.array([row]))[0]
            above = [values[records[records < row]] for values in numbers]
            sums = self._running - _rows(numbers, records[records >= row]).sum(axis=0)
            sums[[np.count_nonzero(values) < 3 for values in above]] = np.nan
            others = [
                cell for kind, cell in zip(kinds, cells, strict=True) if cell and kind != "number"
            ]
            if row == unlabelled:
                needed = 1 if "" in cells and not others else max(2, len(numbers) // 2)
                evident = _equal(stated, sums).sum() >= needed
            else:
                typed = (cell for kind, cell in zip(kinds, cells, strict=True) if kind != "text")
                evident = (
                    row in found
                    or grid.set_apart[row]
                    or any(map(re.compile(SUMMARY).match, typed))
                )
                if row in statistics:
                    evident |= _is_statistic(cells, stated, above)
                else:  # The rows above may be rounded, or only some of those that were summed.
                    evident |= _equal(stated, sums, 0.01).any() or _tops_all(others, stated, above)
            if evident:
                return np.arange(row, len(grid))
        return found[:0]

    def find(
        self,
        grid: Grid,
        rows: np.ndarray,
        numbers: Sequence[np.ndarray],
        kinds: Sequence[str],
        is_last: bool,
    ) -> np.ndarray:
        """The totals among the `labelled` rows of the next stretch, and at the table's end.

        Args:
            grid: The stretch.
            rows: Its `labelled` rows.
            numbers: The values of its columns of numbers.
            kinds: The `Format.kind` of each of its columns.
            is_last: Whether it ends the table.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            found = self._subtotals(numbers, rows)
            if is_last and len(grid) > 2:
                found = np.union1d(found, self._summary(grid, numbers, kinds, found))
        return found
