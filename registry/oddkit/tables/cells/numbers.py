"""Finding how a column's numbers are written, and reading them."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from oddkit.tables.cells.numerals import FLAG, Numeral, parse_numeral, special_value
from oddkit.tables.cells.parsed import AmbiguousCell, Marked, Parsed, unreadable
from oddkit.tables.cells.shapes import Shape, from_bytes
from oddkit.tables.cells.units import MULTIPLIER, SIZES, Unit, conversion, unit_of
from oddkit.tables.options import Format
from oddkit.tables.words import means_no_value

Numerals = list[tuple[Shape, Numeral]]
Affixes = tuple[str, str]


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


def doubtful_marks(numerals: Numerals) -> Counter[str]:
    """Count the cells such as 1.234 and 1,234, by the mark in them."""
    marks: Counter[str] = Counter()
    for shape, numeral in numerals:
        if numeral.ambiguous:
            marks["." if "." in numeral.text[slice(*numeral.span)] else ","] += len(shape.rows)
    return marks


def likely_decimal(numerals: Numerals, separator: str | None) -> str | None:
    """The decimal mark of a column such as 1.234, 5.678 when no number in the file shows it."""
    if separator in (None, ","):
        return "."
    written, count = (doubtful_marks(numerals).most_common(1) or [(".", 0)])[0]
    hundreds = sum(len(s.rows) for s, n in numerals if n.span[1] - n.span[0] == 3)
    if count and hundreds >= max(3, count / 20):  # 987 beside 1.234
        return "," if written == "." else "."
    return "." if written == "." and separator != ";" else None


def _is_flag(suffix: str) -> bool:
    return re.fullmatch(FLAG, suffix.strip()) is not None


def main_affixes(numerals: Numerals) -> Affixes:
    """The usual spelling of the unit that most cells have."""
    units: Counter[Unit] = Counter()
    spellings: Counter[Affixes] = Counter()
    for shape, numeral in numerals:
        units[numeral.unit] += len(shape.rows)
        spellings[numeral.prefix, numeral.suffix] += len(shape.rows)
    if not units:
        return "", ""
    main = units.most_common(1)[0][0]
    prefix, suffix = max((each for each in spellings if unit_of(*each) == main), key=spellings.get)  # type: ignore[arg-type]
    flags = {each.strip() for _, each in spellings if each[:1] == " " and _is_flag(each)}
    return prefix, "" if len(flags) > 1 and suffix.strip() in flags else suffix


def of_one_quantity(numerals: Numerals) -> Numerals:
    """The cells that speak for a column of numbers: not the seats 12A, 3B and 7C."""
    main = main_affixes(numerals)
    return [
        (shape, numeral)
        for shape, numeral in numerals
        if conversion(numeral.prefix, numeral.suffix, main)
        or numeral.unit.quantity == "share"
        or (numeral.suffix[:1] == " " and _is_flag(numeral.suffix))
    ]


def values_of(shape: Shape, numeral: Numeral, decimal: str) -> np.ndarray:
    """The numbers of one shape, whatever their unit."""
    parts = numeral.plain(decimal)
    plain = np.empty((len(shape.rows), len(parts)), np.uint8)
    for column, part in enumerate(parts):
        plain[:, column] = ord(part) if isinstance(part, str) else shape.characters(part)
    bounds = np.arange(len(plain) + 1, dtype=np.int64) * len(parts)
    return from_bytes(bounds, plain.ravel()).cast(pa.float64()).to_numpy()


def _in_unit(values: np.ndarray, numeral: Numeral, written: Format) -> tuple[np.ndarray, str]:
    """Numbers in the column's unit, and the kind of `OddCells` that they are, if any."""
    own, main = numeral.unit, unit_of(written.prefix, written.suffix)
    takes_any_money = not main.currency and main.quantity in ("", MULTIPLIER)
    foreign = own.currency not in ("", main.currency) and not takes_any_money
    if own.quantity == "share" and not main.quantity:
        return (values / (1 / own.size), "converted") if written.fractions else (values, "")
    if change := conversion(numeral.prefix, numeral.suffix, (written.prefix, written.suffix)):
        same = change == (1, 0) or MULTIPLIER in (own.quantity, main.quantity)
        return values * change[0] + change[1], "unit" if foreign else "" if same else "converted"
    if _is_flag(numeral.suffix):
        return values, ""
    if numeral.suffix[0] == " " or own.quantity in SIZES:
        return values, "unit"
    return values * np.nan, ""  # 12O is more likely a slip than twelve of something.


def parse_numbers(shapes: list[Shape], written: Format) -> Parsed:
    """Read cells as numbers in the unit of `written`."""
    values = np.full(sum(len(shape.rows) for shape in shapes), np.nan)
    marked = []
    for shape, numeral in find_numerals(shapes):
        if numeral.ambiguous and not written.decimal:
            raise AmbiguousCell(int(shape.rows[0]))
        own = values_of(shape, numeral, written.decimal or ".")
        values[shape.rows], kind = _in_unit(own, numeral, written)
        if kind:
            marked.append(Marked(kind, shape.rows, f"{numeral.prefix}{numeral.suffix}".strip()))
    failed = np.zeros(len(values), bool)
    for shape in shapes:
        if np.isnan(values[shape.rows[0]]) and not means_no_value(shape.example):
            special = special_value(shape.example)
            values[shape.rows] = np.nan if special is None else special
            failed[shape.rows] = special is None
    return Parsed(values, marked + unreadable(np.flatnonzero(failed)))
