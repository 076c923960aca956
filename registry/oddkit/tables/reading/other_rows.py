"""Rows among the data that are no records. Each goes only on the evidence named here."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddkit.errors import InputError
from oddkit.tables.cells.chunks import holds, may_end_with, spread_sample, take, whole
from oddkit.tables.reading.grid import Grid
from oddkit.tables.reading.header import HEAD_COLUMNS, Row, filled, sort_of

TAIL_ROWS = 20
ROW_COUNT = re.compile(r"\(?\d+ (rows?|records?)( affected| selected)?\)?\.?")
NONE = np.empty(0, np.intp)


def repeats(grid: Grid, preamble: list[Row], labels: Row) -> np.ndarray:
    """Where the header and the lines around it come again, as in files joined end to end."""
    if sum(sort_of(label) == "word" for label in labels) < min(2, len(labels)):
        return NONE
    column = next(position for position, label in enumerate(labels) if label)
    words = {cell for row in preamble for cell in row} - {""}
    rows = np.flatnonzero(may_end_with(grid.columns[column], words))
    spellings = [mark + word for word in words for mark in ("", "\ufeff", "ï»¿")]
    is_word = pc.is_in(take(grid.columns[column], rows), pa.array(spellings, pa.large_string()))
    if not len(rows := rows[np.asarray(is_word)][:100_000]):
        return NONE
    known = {"\n".join(row).rstrip() for row in preamble}
    found = grid.select(rows).rows()
    again = ["\n".join(row).rstrip().removeprefix("ï»¿") in known for row in found]
    for row, cells, same in zip(rows, found, again, strict=True):
        if not same and cells[: len(labels)] != labels and set(cells) >= set(labels):
            raise InputError(
                f"line {grid.places[row]} has the column names again in another order. Give the "
                "files one by one, and their columns are matched by name."
            )
    return rows[np.array(again, bool)] if len(labels) > 1 or len(rows) < len(grid) / 50 else NONE


def comments(grid: Grid) -> np.ndarray:
    """Lines that begin with # and lack the form of a record, such as "#1, Ada, 4.5" has."""
    if not holds(grid.columns[0], b"#"):
        return NONE
    rows = np.flatnonzero(whole(pc.starts_with(grid.columns[0], "#")))[:100_000]
    width = grid.usual_fields()
    found = []
    for row, cells in zip(rows, grid.select(rows).rows(), strict=True):
        ragged = grid.fields is not None and grid.fields[row] != width
        prose = cells[0][:2] in ("#", "# ", "##") and "value" not in map(sort_of, cells)
        alone = filled(cells) == 1 < width and not re.fullmatch(r"#\w*\d\w*", cells[0])
        if sort_of(cells[0]) != "missing" and (
            prose or alone or (ragged and cells[0] == "#") or (ragged and " " in cells[0])
        ):
            found.append(row)
    return np.array(found, np.intp)


def remarks(grid: Grid) -> np.ndarray:
    """Last rows of one or two cells that are set apart, or read like a note and not like a name."""
    some = [spread_sample(cells, 50) for cells in grid.columns[:HEAD_COLUMNS]]
    columns = [[cell for cell in cells.to_pylist() if cell] for cells in some]
    always = [p for p, cells in enumerate(columns) if len(cells) > 0.7 * len(some[0])]
    first = max(len(grid) - TAIL_ROWS, 1)
    end = evident = len(grid)
    for row in reversed(grid.select(slice(first, None)).rows()):
        position, text = next((p, cell) for p, cell in enumerate(row) if cell or p == len(row) - 1)
        gaps = sum(not row[p] for p in always)
        if not ROW_COUNT.fullmatch(text) and (
            sort_of(text) != "word" or not filled(row) <= min(gaps, 2)
        ):
            break
        end -= 1
        others = [cell for cell in columns[min(position, len(columns) - 1)] if cell != text]
        longest = max((len(cell.split()) for cell in others), default=0)
        marked = any(mark in text and not any(mark in each for each in others) for mark in ":*`©(")
        among_values = 2 * list(map(sort_of, others)).count("value") > len(others)
        prose = filled(row) == 1 and (among_values or len(text.split()) > longest + 1)
        if (
            marked
            or prose
            or ROW_COUNT.fullmatch(text)
            or grid.places[end] > grid.places[end - 1] + 1
        ):
            evident = end
    return np.arange(evident, len(grid))
