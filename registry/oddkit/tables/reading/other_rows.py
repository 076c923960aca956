"""Rows among the data that are no records: totals, footnotes, and the header said again."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from oddkit.tables.cells.chunks import spread_sample, take, whole
from oddkit.tables.cells.columns import is_value
from oddkit.tables.reading.grid import Grid
from oddkit.tables.words import means_no_value

TAIL_ROWS = 20
LABEL_COLUMNS = 3
SUM_WORDS = (
    r"(?:grand |sub-?)?totals?|sum|summe|zwischensumme|gesamt(?:summe|ergebnis)?|insgesamt|totale"
    r"|totaal|totalt|summa|suma|somme|razem|итого|всего|合計|合计|总计|小计|합계"
)
TOTAL = rf"(?i)^\s*(?:(?:{SUM_WORDS})(?:[ :(].*)?|.* (?:total|ergebnis):?)\s*$"
ROW_COUNT = re.compile(r"\(?\d+ (rows|records)\)?")
STATISTIC = re.compile(r"(?i)(average|avg|mean|median|min|max|count|std|mittelwert|moyenne)\W*")


def repeated_headers(grid: Grid, labels: list[str]) -> np.ndarray:
    """Where the header comes again, as in files that were joined end to end."""
    if sum(bool(label) and not is_value(label) for label in labels) < 2:
        return np.empty(0, np.intp)
    column = next(position for position, label in enumerate(labels) if label)
    rows = np.flatnonzero(whole(pc.equal(grid.columns[column], labels[column])))[:10_000]
    return rows[[row[: len(labels)] == labels for row in grid.select(rows).rows()]]


def footer(grid: Grid) -> np.ndarray:
    """The rows at the end that are labelled as a summary, or hold nothing but a remark."""
    sample = Grid([spread_sample(cells, 50) for cells in grid.columns[:100]], grid.places).rows()
    columns = [[cell for cell in column if cell] for column in zip(*sample, strict=True)]
    always = [p for p, cells in enumerate(columns) if len(cells) > 0.7 * len(sample)]
    first = max(len(grid) - TAIL_ROWS, 1)
    end = len(grid)
    for row in reversed(grid.select(slice(first, None)).rows()):
        filled = [position for position, cell in enumerate(row[:100]) if cell]
        if not filled:
            break
        column, label = filled[0], row[filled[0]]
        once = whole(pc.equal(grid.columns[column], grid.columns[column][end - 1])).true_count == 1
        if (
            not once
            or means_no_value(label)
            or (is_value(label) and not ROW_COUNT.fullmatch(label))
        ):
            break
        among_values = 2 * sum(map(is_value, columns[column])) > len(columns[column])
        gaps = sum(not row[position] for position in always)
        set_apart = grid.places[end - 1] > grid.places[end - 2] + 1
        if re.fullmatch(rf"(?i)(?:{SUM_WORDS})\W*", label):
            is_footer = True
        elif re.match(TOTAL, label) or STATISTIC.fullmatch(label):
            is_footer = among_values or gaps > 0 or set_apart
        else:
            lengths = {len(cell.split()) for cell in columns[column] if cell != label}
            prose = len(label.split()) not in lengths or ":" in label or not label[0].isalnum()
            alone = len(filled) == 1 and gaps > 0
            keyed = len(filled) == 2 and gaps > 1 and (label.endswith(":") or set_apart)
            is_footer = keyed or (alone and (prose or set_apart or among_values))
        if not is_footer:
            break
        end -= 1
    return np.arange(end, len(grid))


def _adds_up(numbers: Sequence[np.ndarray], start: int, row: int, fewest_terms: int = 1) -> int:
    """In how many columns a row is the sum of those from `start` on."""
    count = 0
    for values in numbers:
        above = values[start:row]
        if np.isfinite(values[row]) and values[row] and np.count_nonzero(above) >= fewest_terms:
            with np.errstate(over="ignore", invalid="ignore"):
                count += (
                    abs(above.sum(where=np.isfinite(above), dtype=float) / values[row] - 1) < 1e-4
                )
    return count


def _subtotals(numbers: Sequence[np.ndarray], labelled: np.ndarray) -> list[int]:
    """The rows labelled as totals that add up, if most do: "Total protein" is a record."""
    starts = np.append(0, labelled + 1)[:-1]
    groups = [(start, row) for start, row in zip(starts, labelled, strict=True) if start < row]
    rows = []
    for start, row in groups:
        needed = 1
        if row == start + 1:  # Neighbouring records often share a number, such as a year or an ID.
            needed = max(1, sum(bool(np.isfinite(v[row]) and v[row]) for v in numbers))
        if _adds_up(numbers, start, row) >= needed:
            rows.append(row)
    return rows if 2 * len(rows) > len(groups) else []


def sums(grid: Grid, numbers: Sequence[np.ndarray], texts: Sequence[int]) -> np.ndarray:
    """Subtotals, and a last row of totals without a label: rows that their numbers give away.

    Args:
        grid: The rows of the table.
        numbers: The values of its columns of numbers.
        texts: The positions of its other columns.
    """
    blanks = [whole(pc.equal(cells, "")) for cells in grid.columns]
    gappy = np.zeros(len(grid), bool)
    for blank in blanks:
        if 0 < blank.true_count <= len(grid) / 2:
            gappy |= blank.to_numpy(zero_copy_only=False)
    candidates = np.flatnonzero(gappy) if len(grid) > 50_000 else np.arange(len(grid))
    labelled = np.zeros(len(candidates), bool)
    for cells in grid.columns[:LABEL_COLUMNS]:
        labelled |= np.asarray(pc.match_substring_regex(take(cells, candidates), TOTAL))
    rows = _subtotals(numbers, candidates[labelled])
    last = len(grid) - 1
    if not rows and last >= 3:
        unnamed = gappy[last] and all(blanks[position][last].as_py() for position in texts)
        needed = 1 if unnamed or last in candidates[labelled] else max(2, len(numbers) // 2)
        if _adds_up(numbers, 0, last, fewest_terms=3) >= needed:
            rows.append(last)
    return np.array(rows, np.intp)
