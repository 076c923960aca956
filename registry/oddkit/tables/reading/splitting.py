"""Splitting a stretch of a text file into cells."""

import csv
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from oddkit.errors import InputError
from oddkit.tables.cells.chunks import Cells, holds, joined, rearranged, whole
from oddkit.tables.reading.grid import Grid
from oddkit.tables.reading.limits import check_shape
from oddkit.tables.reading.quotes import with_doubled_quotes, without_strays
from oddkit.tables.words import quoted

LINE_END = r"\r\n|\r|\n"


def count_lines(data: bytes) -> int:
    """The line ends in some text."""
    codes = np.frombuffer(data, np.uint8)
    feeds = codes == 10
    lone_returns = np.count_nonzero((codes[:-1] == 13) & ~feeds[1:]) if b"\r" in data else 0
    return int(np.count_nonzero(feeds) + lone_returns + data.endswith(b"\r"))


def has_padding(head: str, separator: str) -> bool:
    """Whether spaces stand between a separator and an opening quote, which Arrow would miss."""
    if f"{separator} " not in head:
        return False
    outside = re.sub(rf'(?m)(^|{re.escape(separator)})"(?:[^"]|"")*"', r"\1", head[: 2**16])
    return bool(re.search(f'{re.escape(separator)} +"', outside.rpartition("\n")[0] or outside))


@dataclass(frozen=True)
class Dialect:
    """How the lines of a text file are written. Most of them have `width` fields."""

    separator: str
    width: int
    padded: bool

    def _without_padding(self, data: bytes) -> bytes:
        if self.separator == " ":
            if b"\t" in data:
                data = data.replace(b"\t", b" ")
            if not any(each in data for each in (b"  ", b" \n", b" \r", b"\n ")):
                return data.strip(b" ")
            if b'"' not in data:
                return b"\n".join([b" ".join(line.split()) for line in data.splitlines()])
            return re.sub(rb'(?m)("[^"]*")|^ +| +(?=[ \r\n]|\Z)', rb"\1", data)
        if not self.padded:
            return data
        after = f"(?<={re.escape(self.separator)})"
        return re.sub(rf'(?m)((?:^|{after})"(?:[^"]|"")*")|{after} +(?=")'.encode(), rb"\1", data)

    def _fields(self, data: bytes) -> tuple[list[Cells], dict[int, str]]:
        """The records that have `width` fields, as columns, and the others' text by position."""
        names = [str(position) for position in range(self.width)]
        ragged: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            ragged[row.number - 1] = row.text
            return "skip"

        reading = pyarrow.csv.ReadOptions(
            column_names=names, use_threads=False, block_size=len(data) + 1
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        )
        converting = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
        )
        table = pyarrow.csv.read_csv(pa.BufferReader(data), reading, parsing, converting)
        return [whole(cells) for cells in table.columns], ragged

    def _with_ragged(self, columns: list[Cells], ragged: dict[int, str]) -> Grid:
        """Put the records with fewer or more fields back in their places, and count the fields."""
        rows = [next(csv.reader([text], delimiter=self.separator), []) for text in ragged.values()]
        width = max(len(columns), *map(len, rows))
        check_shape(len(columns[0]) + len(rows), width)
        is_ragged = np.zeros(len(columns[0]) + len(rows), bool)
        is_ragged[list(ragged)] = True
        order = np.where(is_ragged, len(columns[0]) + is_ragged.cumsum(), (~is_ragged).cumsum()) - 1
        merged = []
        for position, cells in enumerate(
            Grid(columns, np.empty(len(columns[0]))).widened(width).columns
        ):
            extra = [row[position] if position < len(row) else "" for row in rows]
            merged.append(joined([cells, pa.array(extra, pa.large_string())]))
        fields = np.full(len(order), len(columns))
        fields[list(ragged)] = [len(row) for row in rows]
        return Grid(rearranged(merged, order), order, fields)

    def _split(self, data: bytes, first_line: int) -> tuple[Grid, bool]:
        """The cells, and whether a quote may have joined lines or fields that are not one."""
        columns, ragged = self._fields(data)
        grid = self._with_ragged(columns, ragged) if ragged else Grid(columns, np.empty(0))
        spanned = np.ones(len(grid.columns[0]), np.int64)
        suspect = any('"' in text for text in ragged.values())
        for cells in grid.columns if b'"' in data else ():
            if holds(cells, b"\r\n"):
                breaks = pc.count_substring_regex(cells, LINE_END).to_numpy()
                fields = pc.count_substring(cells, self.separator).to_numpy()
                suspect |= bool(((breaks > 0) & (fields >= self.width - 1)).any())
                spanned += breaks
        return Grid(grid.columns, spanned.cumsum() - spanned + first_line, grid.fields), suspect

    def split(self, data: bytes, first_line: int) -> Grid:
        """The cells of whole records in UTF-8."""
        data = data if data.isascii() else data.decode(errors="replace").encode()
        data = self._without_padding(with_doubled_quotes(data, self.separator)) or b"\n"
        try:
            try:
                grid, suspect = self._split(data, first_line)
            except csv.Error:  # A field past the csv module's limit
                grid, suspect = None, True
            if suspect:
                mended = without_strays(data, self.separator, self.width, first_line)
                if grid is None or mended is not data:
                    grid, _ = self._split(mended, first_line)
        except (pa.ArrowInvalid, csv.Error) as error:
            raise InputError(f"it cannot be split into fields: {quoted(error)}.") from None
        assert grid is not None
        return grid
