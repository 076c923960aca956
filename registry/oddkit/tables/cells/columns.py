"""Deciding what one column holds, and reading it as that."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oddkit.tables.cells import dates, numbers
from oddkit.tables.cells.chunks import Cells, holds, spread_sample, whole
from oddkit.tables.cells.numerals import parse_numeral, special_value
from oddkit.tables.cells.parsed import Parsed
from oddkit.tables.cells.shapes import group_by_shape
from oddkit.tables.options import Format, ReadOptions
from oddkit.tables.words import MISSING, means_no_value

SAMPLE = 1000
FEW = 12
TEXT = pd.StringDtype("pyarrow")
BLANK = pa.scalar("", pa.large_string())
SPELLINGS = pa.array(
    {form for word in MISSING for form in (word, word.upper(), word.title())} | {"NaN", "NaT"},
    pa.large_string(),
)


@dataclass(frozen=True)
class Habits:
    """What to assume where a column alone has two readings."""

    options: ReadOptions
    separator: str | None
    decimal: str | None
    date_order: str | None = None


def is_value(text: str) -> bool:
    """Whether a cell is a number, a date or a time, and not a word."""
    is_number = parse_numeral(text) or special_value(text) is not None
    return bool(is_number or dates.match_date(text) or dates.TIME.fullmatch(text))


def _to_numpy(cells: Cells) -> np.ndarray:
    return np.require(cells.to_numpy(zero_copy_only=False), requirements="W")


def _cast(cells: Cells, target: pa.DataType) -> np.ndarray | None:
    """The quick way, for cells as programs write them."""
    # A failing cast is slow, as Arrow describes every bad cell. So try a few first.
    for some in (cells[:200], cells) if len(cells) > 2000 else (cells,):
        blank = whole(pc.equal(some, BLANK))
        try:
            values = (pc.if_else(blank, None, some) if blank.true_count else some).cast(target)
        except pa.ArrowInvalid:
            return None
    return _to_numpy(values)


def _plain_numbers(cells: Cells, decimal: str | None) -> np.ndarray | None:
    if decimal != "." and holds(cells, b"."):
        return None
    if (values := _cast(cells, pa.float64())) is None:
        return None
    if 2**53 <= max(values.max(), -values.min()) < 2**63 and not holds(cells, b".eE+"):
        return _to_numpy(cells.cast(pa.int64()))  # Long IDs keep every digit.
    return values


def _guess_kind(cells: Cells) -> tuple[str, str]:
    """The kind that most cells have, and a remark if that is text although many are numbers."""
    sample = spread_sample(cells, SAMPLE)
    if pc.equal(sample, "").true_count > len(sample) / 2:
        sample = spread_sample(cells.filter(pc.not_equal(cells, "")), SAMPLE)
    shapes = [shape for shape in group_by_shape(sample) if not means_no_value(shape.example)]
    present = sum(len(shape.rows) for shape in shapes)
    if not present:
        return "text", ""
    numerals = numbers.find_numerals(shapes)
    specials = [shape for shape in shapes if special_value(shape.example) is not None]
    found = {
        "number": [shape for shape, _ in numbers.in_main_unit(numerals)] + specials,
        "date": [shape for shape in shapes if dates.match_date(shape.example)],
        "time": [shape for shape in shapes if dates.TIME.fullmatch(shape.example)],
    }
    sizes = {kind: sum(len(shape.rows) for shape in group) for kind, group in found.items()}
    kind = max(sizes, key=sizes.__getitem__)
    share = sizes[kind] / present
    if share > 0.9 or share == 0:
        return kind if share else "text", ""
    texts = sample.to_pylist()
    values = {texts[row] for shape in found[kind] for row in shape.rows}
    words = {texts[row] for shape in shapes for row in shape.rows} - values
    if len(values) <= FEW and sizes[kind] >= 3 * len(values):  # 1, 2, 3, "more"
        return "text", ""
    if share >= 0.75 or (len(words) <= 3 and len(values) > len(words)):
        return kind, ""
    remark = f"it is read as text, as only {share:.0%} of its cells are {kind}s of one form"
    return "text", remark if share >= 0.25 else ""


def _text(cells: Cells, remark: str = "") -> Parsed:
    missing = whole(pc.is_in(cells, SPELLINGS))
    present = pc.if_else(missing, None, cells) if missing.true_count else cells
    return Parsed(pd.array(present, dtype=TEXT), Format("text"), remark=remark)


def _is_boolean(cells: Cells) -> bool:
    return all(
        set(pc.unique(pc.ascii_lower(some)).to_pylist()) <= {"true", "false"}
        for some in (cells[:20], cells)
    )


def _from_numbers(parsed: Parsed, kind: str | None) -> Parsed:
    """Settle the type of a column of numbers, which may stand for dates or times."""
    values = parsed.values
    if kind == "time":  # Spreadsheets count days.
        microseconds = np.where(np.abs(values) < 1e6, values, np.nan) * 86_400e6
        return replace(parsed, values=microseconds.round().astype("m8[us]"), format=Format(kind))
    if kind == "date" or (kind is None and 19e6 < values.min() <= values.max() < 21e6):
        moments = dates.dates_from_numbers(values)
        failed = np.flatnonzero(np.isnat(moments) & ~np.isnan(values))
        if kind or not (len(failed) or (values % 1).any()):
            return Parsed(moments, Format("date"), np.union1d(parsed.unreadable, failed))
    if values.dtype.kind == "f" and all(
        (np.abs(some) < 2**53).all() and (some == np.trunc(some)).all()
        for some in (values[:20], values)
    ):
        return replace(parsed, values=values.astype(np.int64))
    return parsed


def _parse_text(cells: Cells, habits: Habits, expected: Format | None) -> Parsed:
    kind = expected.kind if expected else None
    if kind == "text":
        return _text(cells)
    decimal = habits.options.decimal or habits.decimal
    if (values := _plain_numbers(cells, decimal)) is not None:
        return _from_numbers(Parsed(values, Format("number", decimal)), kind)
    if holds(cells, b" \t\r\n\0\xa0\xe3"):
        cells = pc.utf8_trim(cells, " \t\r\n\0\xa0\u3000")
    if kind in (None, "number") and _is_boolean(cells):
        truth = _to_numpy(pc.equal(pc.ascii_lower(cells), "true"))
        return Parsed(truth.astype(np.int64) if kind else truth, Format(kind or "text"))
    guess, remark = (kind, "") if kind else _guess_kind(cells)
    if guess == "text":
        return _text(cells, remark)
    if guess == "date" and (moments := _cast(cells, pa.timestamp("us"))) is not None:
        return Parsed(moments, Format("date"))
    shapes = group_by_shape(whole(cells))
    if guess == "number":
        return _from_numbers(numbers.parse_numbers(shapes, decimal, habits.separator), kind)
    if guess == "time":
        parsed = dates.parse_times(shapes)
    else:
        orders = habits.options.date_order, habits.date_order
        parsed = dates.parse_dates(shapes, *orders, expected.first_year if expected else None)
    only_looks_like_it = len(parsed.unreadable) > 3 * np.count_nonzero(~np.isnat(parsed.values))
    if only_looks_like_it and kind is None and not habits.options.date_order:
        return _text(cells)  # Sort codes such as 20-45-77
    return parsed


def _as_text(cells: Cells) -> Cells:
    text = cells.cast(pa.large_string())
    return text.fill_null("") if text.null_count else text


def as_arrow(column: pd.Series | Cells) -> Cells:
    """A column as Arrow numbers, moments or durations, or else as text without nulls."""
    try:
        cells = column if isinstance(column, Cells) else pa.array(column, from_pandas=True)
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            return cells
        if pa.types.is_decimal(cells.type):
            return cells.cast(pa.float64())
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            return cells.cast(pa.timestamp("us"), safe=False)
        if pa.types.is_duration(cells.type):
            return cells.cast(pa.duration("us"), safe=False)
        if not isinstance(cells.type, pa.BaseExtensionType):
            return _as_text(cells)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        pass  # Mixed or nested objects: their text decides.
    column = column.to_pandas() if isinstance(column, Cells) else column
    missing = column.isna().to_numpy()
    texts = ["" if gap else str(cell) for cell, gap in zip(column, missing, strict=True)]
    return pa.array(texts, pa.large_string())


def parse_column(cells: Cells, habits: Habits, expected: Format | None) -> Parsed:
    """Read the result of `as_arrow` as the kind expected of it, or as the kind that it shows."""
    kind = expected.kind if expected else None
    if len(cells) == 0:
        types = {"number": "f8", "date": "M8[us]", "time": "m8[us]"}
        return Parsed(pd.array([], types.get(kind or "", TEXT)), expected or Format("text"))
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        own = "date" if pa.types.is_timestamp(cells.type) else "time"
        if kind in (None, own):
            return Parsed(_to_numpy(cells), Format(own))
    elif not pa.types.is_large_string(cells.type) and kind != "text":
        values = _to_numpy(cells)
        wide = values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values
        return _from_numbers(Parsed(wide, Format("number")), kind)
    if expected:
        habits = replace(
            habits,
            decimal=habits.decimal or expected.decimal,
            date_order=habits.date_order or expected.date_order,
        )
    return _parse_text(_as_text(cells), habits, expected)
