"""Reading a file into a typed table."""

import gzip
import io
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from oddkit.errors import InputError
from oddkit.tables.cells.columns import TEXT, as_arrow
from oddkit.tables.cells.frames import parse_columns
from oddkit.tables.cells.parsed import Parsed
from oddkit.tables.names import column_names, match_columns
from oddkit.tables.options import Format, ReadOptions, option_hint
from oddkit.tables.reading import limits, other_rows
from oddkit.tables.reading.grid import Grid, is_blank
from oddkit.tables.reading.header import split_header
from oddkit.tables.words import listed, quoted


@dataclass(frozen=True)
class Table:
    """The records of a file.

    Attributes:
        frame: The values: numbers, dates, times, true or false, and text.
        original: The same rows and columns as they were written, for writing back.
        places: Each row's line or sheet row, from 1.
        place_word: "line" or "row", whichever `places` counts.
        formats: How each column was written.
        separator: The field separator of a text file.
        notes: What the reader skipped, assumed or could not read, as sentences.
    """

    frame: pd.DataFrame
    original: pd.DataFrame
    places: np.ndarray
    place_word: str
    formats: dict[str, Format]
    separator: str | None
    notes: list[str]


def _content(path: Path) -> bytes:
    """The bytes of a file or a pipe, unpacked if they are gzipped."""
    try:
        limits.check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            pieces = []
            while piece := file.read(max(path.stat().st_size, 2**20)):
                pieces.append(piece)
                limits.check_bytes(sum(map(len, pieces)))
        content = b"".join(pieces)
        if not content.startswith(b"\x1f\x8b"):
            return content
        with gzip.open(io.BytesIO(content)) as packed:
            while packed.read(2**22):
                limits.check_expansion(len(content), packed.tell())
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{getattr(error, 'strerror', None) or error}.") from None


def _for_every_field(labels: list[str], grid: Grid) -> list[str]:
    """Label the fields past the end of the header, or refuse them."""
    extra = grid.columns[len(labels) :]
    rows = Grid(extra, grid.places).blank_rows()
    if len(rows) == len(grid):
        return labels + [""] * len(extra)
    first = grid.columns[0]
    if len(extra) == 1 and len(rows) == 0 and len(first.unique()) == len(first):
        numbered = first[:3].to_pylist() == ["1", "2", "3"]
        if numbered or grid.separator in ("\t", " "):  # R gives no name to its row names.
            return ["", *labels]
    raise InputError(
        f"line {np.delete(grid.places, rows)[0]} has more fields than there are column names. Put "
        f"quotes around any cell with a {quoted(grid.separator)} in it, or give "
        f"{option_hint('separator', 'CHARACTER')} or {option_hint('header_row', 'LINE')}."
    )


def _without_margins(labels: list[str], grid: Grid) -> tuple[list[str], Grid]:
    """Leave out the columns with neither a name nor cells."""
    kept = [p for p, label in enumerate(labels) if label or not is_blank(grid.columns[p]).all()]
    numbers = {new: grid.numbers[old] for new, old in enumerate(kept) if old in grid.numbers}
    columns = [grid.columns[position] for position in kept]
    return [labels[position] for position in kept], replace(grid, columns=columns, numbers=numbers)


def _skip(grid: Grid, rows: np.ndarray, what: str, notes: list[str]) -> Grid:
    if len(rows):
        word = grid.place_word + "s" * (len(rows) > 1)
        notes.append(f"Skipped {word} {listed(grid.places[rows].tolist())}: {what}.")
    return grid.without(rows)


def _records(grid: Grid, options: ReadOptions, notes: list[str]) -> tuple[list[str], Grid]:
    grid = grid.without(grid.blank_rows())
    if len(grid) == 0:
        raise InputError("it is empty.")
    labels, grid = split_header(grid, options.header_row, notes)
    grid = _skip(grid, other_rows.repeated_headers(grid, labels), "the header again", notes)
    if len(grid) == 0:
        raise InputError("it has column names but no rows.")
    grid = _skip(grid, other_rows.footer(grid), "totals or remarks below the table", notes)
    return _without_margins(_for_every_field(labels, grid), grid)


def _parse(
    names: list[str], grid: Grid, options: ReadOptions, formats: Mapping[str, Format]
) -> tuple[dict[str, Parsed], list[str]]:
    expected = {own: formats[name] for name, own in match_columns(formats, names).items()}
    columns = dict(zip(names, map(as_arrow, grid.columns), strict=True))
    for position, stored in grid.numbers.items():
        name = names[position]
        if (np.isnan(stored) == is_blank(columns[name])).all():
            columns[name] = pa.array(stored, from_pandas=True)
    parsed, notes = parse_columns(
        columns, expected, options, grid.separator, lambda r: f"{grid.place_word} {grid.places[r]}"
    )
    for position, stored in grid.numbers.items():
        column = parsed[names[position]]
        if column.format.decimal == ",":  # That is the habit of the text cells only.
            values = np.where(np.isnan(stored), column.values, stored)
            parsed[names[position]] = replace(column, values=values)
    return parsed, notes


def _read(path: Path, options: ReadOptions, formats: Mapping[str, Format]) -> Table:
    notes: list[str] = []
    content = _content(path)
    is_parquet = content.startswith(b"PAR1")
    if is_parquet:
        from oddkit.tables.reading.parquet import read_parquet

        labels, grid = read_parquet(content, notes)
        if not labels or len(grid) == 0:
            raise InputError("it has no rows.")
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from oddkit.tables.reading.workbook import read_workbook

        labels, grid = _records(read_workbook(content, options, notes), options, notes)
    else:
        from oddkit.tables.reading.delimited import read_delimited

        labels, grid = _records(read_delimited(content, options, notes), options, notes)
    del content

    names = column_names(labels)
    parsed, remarks = _parse(names, grid, options, formats)
    while not is_parquet:  # Once for each level of subtotals.
        numbers = [each.values for each in parsed.values() if each.format.kind == "number"]
        texts = [p for p, name in enumerate(names) if parsed[name].format.kind != "number"]
        if not len(sums := other_rows.sums(grid, numbers, texts)):
            break
        grid = _skip(grid, sums, "sums of the rows above", notes)
        parsed, remarks = _parse(names, grid, options, formats)
    original = {
        name: pd.array(cells, dtype=pd.ArrowDtype(cells.type) if is_parquet else TEXT)
        for name, cells in zip(names, grid.columns, strict=True)
    }
    return Table(
        frame=pd.DataFrame({name: each.values for name, each in parsed.items()}, copy=False),
        original=pd.DataFrame(original, copy=False),
        places=grid.places,
        place_word=grid.place_word,
        formats={name: each.format for name, each in parsed.items()},
        separator=grid.separator,
        notes=notes + remarks,
    )


def read_table(
    path: str | os.PathLike[str],
    options: ReadOptions | None = None,
    formats: Mapping[str, Format] | None = None,
) -> Table:
    """Read a CSV or TSV file, an Excel workbook or a Parquet file, whatever its extension.

    Args:
        path: The file.
        options: Settles what the file leaves open.
        formats: Kinds to read columns as, by name. Pass `Preparation.formats` to read a file
            as the one that the preparation was fitted on.

    Raises:
        InputError: If the file is missing, damaged, too large or ambiguous.
    """
    try:
        return _read(Path(path), options or ReadOptions(), formats or {})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    finally:
        pa.default_memory_pool().release_unused()
