"""Dense ARFF files. SciPy's reader takes no strings or accents, and ignores surplus values."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from oddkit.errors import InputError
from oddkit.tables.names import column_names
from oddkit.tables.reading.limits import check_bytes
from oddkit.tables.words import quoted

ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\{|\w+)""", re.IGNORECASE)
NUMBER_TYPES = ("numeric", "real", "integer")
Line = tuple[int, str]


def read_arff(path: Path, encoding: str) -> pd.DataFrame:
    """A column for each attribute, of numbers or text, indexed by the rows' lines."""
    check_bytes(path.stat().st_size)
    with path.open(encoding=encoding) as file:
        stripped = ((number, line.strip()) for number, line in enumerate(file, 1))
        lines = (line for line in stripped if line[1] and not line[1].startswith("%"))
        attributes = list(_attributes(lines))
        rows = {number: _values(number, text, len(attributes)) for number, text in lines}
    if not rows:
        raise InputError("It has no rows after @DATA.")
    names, places = column_names(name for name, _ in attributes), list(rows)
    columns = [
        _numbers(cells, places) if kind in NUMBER_TYPES else _texts(cells)
        for (_, kind), cells in zip(attributes, zip(*rows.values(), strict=True), strict=True)
    ]
    return pd.DataFrame(dict(zip(names, columns, strict=True)), index=places)


def _attributes(lines: Iterator[Line]) -> Iterator[tuple[str, str]]:
    for number, text in lines:
        if text.lower().startswith("@data"):
            return
        if declared := ATTRIBUTE.match(text):
            yield declared[1].strip("'\""), declared[2].lower()
        elif not text.lower().startswith("@relation"):
            raise InputError(f"line {number}: expected @ATTRIBUTE or @DATA, not {quoted(text)}.")
    raise InputError("It has no @DATA line, so it is not an ARFF file.")


def _values(number: int, text: str, expected: int) -> list[str]:
    if text.startswith("{"):
        raise InputError(f"line {number}: sparse ARFF is not read. Save it in the dense form.")
    quote = '"' if '"' in text.partition("'")[0] else "'"  # Whichever comes first.
    separator = "," if "," in text else "\t"
    (values,) = csv.reader(
        [text], delimiter=separator, quotechar=quote, escapechar="\\", skipinitialspace=True
    )
    if len(values) != expected:
        raise InputError(f"line {number}: {len(values)} values for {expected} attributes.")
    return values


def _numbers(cells: Sequence[str], lines: Sequence[int]) -> np.ndarray:
    numbers = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            numbers[row] = float(cell)
        except ValueError:
            if cell.strip() != "?":
                raise InputError(f"line {lines[row]}: {quoted(cell)} is not a number.") from None
            numbers[row] = np.nan
    return numbers


def _texts(cells: Sequence[str]) -> list[str | None]:
    return [None if cell == "?" else cell for cell in map(str.strip, cells)]
