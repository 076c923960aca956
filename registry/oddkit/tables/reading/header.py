"""Finding the column names among the titles, export details, group names and units around them."""

import re
from functools import lru_cache
from statistics import median_high

import numpy as np

from oddkit.errors import InputError
from oddkit.tables.cells.columns import is_value
from oddkit.tables.cells.dates import match_date
from oddkit.tables.cells.numerals import is_currency
from oddkit.tables.reading.grid import Grid
from oddkit.tables.words import means_no_value

HEAD_ROWS = 120
HEAD_COLUMNS = 100
ZEROED = str.maketrans("123456789", "000000000")
DIGIT_RUN = re.compile("00+")
UNIT = re.compile(r"[(\[].*[)\]]|[%°].?|(?i:[kmc]?[gml]|m?s|min|h|k?wh?|m/s|km/h|years|days|pcs)")

Row = list[str]


@lru_cache(maxsize=4096)
def _sort_of(shape: str) -> str:
    if means_no_value(shape):
        return "missing"
    return "value" if is_value(shape) else "word"


def _is_unit(word: str) -> bool:
    return is_currency(word) or UNIT.fullmatch(word) is not None


def _style(shape: str) -> tuple[int, bool, bool]:
    return len(shape.split()), shape[:1].isupper(), "0" in shape


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_sequence(cells: Row) -> bool:
    """Whether numbers could be column names: years, 0 1 2, or wavelengths in even steps."""
    if len(cells) < 2 or not all(re.fullmatch(r"[0-9]{1,6}", cell) for cell in cells):
        return False
    numbers = np.array(cells, int)
    years = ((numbers >= 1900) & (numbers <= 2100)).all() and len(set(cells)) == len(cells)
    steps = set(np.diff(numbers))
    return bool(
        years or (len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or cells[0] == "0"))
    )


class _Head:
    """The first rows of a grid, judged against those among them that are surely data."""

    def __init__(self, grid: Grid) -> None:
        self.places = grid.places[:HEAD_ROWS]
        self.rows = Grid(grid.columns[:HEAD_COLUMNS], grid.places).select(slice(HEAD_ROWS)).rows()
        shapes = [[cell[:100].translate(ZEROED) for cell in row] for row in self.rows]
        self.sorts = [[_sort_of(shape) for shape in row] for row in shapes]
        self.shapes = [[DIGIT_RUN.sub("0", shape) for shape in row] for row in shapes]
        filled = list(map(_filled, self.rows))
        first_wide = next(row for row, count in enumerate(filled) if 2 * count >= max(filled))
        half = (first_wide + len(self.rows)) // 2
        self.width = median_high(filled[half:])
        self.usual = [set(column) for column in zip(*self.shapes[half:], strict=True)]
        self.typed = [
            position
            for position, sorts in enumerate(zip(*self.sorts[half:], strict=True))
            if sorts.count("value") > sorts.count("word")
        ]

    def count(self, row: int, sort: str) -> int:
        """How many of a row's cells in the columns of numbers and dates are of this sort."""
        return sum(self.sorts[row][position] == sort for position in self.typed)

    def is_data(self, row: int) -> bool:
        filled = _filled(self.rows[row])
        wide = 2 * filled > self.width and filled >= min(3, self.width)
        return wide and self.count(row, "value") > self.count(row, "word")

    def _new_words(self, row: int) -> dict[int, str]:
        """By column, the words of a row that are unlike the data below."""
        return {
            position: self.rows[row][position]
            for position, usual in enumerate(self.usual)
            if self.sorts[row][position] == "word" and usual != {""}
            if self.shapes[row][position] not in usual
        }

    def labels(self, row: int) -> float:
        """How many different cells of a row could be column names; a unit counts half."""
        return sum(0.5 if _is_unit(word) else 1 for word in set(self._new_words(row).values()))

    def _is_like_a_record(self, row: int) -> bool:
        if "0" in self.shapes[row][self.typed[0]]:
            return True
        others = set(range(len(self.usual))) - set(self.typed)
        return any(_style(self.shapes[row][p]) in map(_style, self.usual[p]) for p in others)

    def claim(self, row: int) -> tuple[float, int]:
        """Orders rows by how much they look like the header."""
        # Of two equals the lower is the header, unless it may be a record with one stray word.
        stray = len(self.typed) == 1 and self._is_like_a_record(row)
        remark = self.rows[row][0].startswith("#") or self.rows[row][0].endswith(":")
        return self.labels(row), -HEAD_ROWS if remark else -row if stray else row

    def names_with_numbers(self, row: int) -> bool:
        """Whether a row that has the look of data is a header, as in "country, 2023, 2024"."""
        values = [position for position in self.typed if self.sorts[row][position] == "value"]
        own, last = ([self.rows[each][position] for position in values] for each in (row, -1))
        if any(position in self.typed for position in self._new_words(row)):
            return True
        if all(map(match_date, own)):
            return not any(map(match_date, last)) and all(last)
        return _is_sequence(own) and not _is_sequence(last)

    def is_units(self, row: int) -> bool:
        """Whether a row below the header says something about the columns, and is no record."""
        if all(re.fullmatch(r"[-=:+ ]*", cell) for cell in self.rows[row]):
            return True
        words = self._new_words(row)
        if len(words) < self.sorts[row].count("word") or self.count(row, "value"):
            return False
        others = [word for position, word in words.items() if position not in self.typed]
        return self.count(row, "word") > (0 if all(map(_is_unit, others)) else 1)

    def start(self) -> int:
        """The first row after a block of "key, value" lines that an empty line sets apart."""
        start = 0
        for row in range(1, min(30, len(self.rows) - 1)):
            if _filled(self.rows[row - 1]) > 2:
                break
            gap = self.places[row] > self.places[row - 1] + 1
            if gap and self.labels(row) >= self.width and self.is_data(row + 1):
                start = row
        return start

    def find(self) -> int | None:
        """The row of the column names, if there is one."""
        rows = range(self.start(), len(self.rows))
        first_data = next((row for row in rows if self.is_data(row)), None)
        if first_data is None:
            enough = 0.75 * max(len(set(row) - {""}) for row in self.rows)
            return next(row for row in rows if len(set(self.rows[row]) - {""}) >= enough)
        above = range(rows.start, first_data)
        best = max(above, key=self.claim, default=None)
        wide = best is not None and (2 * _filled(self.rows[best]) > self.width or self.width <= 2)
        if best is not None and wide and self.count(best, "word") >= max(1, len(self.typed) / 2):
            return best
        if self.names_with_numbers(first_data):
            return first_data
        return best if best is not None and 2 * self.labels(best) > self.width else None


def split_header(grid: Grid, header_row: int | None, notes: list[str]) -> tuple[Row, Grid]:
    """Return the labels of the columns, and the rows below them. `grid` has no blank rows."""
    word, head = grid.place_word, _Head(grid)
    if header_row and header_row not in grid.places:
        raise InputError(f"{word} {header_row}, which should have the column names, is empty.")
    if header_row is None:
        header = head.find()
    else:
        header = int(np.searchsorted(grid.places, header_row)) if header_row else None
    if header is None:
        start = 0
        if header_row is None:
            start = next(
                row for row, cells in enumerate(head.rows) if 2 * _filled(cells) > head.width
            )
            notes.append(
                f"Found no column names, so the data starts at {word} {grid.places[start]}; "
                "if that is wrong, give the header row."
            )
        return [""] * len(grid.columns), grid.select(slice(start, None))

    *above, labels = grid.select(slice(max(header - 1, 0), header + 1)).rows()
    if header_row is None and (header or "value" in head.sorts[0]):
        notes.append(f"Took the column names from {word} {grid.places[header]}.")
        if above and _filled(above[0]) > 1 and grid.places[header - 1] == grid.places[header] - 1:
            labels = [own or upper for own, upper in zip(labels, above[0], strict=True)]
    if grid.fields is not None:
        labels = labels[: grid.fields[header]]
    start = header + 1
    while start < min(header + 3, len(head.rows) - 2) and head.width > 1 and head.is_units(start):
        notes.append(f"Skipped {word} {grid.places[start]}, which describes the columns.")
        start += 1
    return labels, grid.select(slice(start, None))
