"""Reading a column by its format alone, so that a cell's value depends on no other cell."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oddkit.tables.cells import dates, numbers
from oddkit.tables.cells.arrow_types import as_text, is_text
from oddkit.tables.cells.chunks import Cells, holds, whole
from oddkit.tables.cells.codes import without_codes
from oddkit.tables.cells.numerals import parse_numeral, special_value
from oddkit.tables.cells.parsed import Marked, Parsed, unreadable
from oddkit.tables.cells.shapes import group_by_shape
from oddkit.tables.cells.units import conversion
from oddkit.tables.options import Format
from oddkit.tables.words import MISSING, PLAIN_NUMBER, category_key

TEXT = pd.StringDtype("pyarrow")
BLANK = pa.scalar("", pa.large_string())
SPELLINGS = pa.array(
    {form for word in MISSING for form in (word, word.upper(), word.title())} | {"NaN", "NaT"},
    pa.large_string(),
)


def is_value(text: str) -> bool:
    """Whether a cell is a number, a date or a time, and not a word."""
    is_number = parse_numeral(text) or special_value(text) is not None
    return bool(is_number or dates.match_date(text) or dates.match_time(text))


def trimmed(cells: Cells) -> Cells:
    """Text without the spaces around it."""
    padded = holds(cells, b" \t\r\n\0\xa0\xe3\xef")
    return pc.utf8_trim(cells, " \t\r\n\0\xa0\u3000\ufeff") if padded else cells


def without_declared(cells: Cells, missing: Sequence[str]) -> Cells:
    """Blank the text cells that the user calls missing, whatever their letter case."""
    if not missing:
        return cells
    codes = pa.array([code.strip().lower() for code in missing], pa.large_string())
    return pc.if_else(pc.is_in(pc.utf8_lower(trimmed(cells)), codes), BLANK, cells)


def _cast(cells: Cells, target: pa.DataType) -> np.ndarray | None:
    """The quick way, for cells as programs write them."""
    # A failing cast is slow, as Arrow describes every bad cell. So try a few first.
    for some in (cells[:200], cells) if len(cells) > 2000 else (cells,):
        blank = whole(pc.equal(some, BLANK))
        try:
            values = (pc.if_else(blank, None, some) if blank.true_count else some).cast(target)
        except pa.ArrowInvalid:
            return None
    return values.to_numpy(zero_copy_only=False)


def plain_numbers(cells: Cells, decimal: str | None) -> np.ndarray | None:
    """The numbers in text cells, if all are written as programs write them."""
    if decimal == "," and holds(cells, b",") and not holds(cells, b"."):
        cells = pc.replace_substring(cells, ",", ".")
    elif decimal != "." and holds(cells, b"."):
        return None
    if (values := _cast(cells, pa.float64())) is None or not len(values):
        return values
    if 2**53 <= max(values.max(), -values.min()) < 2**63 and not holds(cells, b".eE+"):
        return cells.cast(pa.int64()).to_numpy()  # Long IDs keep every digit.
    return values


def _present(cells: Cells, missing: Sequence[str]) -> pa.Array:
    cells = whole(without_declared(trimmed(cells), missing))
    gaps = pc.is_in(cells, SPELLINGS)
    return pc.if_else(gaps, None, cells) if gaps.true_count else cells


def _text(cells: Cells, missing: Sequence[str]) -> pa.Array:
    """Text with its gaps as nulls; in a dictionary if it repeats."""
    if 2 * len(pc.unique(first := cells[:4000])) > len(first):
        return _present(cells, missing)
    spellings = whole(cells).dictionary_encode()
    levels = _present(spellings.dictionary, missing)
    if not levels.equals(spellings.dictionary):
        return levels.dictionary_encode().take(spellings.indices)
    return spellings


def _numbers(cells: Cells, written: Format) -> Parsed:
    """The numbers of any cells that are not moments or durations."""
    if not is_text(cells):
        values = cells.to_numpy(zero_copy_only=False)
    elif (values := plain_numbers(cells, written.decimal)) is None:
        cells = whole(trimmed(cells))
        if holds(cells, b"eE"):
            for word, number in (("true", "1"), ("false", "0")):
                cells = pc.if_else(pc.equal(pc.ascii_lower(cells), word), number, cells)
        return numbers.parse_numbers(group_by_shape(cells), written)
    factor, _ = conversion("", "", (written.prefix, written.suffix)) or (1, 0)
    if values.dtype.kind == "f":
        values = values.astype(np.float64, copy=False)
    return Parsed(values if factor == 1 else values * factor)


def _from_numbers(values: np.ndarray, kind: str) -> Parsed:
    """Dates or times that were stored as numbers."""
    if kind == "date":
        read = dates.dates_from_numbers(values)
    else:  # Spreadsheets count days.
        read = (np.where(np.abs(values) < 1e6, values, np.nan) * 86_400e6).round().astype("m8[us]")
    return Parsed(read, unreadable(np.flatnonzero(np.isnat(read) & ~np.isnan(values))))


def _moments(cells: Cells, written: Format) -> Parsed:
    if not is_text(cells):
        return _from_numbers(cells.to_numpy(zero_copy_only=False), written.kind)
    if written.kind == "date" and (moments := _cast(cells, pa.timestamp("us"))) is not None:
        return Parsed(moments)
    cells = whole(trimmed(cells))
    shapes = group_by_shape(cells)
    parsed = (
        dates.parse_dates(shapes, written) if written.kind == "date" else dates.parse_times(shapes)
    )
    failed = parsed.marked[0].rows if parsed.marked else np.empty(0, np.intp)
    # 20240131, or the count of days that a spreadsheet shows when a cell has lost its format.
    form = r"^(\d{8}|\d{5}(\.\d+)?)$" if written.kind == "date" else r"^0(\.\d+)?$"
    rows = failed[np.asarray(pc.match_substring_regex(cells.take(failed), form))]
    if len(rows):
        stored = cells.take(rows).cast(pa.float64()).to_numpy()
        parsed.values[rows] = _from_numbers(stored, written.kind).values
    return Parsed(parsed.values, unreadable(failed[np.isnat(parsed.values[failed])]))


def parse_column(cells: Cells, written: Format) -> Parsed:
    """Read the result of `parsable`.

    Raises:
        AmbiguousCell: If a cell needs a decimal mark or a date order that `written` lacks.
    """
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        if written.kind == ("date" if pa.types.is_timestamp(cells.type) else "time"):
            return Parsed(cells.to_numpy(zero_copy_only=False))
        cells = as_text(cells)
    if written.kind == "text":
        return Parsed(_text(as_text(cells), written.missing))
    if is_text(cells):
        cells = without_declared(cells, written.missing)
    if written.kind != "number":
        return _moments(cells, written)
    keys = map(category_key, written.missing)
    declared = [float(key) for key in keys if PLAIN_NUMBER.fullmatch(key)]
    return without_codes(without_codes(_numbers(cells, written), declared, None), written.codes)


def joined_columns(pieces: list[Parsed]) -> Parsed:
    """Several stretches of a parsed column as one."""
    starts = np.cumsum([0, *(len(piece.values) for piece in pieces)])
    groups: dict[tuple[str, str], list[np.ndarray]] = {}
    for piece, start in zip(pieces, starts, strict=False):
        for kind, rows, unit in piece.marked:
            groups.setdefault((kind, unit), []).append(rows + start)
    marked = [Marked(k, np.sort(np.concatenate(rows)), unit) for (k, unit), rows in groups.items()]
    arrays = [piece.values for piece in pieces]
    if isinstance(arrays[0], np.ndarray):
        return Parsed(_narrowed(arrays), marked)
    coded = [pa.types.is_dictionary(each.type) for each in arrays]
    if 2 * sum(coded) > len(coded):
        arrays = [each.dictionary_encode() for each in arrays]
    elif any(coded):
        arrays = [each.cast(pa.large_string()) for each in arrays]
    return Parsed(pa.chunked_array(arrays), marked)


def _narrowed(arrays: list[np.ndarray]) -> np.ndarray:
    """One writable array, of integers if all the numbers are whole."""
    with np.errstate(invalid="ignore"):
        whole_numbers = arrays[0].dtype.kind in "if" and all(
            each.dtype.kind == "i" or ((np.abs(each) < 2**53) & (each == np.trunc(each))).all()
            for each in (arrays[0][:20], *arrays)
        )
    return np.concatenate(arrays, dtype=np.int64 if whole_numbers else None, casting="unsafe")


def for_pandas(values: np.ndarray | pa.ChunkedArray) -> object:
    """The values of `joined_columns` as a column of a data frame."""
    if isinstance(values, np.ndarray):
        return values
    if not pa.types.is_dictionary(values.type):
        return pd.array(values, dtype=TEXT)
    coded = whole(values.unify_dictionaries())
    codes = coded.indices.fill_null(-1).to_numpy()
    levels = pd.Index(pd.array(coded.dictionary, dtype=TEXT))
    return pd.Categorical.from_codes(codes, levels, validate=False)
