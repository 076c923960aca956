"""CSV and TSV files."""

import codecs
import csv
import io
import re
from collections import deque

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from oddkit.errors import InputError
from oddkit.tables.cells.chunks import Cells, holds, joined, rearranged
from oddkit.tables.options import ReadOptions, option_hint
from oddkit.tables.reading.grid import Grid
from oddkit.tables.reading.limits import check_shape
from oddkit.tables.reading.separators import find_separator, split_rows, usual_width
from oddkit.tables.words import quoted
from oddkit.threads import thread_count

HEAD = 2**20
EXCEL_HINT = re.compile(rb'"?sep=([\t -!#-~])"?[,;\t]*(?=[\r\n])')
# A tag alone proves nothing: the first column's name may hold one.
DOCUMENT = re.compile(
    r"\s*(<(\?xml|!doctype|html|head|meta|table)\b[^>]*>\s*<|<[?!a-z][^,;\t|\n]*>\s*(\n|$)"
    r'|\[?\s*\{\s*"[^"]*"\s*:)',
    re.IGNORECASE,
)
LINE_END = r"\r\n|\r|\n"


def _is_binary(head: str, encoding: str) -> bool:
    """Whether control characters show that this is no text. Cells of a real table may hold some."""
    nulls, others = head.count("\0"), len(re.findall("[\1-\10]", head))
    if others and (nulls or (others > len(head) / 100 and not encoding.startswith("utf"))):
        return True
    return nulls + others > max(len(head) / 3, 1)


def _as_utf8(content: bytes, encoding: str | None, notes: list[str]) -> bytes:
    if content in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE):
        raise InputError("it is empty.")
    decoded = UnicodeDammit(
        content, [encoding] if encoding else [], user_encodings=["utf-8", "windows-1252"]
    )
    text, used = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if encoding and codecs.lookup(used) != codecs.lookup(encoding):
        raise InputError(f"it is not in the encoding {encoding}.")
    if _is_binary(text[:1000], used):
        raise InputError(
            "it is not a CSV, TSV, Excel or Parquet file. If it is text, give its encoding: "
            f"{option_hint('encoding', 'utf-16-le')}."
        )
    if not encoding and not used.startswith("utf"):
        notes.append(f"Read as {used}; if letters look wrong, give the encoding.")
    unchanged = used == "utf-8" and not decoded.contains_replacement_characters
    data = decoded.detector.markup if unchanged else text.encode(errors="replace")
    return data.rstrip(b"\x1a")  # DOS programs end a file with it.


def _split(data: bytes, separator: str, width: int) -> tuple[list[Cells], dict[int, str]]:
    """The records that have `width` fields, as columns, and the others' text by position."""
    names = [str(position) for position in range(width)]
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    def read(use_threads: bool, block_size: int) -> list[Cells]:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=use_threads, block_size=block_size
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                invalid_row_handler=None if use_threads else set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
        return table.columns

    try:
        return read(thread_count() > 1, max(HEAD, width * 4096)), ragged
    except pa.ArrowInvalid:  # Only a single thread knows which record is the ragged one.
        return read(False, min(len(data) + 1, 2**31 - 1)), ragged


def _with_ragged(
    columns: list[Cells], ragged: dict[int, str], separator: str, line_count: int
) -> tuple[list[Cells], np.ndarray]:
    """Put the records with fewer or more fields back in their places, and count the fields."""
    rows = [next(csv.reader([text], delimiter=separator), []) for text in ragged.values()]
    width = max(len(columns), *map(len, rows))
    check_shape(line_count, width)
    is_ragged = np.zeros(len(columns[0]) + len(rows), bool)
    is_ragged[list(ragged)] = True
    order = np.where(is_ragged, len(columns[0]) + is_ragged.cumsum(), (~is_ragged).cumsum()) - 1
    blanks = pa.repeat(pa.scalar("", pa.large_string()), len(columns[0]))
    merged = []
    for position, cells in enumerate(columns + [blanks] * (width - len(columns))):
        extra = [row[position] if position < len(row) else "" for row in rows]
        merged.append(joined([cells, pa.array(extra, pa.large_string())]))
    fields = np.full(len(order), len(columns))
    fields[list(ragged)] = [len(row) for row in rows]
    return rearranged(merged, order), fields


def _check_quotes(data: bytes, separator: str) -> None:
    """Refuse a stray quote, which has made one cell of many rows."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, strict=True)
    ends = deque([0], maxlen=1)
    try:
        ends.extend(reader.line_num for _ in reader)
    except csv.Error:
        raise InputError(
            f'line {ends[0] + 1}: a quote (") opens a field and is not properly closed, so the '
            'next lines would become part of it. Remove it, or write it as "" in a quoted field.'
        ) from None


def _lines(columns: list[Cells], data: bytes, separator: str) -> np.ndarray:
    """The line on which each record begins."""
    spanned = np.ones(len(columns[0]), np.int64)
    for cells in columns if b'"' in data else ():
        if holds(cells, b"\r\n"):
            breaks = pc.count_substring_regex(cells, LINE_END).to_numpy()
            fields = pc.count_substring(cells, separator).to_numpy()
            if ((breaks > 0) & (fields >= len(columns) - 1)).any():
                _check_quotes(data, separator)
            spanned += breaks
    return spanned.cumsum() - spanned + 1


def _without_padding(data: bytes, head: str, separator: str) -> bytes:
    """Remove the spaces that Arrow would take for fields, or that would hide an opening quote."""
    if separator == " ":
        return re.sub(rb'(?m)("[^"]*")|^ +| +(?=[ \r\n]|\Z)', rb"\1", data)
    padding = f'(?<={re.escape(separator)}) +(?=")'
    outside_quotes = re.sub(rf'(?m)(^|{re.escape(separator)})"(?:[^"]|"")*"', r"\1", head[: 2**16])
    if re.search(padding, outside_quotes.rpartition("\n")[0] or outside_quotes):
        field = rf'(?m)((?:^|(?<={re.escape(separator)}))"(?:[^"]|"")*")'
        return re.sub(f"{field}|{padding}".encode(), rb"\1", data)
    return data


def read_delimited(content: bytes, options: ReadOptions, notes: list[str]) -> Grid:
    """Split a text file into cells."""
    data = _as_utf8(content, options.encoding, notes)
    separator = options.separator
    if hint := EXCEL_HINT.match(data):
        data, separator = data[hint.end() :], separator or hint[1].decode()
    head = data[:HEAD].decode(errors="ignore")
    if not head.strip():
        raise InputError("it is empty.")
    if DOCUMENT.match(head):
        raise InputError(f"it begins with {quoted(head[:20])}: that is HTML, XML or JSON, not CSV.")
    separator = separator or find_separator(head)
    rows = split_rows(head, separator)
    width = usual_width(rows)
    data = _without_padding(data, head, separator)
    line_count = data.count(b"\n") or data.count(b"\r")
    check_shape(line_count, max(width, *(line.count(separator) for line in head.splitlines()[:1])))
    try:
        columns, ragged = _split(data, separator, width)
        fields = None
        if ragged:
            columns, fields = _with_ragged(columns, ragged, separator, line_count)
    except (pa.ArrowInvalid, csv.Error) as error:
        _check_quotes(data, separator)
        raise InputError(f"it cannot be split into fields: {quoted(error)}.") from None
    return Grid(columns, _lines(columns, data, separator), separator, fields)
