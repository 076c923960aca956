"""ARFF files, as Weka defines them. SciPy's reader takes no strings, accents or sparse rows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oddkit.errors import InputError
from oddkit.tables.names import LABEL_NAMES, column_names, match_columns
from oddkit.tables.options import Format
from oddkit.tables.reading import limits
from oddkit.tables.reading.grid import Grid, Part, one_piece
from oddkit.tables.words import quoted

# Commas and white space alike only separate tokens.
TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%]+""")
SPECIAL = re.compile(r"""['"%{]""")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# Java's date patterns as those of strptime, longest first.
DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
DATE_PARTS |= {"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M"}
DATE_PARTS |= {
    "ss": "%S",
    "SSS": "%f",
    "a": "%p",
    "EEEE": "%A",
    "EEE": "%a",
    "XXX": "%z",
    "Z": "%z",
    "z": "%z",
}
KINDS = dict.fromkeys(("numeric", "real", "integer"), Format("number", ".", fractions=False))
KINDS |= {"{": Format("text", role="category"), "string": Format("text"), "date": Format("date")}

Line = tuple[int, str]


class Attribute(NamedTuple):
    """A declared column. `details` are a nominal one's values, or a date's pattern."""

    name: str
    kind: str
    details: list[str]


def _tokens(text: str) -> list[str]:
    if not SPECIAL.search(text):
        return text.replace(",", " ").split()
    return [token for token in TOKEN.findall(text) if token[0] != "%"]


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or len(token) < 2:
        return token
    return re.sub(r"\\(.)", lambda found: ESCAPES.get(found[1], found[1]), token[1:-1])


def _attributes(lines: Iterator[Line]) -> Iterator[Attribute]:
    for number, text in lines:
        keyword, *rest = map(_unquoted, _tokens(text) or ["@relation"])
        if keyword.lower() == "@data":
            return
        if keyword.lower() == "@attribute" and len(rest) > 1:
            if (kind := rest[1].lower()) not in KINDS:
                raise InputError(f"line {number}: attributes of type {quoted(kind)} are not read.")
            yield Attribute(rest[0], kind, rest[2:])
        elif keyword.lower() != "@relation":
            raise InputError(f"line {number}: expected @ATTRIBUTE or @DATA, not {quoted(text)}.")
    raise InputError("it has no @DATA line, so it is not an ARFF file.")


def _row(number: int, text: str, zeros: list[str]) -> list[str]:
    """The values of a line, given what a sparse row's omitted ones are."""
    tokens = _tokens(text)
    if len(tokens) > 3 and tokens[-3::2] == ["{", "}"]:  # The row's weight
        del tokens[-3:]
    if tokens[:1] == ["{"]:
        positions, values, tokens = tokens[1:-1:2], tokens[2:-1:2], list(zeros)
        if len(positions) != len(values) or not all(
            p.isdecimal() and int(p) < len(zeros) for p in positions
        ):
            raise InputError(f"line {number}: a sparse row needs pairs of a position and a value.")
        for position, value in zip(positions, values, strict=True):
            tokens[int(position)] = value
    elif (
        len(tokens) != len(zeros) and text.count(",") == len(zeros) - 1 and not SPECIAL.search(text)
    ):
        tokens = [cell.strip() or "?" for cell in text.split(",")]  # Typed without their quotes
    if len(tokens) != len(zeros):
        raise InputError(f"line {number}: {len(tokens)} values for {len(zeros)} attributes.")
    return tokens


def _cells(tokens: tuple[str, ...], attribute: Attribute) -> pa.Array:
    coded = pa.array(tokens, pa.large_string()).dictionary_encode()
    texts = coded.dictionary
    if pc.match_substring_regex(texts, "^['\"]").true_count:
        texts = pa.array(map(_unquoted, texts.to_pylist()), pa.large_string())
    texts = pc.if_else(pc.equal(coded.dictionary, "?"), "", texts)
    if attribute.kind == "date" and attribute.details:
        parts = re.sub(
            rf"'([^']*)'|{'|'.join(DATE_PARTS)}",
            lambda found: DATE_PARTS.get(found[0]) or found[1],
            attribute.details[0],
        )
        moments = pd.to_datetime(texts.to_pandas(), format=parts, errors="coerce", utc=True)
        plain = pa.array(
            moments.dt.tz_localize(None).astype(str).where(moments.notna()),
            pa.large_string(),
            from_pandas=True,
        )
        texts = pc.coalesce(plain, texts)
    return texts.take(coded.indices)


def _roles(names: list[str], attributes: list[Attribute]) -> dict[str, str]:
    """The label is the column with a label's name, or else the last if it is nominal."""
    labels = list(match_columns((*LABEL_NAMES, "class"), names).values())
    nominal = [n for n, each in zip(names, attributes, strict=True) if each.kind == "{"]
    labels = [name for name in labels if name in nominal or name.lower() != "y"]
    roles = dict.fromkeys(labels or [name for name in nominal if name == names[-1]], "label")
    return roles | {name: "index" for name in names if name.casefold() == "id"}


def open_arff(path: Path) -> Part:
    """Read a file in UTF-8."""
    limits.check_bytes(size := path.stat().st_size)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        stripped = ((number, line.strip()) for number, line in enumerate(file, 1))
        lines = (line for line in stripped if line[1] and not line[1].startswith("%"))
        attributes = list(_attributes(lines))
        zeros = [
            repr(each.details[0]) if each.kind == "{" and each.details else "0"
            for each in attributes
        ]
        rows = {}
        for number, text in lines:
            rows[number] = _row(number, text, zeros)
            limits.check_shape(len(rows), len(zeros)) if len(rows) % 1000 == 1 else None
    if not rows or not attributes:
        raise InputError("it has no rows after @DATA.")
    columns = list(map(_cells, zip(*rows.values(), strict=True), attributes))
    grid, names = (
        Grid(columns, np.array(list(rows))),
        column_names(each.name for each in attributes),
    )
    declared = {name: KINDS[each.kind] for name, each in zip(names, attributes, strict=True)}
    roles = _roles(names, attributes)
    return Part(
        names, one_piece(grid), grid, len(grid), size, "line", declared=declared, roles=roles
    )
