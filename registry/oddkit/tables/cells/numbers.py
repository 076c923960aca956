"""Reading a column of numbers."""

from collections import Counter

import numpy as np
import pyarrow as pa

from oddkit.tables.cells.numerals import Numeral, is_currency, parse_numeral, special_value
from oddkit.tables.cells.parsed import AmbiguousCell, Parsed
from oddkit.tables.cells.shapes import Shape, from_bytes
from oddkit.tables.options import Format, option_hint
from oddkit.tables.words import listed, means_no_value

Numerals = list[tuple[Shape, Numeral]]


def find_numerals(shapes: list[Shape]) -> Numerals:
    """The shapes that are numbers."""
    return [(shape, numeral) for shape in shapes if (numeral := parse_numeral(shape.example))]


def decimal_votes(numerals: Numerals) -> Counter[str]:
    """Count the cells that can be read with only one of the decimal marks."""
    votes: Counter[str] = Counter()
    for shape, numeral in numerals:
        first = numeral.span[0]
        if len(numeral.marks) == 1:
            votes[numeral.marks] += len(shape.rows)
        elif numeral.ambiguous and numeral.text[first + 1] in ".,":  # 0,123 groups no thousands.
            votes[numeral.text[first + 1]] += int((shape.characters(first) == ord("0")).sum())
    return +votes


def in_main_unit(numerals: Numerals) -> Numerals:
    """Leave out cells such as "500 g" among kilograms, or "3k", whose digits would mislead."""
    units: Counter[str] = Counter()
    for shape, numeral in numerals:
        units[numeral.unit] += len(shape.rows)
    allowed = {"", "%", *(unit for unit, _ in units.most_common(1))}
    return [
        (shape, numeral)
        for shape, numeral in numerals
        if numeral.unit in allowed or is_currency(f"{numeral.prefix}{numeral.suffix}".strip())
    ]


def _decimal_mark(numerals: Numerals, usual: str | None, separator: str | None) -> str | None:
    if votes := decimal_votes(numerals):
        return votes.most_common(1)[0][0]
    doubtful = [(shape, numeral) for shape, numeral in numerals if numeral.ambiguous]
    if usual or not doubtful:
        return usual
    shape, numeral = doubtful[0]
    written = "." if "." in numeral.text[slice(*numeral.span)] else ","
    hundreds = sum(len(s.rows) for s, n in numerals if n.span[1] - n.span[0] == 3)
    if hundreds >= max(3, sum(len(s.rows) for s, _ in doubtful) / 20):  # 987 beside 1.234
        return "," if written == "." else "."
    if written == "." and separator != ";":
        return "."
    raise AmbiguousCell(
        "the number may have a decimal mark or a thousands separator, and no other "
        f"number settles it. Give the decimal mark: {option_hint('decimal', '. or --decimal ,')}.",
        int(shape.rows[0]),
    )


def _values(shape: Shape, numeral: Numeral, decimal: str) -> np.ndarray:
    parts = numeral.plain(decimal)
    plain = np.empty((len(shape.rows), len(parts)), np.uint8)
    for column, part in enumerate(parts):
        plain[:, column] = ord(part) if isinstance(part, str) else shape.characters(part)
    bounds = np.arange(len(plain) + 1, dtype=np.int64) * len(parts)
    return from_bytes(bounds, plain.ravel()).cast(pa.float64()).to_numpy()


def parse_numbers(shapes: list[Shape], usual: str | None, separator: str | None) -> Parsed:
    """Read cells as numbers.

    Args:
        shapes: The cells of one column.
        usual: The decimal mark to assume where the column itself doesn't show one.
        separator: The file's field separator. Files with semicolons often have decimal commas.
    """
    values = np.full(sum(len(shape.rows) for shape in shapes), np.nan)
    numerals = in_main_unit(find_numerals(shapes))
    decimal = _decimal_mark(numerals, usual, separator)
    affixes: Counter[tuple[str, str]] = Counter()
    percent = np.zeros(len(values), bool)
    for shape, numeral in numerals:
        values[shape.rows] = _values(shape, numeral, decimal or ".")
        affixes[numeral.prefix, numeral.suffix] += len(shape.rows)
        percent[shape.rows] = numeral.unit == "%"
    prefix, suffix = affixes.most_common(1)[0][0] if affixes else ("", "")
    if percent.any() and "%" not in suffix and np.nanmedian(np.abs(values[~percent])) < 1:
        values[percent] /= 100  # 15% typed among fractions

    unreadable = np.zeros(len(values), bool)
    for shape in shapes:
        if np.isnan(values[shape.rows[0]]) and not means_no_value(shape.example):
            special = special_value(shape.example)
            values[shape.rows] = np.nan if special is None else special
            unreadable[shape.rows] = special is None
    units = sorted({numeral.unit for _, numeral in numerals} - {""})
    remark = f"it mixes {listed(units)}, which were not converted" if len(units) > 1 else ""
    written = Format("number", decimal, prefix=prefix, suffix=suffix)
    return Parsed(values, written, np.flatnonzero(unreadable), remark)
