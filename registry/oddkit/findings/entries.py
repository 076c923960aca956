"""Cells that are wrong as they are written, whatever their rows score."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from oddkit.findings.finding import Finding
from oddkit.findings.rows import Batch
from oddkit.tables import Column
from oddkit.tables.expecting.spelling import Spellings, misspellings
from oddkit.tables.words import PLAIN_NUMBER, counted, quoted

_MOST_TEXTS = 1000  # Of one fault. Further texts are only counted.
_MOST_APART = 5
_MOST_REMEMBERED = 100_000
_READ_AS = {"number": "a number", "date": "a date", "time": "a time"}


class Fault(NamedTuple):
    """A way in which cells of one column are wrong."""

    kind: str
    column: str
    why: str


class Entries:
    """The unreadable cells, foreign units, codes, misspellings and changed constants."""

    def __init__(self) -> None:
        self._rows: dict[Fault, dict[str | None, list[np.ndarray]]] = defaultdict(dict)
        self._slips: dict[str, dict[int, int]] = {}
        self._spellings: dict[str, Callable[[str], int | None]] = {}

    def add(self, batch: Batch, in_file: Mapping[str, str]) -> None:
        """Take note of the next rows. `in_file` has the table's names for the fitted columns."""
        columns = {in_file[column.name]: column for column in batch.typed.columns}
        for odd in batch.table.odd_cells:
            if odd.column in columns and odd.kind != "converted":
                column = columns[odd.column]
                fault = Fault(odd.kind, column.name, _why(odd.kind, column))
                written = [odd.unit] * len(odd.rows) if odd.kind == "code" else odd.written
                self._note(fault, batch.rows[odd.rows], written)
        for name, rows, written, usual in batch.departures:
            self._note(Fault("cell", name, usual), batch.rows[rows], written)
        for at, column in enumerate(batch.typed.columns):
            if column.levels is not None:
                self._note_misspelt(batch, batch.typed.values[:, at], column, in_file[column.name])

    def findings(self) -> list[Finding]:
        """One finding for each text; but one for all of a fault's rarer texts, if they are many."""
        found = (each for fault, rows in self._rows.items() for each in _findings(fault, rows))
        return sorted(found, key=lambda finding: (finding.row, finding.reason))

    def _note_misspelt(self, batch: Batch, codes: np.ndarray, column: Column, name: str) -> None:
        levels = column.levels
        assert levels is not None
        if column.name not in self._slips:
            self._slips[column.name] = misspellings(levels)
        slips = self._slips[column.name]
        rows = np.flatnonzero(np.isin(codes, [*slips, len(levels.labels)]))
        if not len(rows):
            return
        if column.name not in self._spellings:
            self._spellings[column.name] = functools.lru_cache(_MOST_REMEMBERED)(
                Spellings(levels).intended
            )
        for text, own in _by_text(rows, batch.table.text(rows, name)):
            meant = slips.get(int(codes[own[0]]))
            if meant is None:
                meant = self._spellings[column.name](text)
            if meant is not None:
                why = f"probably a misspelling of {levels.labels[meant]}"
                self._note(
                    Fault("misspelling", column.name, why), batch.rows[own], [text] * len(own)
                )

    def _note(self, fault: Fault, rows: np.ndarray, written: Sequence[str]) -> None:
        known = self._rows[fault]
        for text, own in _by_text(rows, written):
            key = text if text in known or len(known) < _MOST_TEXTS else None
            known.setdefault(key, []).append(own)


def _why(kind: str, column: Column) -> str:
    if kind == "code":
        return 'a code for "no value", taken as a gap'
    if kind == "unit":
        unit = (column.format.prefix + column.format.suffix).strip()
        return f"the column is in {unit}" if unit else "the rest of the column has no such unit"
    return f"cannot be read as {_READ_AS.get(column.kind, 'a value')}"


def _by_text(rows: np.ndarray, written: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    which, texts = pd.factorize(np.array(written, object))
    ends = np.bincount(which).cumsum()
    return zip(texts, np.split(rows[np.argsort(which, kind="stable")], ends[:-1]), strict=False)


def _findings(fault: Fault, pieces: dict[str | None, list[np.ndarray]]) -> Iterator[Finding]:
    rows = {text: np.sort(np.concatenate(own)) for text, own in pieces.items()}
    texts = sorted(
        (text for text in rows if text is not None), key=lambda text: (-len(rows[text]), text)
    )
    if len(texts) > _MOST_APART:
        apart = [text for text in texts[: _MOST_APART - 1] if len(rows[text]) > 1]
    else:
        apart = texts
    for text in apart:
        shown = "is empty" if not text else quoted(text) if fault.kind == "unreadable" else text
        yield _finding(fault, rows.pop(text), text, shown, f"{fault.column} {shown}")
    if rows:
        own, rest = np.sort(np.concatenate(list(rows.values()))), texts[len(apart) :]
        first = min(rest, key=lambda text: rows[text][0])
        examples = ", ".join(map(quoted, dict.fromkeys([first, *rest[:2]])))
        yield _finding(fault, own, first, f"{examples} and the like", fault.column)


def _finding(fault: Fault, rows: np.ndarray, text: str, shown: str, each: str) -> Finding:
    is_number = fault.kind in ("code", "cell") and PLAIN_NUMBER.fullmatch(text)
    where = f" in {counted(len(rows), 'row')}" * (len(rows) > 1)
    return Finding(
        row=int(rows[0]),
        rows=rows,
        kind=fault.kind,
        column=fault.column,
        value=float(text) if is_number else text,
        reason=f"{fault.column} {shown}{where}; {fault.why}",
        stands_out=True,
        of_others=f"{each}; {fault.why}",
    )
