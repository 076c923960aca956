"""CSV and TSV files, in blocks that each end with a record."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from oddkit.errors import InputError
from oddkit.tables.names import column_names
from oddkit.tables.options import ReadOptions
from oddkit.tables.reading import limits
from oddkit.tables.reading.grid import Grid, Part, Piece, stacked
from oddkit.tables.reading.layout import Layout, find_layout
from oddkit.tables.reading.quotes import record_start
from oddkit.tables.reading.separators import find_separator, split_rows, usual_width
from oddkit.tables.reading.splitting import Dialect, count_lines, has_padding

EXCEL_HINT = re.compile(rb'(?:\xef\xbb\xbf)?(?:"?sep=([\t -!#-~])"?[,;\t]*(?=[\r\n]))?')
HEAD = 2**20
WINDOWS = 16
WINDOW_ROWS = 300


def _advance(file: BinaryIO, position: int, separator: str) -> int:
    """The start of a record at or soon after a position."""
    for size in (2**16, 2**20, limits.MAX_LINE_BYTES):
        file.seek(position)
        window = file.read(size)
        start = record_start(window, separator)
        if len(window) < size or (start < size / 2 and (size > 2**16 or b'"' in window[:start])):
            return position + start
    raise InputError(f"it has a line of more than {limits.MAX_LINE_BYTES // 2**21} MiB.")


def _blocks(path: Path, start: int, dialect: Dialect) -> Iterator[tuple[bytes, int, float]]:
    """Each block's text, its first line, and the share of the file that ends with it."""
    size, line = path.stat().st_size, 1
    step = min(max(limits.BLOCK_BYTES, dialect.width * limits.BLOCK_BYTES // 128), 2**25)
    with path.open("rb") as file:
        while start < size:
            # The last block is never short, so that what is below the table is all in it.
            end = (
                _advance(file, start + step, dialect.separator)
                if size - start > 1.5 * step
                else size
            )
            file.seek(start)
            data = file.read(end - start)
            yield (
                data.rstrip(b"\x1a") if end == size else data,
                line,
                end / size,
            )  # DOS ends with it.
            start, line = end, line + count_lines(data)


def _windows(path: Path, dialect: Dialect, layout: Layout, length: int) -> Iterator[Grid]:
    """A few records from each of several places in a file."""
    with path.open("rb") as file:
        for position in np.linspace(0, path.stat().st_size - 2 * length, WINDOWS + 1)[1:].clip(0):
            start = _advance(file, int(position), dialect.separator)
            end = _advance(file, start + length, dialect.separator)
            file.seek(start)
            with suppress(InputError):  # It is reported when its turn comes, with the right line.
                yield layout.records(dialect.split(file.read(end - start), layout.first), False)


def open_delimited(path: Path, options: ReadOptions, known: Collection[str]) -> Part:
    """Find the layout of a text file in UTF-8."""
    with path.open("rb") as file:
        data = file.read(HEAD)
    hint = EXCEL_HINT.match(data)
    assert hint is not None
    head = data[hint.end() :].decode(errors="ignore").rstrip("\x1a")
    if not head.strip():
        raise InputError("it is empty.")
    separator = options.separator or (hint[1] or b"").decode() or find_separator(head)
    dialect = Dialect(
        separator, usual_width(split_rows(head, separator)), has_padding(head, separator)
    )
    limits.check_shape(1, max(dialect.width, head.splitlines()[0].count(separator)))

    blocks = _blocks(path, hint.end(), dialect)
    data, _, share = next(blocks)
    blocks.close()  # type: ignore[attr-defined]
    limits.check_shape(count_lines(data), dialect.width)
    notes: list[str] = []
    grid = dialect.split(data, 1)
    layout = find_layout(grid, options, known, notes, separator, share < 1, head.startswith('"'))
    is_whole = share == 1 or layout.end is not None
    first = layout.records(grid, is_whole)
    sample = first
    if not is_whole:
        length = WINDOW_ROWS * len(data) // len(grid)
        some = first.select(
            np.linspace(0, len(first) - 1, min(len(first), 2 * WINDOW_ROWS), dtype=int)
        )
        sample = stacked([some, *_windows(path, dialect, layout, min(length, HEAD // 2))])

    def records(data: bytes, line: int, is_last: bool) -> Grid:
        return layout.records(dialect.split(data, line), is_last)

    def pieces() -> Iterator[tuple[Piece, float]]:
        if is_whole:
            yield partial(replace, sample), 1
        else:
            for data, line, share in _blocks(path, hint.end(), dialect):
                yield partial(records, data, line, share == 1), share

    rows = len(first) if is_whole else round(len(first) / share)
    del grid, first, data
    names = column_names(layout.labels)
    part = Part(
        names, pieces, sample, rows, path.stat().st_size, "line", separator, True, notes=notes
    )
    part.unnamed = [name for name, label in zip(names, layout.labels, strict=True) if not label]
    return part
