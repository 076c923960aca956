from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oddkit import Batch, Finding, parameter
from oddkit.rule import hash_strings
from oddkit.sorting import Sorter
from oddkit_rules._shared import together
from oddkit_rules._stated.cells import blanks, by_text, kind_of, marked, stored
from oddkit_rules._stated.rule import Stated
from oddkit_rules.duplicate.keys import find_keys
from oddkit_rules.duplicate.repeats import hashes_of, repeats_in


class UniqueRule(Stated):
    """Columns whose cells, taken together, must differ from row to row.

    ## What it finds

    `shop Ely, day 2025-02-14 is also in line 224`. A finding names every row that has the key, the
    first too. Dates and numbers are compared by value, but leading zeros count: `007` is not `7`.
    Text is compared as it is written, without the spaces around it.

    ## When it fails

    As in SQL, a row with a blank among the columns is not compared: add `required`. Keys are
    compared by a hash of 64 bits, by which two of 100 million are alike once in 4,000 tables.
    """

    name = "unique"
    complexity = "O(n log n) time; memory for the rows found"
    example = {"columns": ["order_id"]}  # noqa: RUF012

    columns: list[str] = parameter([], "The columns of the key.", items={"type": "string"})

    @classmethod
    def draft(cls, table: Batch) -> Iterator[Self]:
        records = pd.Index(hashes_of(table, [column.name for column in table.columns()]))
        for key in find_keys(table, np.flatnonzero(~records.duplicated())):
            # Two events may well fall in one second.
            is_moment = key.columns in [(column.name,) for column in table.columns("time")]
            if key.rate is None and not (
                is_moment and table.values(key.columns[0]).duplicated().any()
            ):
                yield cls(columns=list(key.columns))

    def validate(self) -> None:
        self.require("columns")

    def begin(self) -> None:
        self._sorter = Sorter()
        self._first: tuple[np.ndarray, np.ndarray] | None = None

    def scan(self, batch: Batch) -> None:
        hashes, filled = _hashes(batch, self.columns[0]), ~blanks(batch, self.columns[0])
        for name in self.columns[1:]:
            hashes = pd.util.hash_array(hashes) + _hashes(batch, name)
            filled &= ~blanks(batch, name)
        keys = (hashes, batch.rows) if filled.all() else (hashes[filled], batch.rows[filled])
        if len(batch) == len(self.table):
            self._first = keys
            return
        for each in filter(None, (self._first, keys)):
            self._sorter.add(*each)
        self._first = None

    def finish(self, found: list[Finding]) -> Iterator[Finding]:
        if self._first:  # A table in one batch: sorting the hashes alone is ten times as fast.
            (hashes, rows), ordered = self._first, np.sort(self._first[0])
            if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
                is_repeated = pd.Index(hashes).isin(repeated)
                self._sorter.add(hashes[is_repeated], rows[is_repeated])
        yield from repeats_in(self._sorter).findings(tuple(self.columns))

    def message(self, finding: Finding) -> str:
        told = f"{self.cells(finding)} is also in {self.table.place(finding.mentions[0])}"
        if (count := finding.evidence["repeats"]) == 1:
            return f"{told}; it must be unique"
        return f"{count:,} rows repeat an earlier one's {together(self.columns)}; {told}"

    def row_message(self, finding: Finding) -> str:
        return f"another row has the same {together(self.columns)}"


def _hashes(batch: Batch, name: str) -> np.ndarray:
    """By value, but by text for what has none, or has zeros or digits that a float would lose."""
    if pa.types.is_integer(stored(batch, name).type):
        return stored(batch, name).fill_null(0).to_numpy().astype(np.uint64)
    if (kind := kind_of(batch, name)) != "text":
        values, cells = batch.read_as(name, kind)[0], stored(batch, name)
        is_by_text = np.abs(values) >= 2**53
        is_by_text[marked(batch, name, "unreadable", "unit")] = True
        if kind == "number" and pa.types.is_large_string(cells.type):
            is_by_text |= np.asarray(pc.match_substring_regex(cells, r"^\s*0\d").fill_null(False))
        exact = values + 0.0 if kind == "number" else batch.values(name).to_numpy().view(np.int64)
        hashes = pd.util.hash_array(exact)
        return np.where(is_by_text, _of_texts(batch, name), hashes) if is_by_text.any() else hashes
    return _of_texts(batch, name)


def _of_texts(batch: Batch, name: str) -> np.ndarray:
    return by_text(batch, name, lambda texts: pa.array(hash_strings(texts))).fill_null(0).to_numpy()
