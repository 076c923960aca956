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
# What a database client prints below a result: "(8 rows)", or a rule.
CLOSING = re.compile(r"\(?\d+ (rows?|records?)( affected| selected| in set.*)?\)?\.?|[-+=]{5,}")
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
    """Lines that begin with # and lack the form of a record, which "#1, Ada, 4.5" has."""
    if not holds(grid.columns[0], b"#"):
        return NONE
    rows = np.flatnonzero(whole(pc.starts_with(grid.columns[0], "#")))[:100_000]
    width, found = grid.usual_fields(), grid.select(rows)
    fields = [width] * len(rows) if found.fields is None else found.fields

    def is_comment(cells: Row, count: int) -> bool:
        if re.match("#+( |$)", cells[0]):
            return count != width or "value" not in map(sort_of, cells)
        is_key = (
            2 * len(rows) > len(grid)
            or sort_of(cells[0]) == "missing"
            or re.fullmatch(r"#\w*\d\w*", cells[0])
        )
        return not is_key and (filled(cells) == 1 < width or (count != width and " " in cells[0]))

    return rows[np.fromiter(map(is_comment, found.rows(), fields), bool)]


def _reads_like_a_note(text: str, column: Row) -> bool:
    """Whether a word stands among values, or has marks or a length that its column never has."""
    marked = any(mark in text and mark not in "".join(column) for mark in ":*`©")
    longest = max((len(cell.split()) for cell in column), default=0)
    among_values = 2 * list(map(sort_of, column)).count("value") > len(column)
    return marked or among_values or len(text.split()) > longest + 1


def remarks(grid: Grid) -> np.ndarray:
    """Last rows of one or two cells, from the first that is set apart or reads like a note."""
    some = [spread_sample(cells, 50) for cells in grid.columns[:HEAD_COLUMNS]]
    sample = Grid(some, grid.places).rows()
    always = [
        p for p, cells in enumerate(zip(*sample, strict=True)) if filled(cells) > 0.7 * len(sample)
    ]
    tail = grid.select(slice(max(len(grid) - TAIL_ROWS, 1), None)).rows()
    evident = len(grid)
    for count, row in enumerate(reversed(tail), 1):
        position, text = next(((p, c) for p, c in enumerate(row[:HEAD_COLUMNS]) if c), (0, ""))
        is_thin = filled(row) <= min(2, sum(not row[p] for p in always))
        if not (CLOSING.fullmatch(text) or (is_thin and sort_of(text) == "word")):
            break
        column = [
            each[position] for each in sample if each[position] and filled(each) > filled(row)
        ]
        is_note = (filled(row) == 1 or text[-1] == ":") and _reads_like_a_note(text, column)
        if is_note or CLOSING.fullmatch(text) or grid.set_apart[-count]:
            evident = len(grid) - count
    return np.arange(evident, len(grid))
