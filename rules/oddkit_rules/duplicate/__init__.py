from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddkit import Batch, Finding, Rule
from oddkit.rule import listed
from oddkit.sorting import Sorter
from oddkit.tables import Preparation
from oddkit_rules._references import RAHM_AND_DO
from oddkit_rules._shared import together
from oddkit_rules.duplicate import keys
from oddkit_rules.duplicate.keys import BY_CHANCE, Key
from oddkit_rules.duplicate.repeats import MOST_APART, Repeats, are_filled, hashes_of, repeats_in

_MOST_EXAMINED = 200
_SAMPLE = 20_000
_LEAST_RISE, _LEEWAY = 0.1, 3
_SHORTEST_BLOCK = 10


@dataclass(frozen=True)
class Uniqueness:
    """What told the training rows apart.

    Attributes:
        ids: The columns that may differ in a record that was entered twice.
        rows: The number of training rows; 0 if nothing is known of them.
        rate: Their share of repeated records, over their number.
        text_evidence: Minus the logarithm of the chance that two rows agree, for each column of
            text that is no category.
    """

    keys: list[Key]
    ids: list[str]
    rows: int = 0
    rate: float = 1.0
    text_evidence: tuple[float, ...] = ()


class DuplicateRule(Rule):
    """Duplicate records and keys, unless they could be a coincidence.

    ## What it finds

    `repeats line 22`, `repeats line 22 in all but claim_id`, `claim_id CL-20021 is also in line
    22`, or `day 2025-02-14 and shop Hull are also in line 224`.

    A record is repeated if all its cells are, names and text too; only IDs with digits may differ.
    It is a finding if its key is repeated with it, if its cells hold too much to coincide by
    chance, or if ten or more rows come again in the same order.

    A key is one to three columns that repeat far less than expected by chance, as a running
    number or a shop's days do, or an ID so long that it would not repeat at all. Repeated records
    do not count against it. The training rows' keys are the keys of every later table, and a later
    table with far more repeats than the training rows is reported even where they could coincide.

    ## When it fails

    A table of small counts with no key has no duplicates. An ID is not a key if over 2% of it
    repeats in rows that share some other cells, as an order's lines do. Up to three keys of one
    column are checked, and one of several, among ten columns. State others with the rule `unique`.
    """

    name = "duplicate"
    complexity = "O(n d + n log n) time"
    references = (RAHM_AND_DO,)

    def learn(self, training: Batch) -> Uniqueness:
        columns, count = training.columns(), len(training)
        ids = [
            column.name
            for column in columns
            if column.format.role == "index"
            or (column.role == "key" and keys.id_range(training, column))
        ]
        content = hashes_of(training, [c.name for c in columns if c.name not in ids])
        is_new = ~pd.Index(content).duplicated()
        is_distinct = is_new if is_new.all() else ~pd.Index(_whole(training)).duplicated()
        found = keys.find_keys(training, np.flatnonzero(is_distinct))
        texts = (c.name for c in columns if not c.is_used and c.name not in ids)
        evidence = tuple(_evidence(training.hashes(name)[is_new][:_SAMPLE]) for name in texts)
        return Uniqueness(found, ids, count, (count - is_new.sum() + 1) / count**2, evidence)

    def assume(self, preparation: Preparation) -> Uniqueness:
        ids = [column.name for column in preparation.columns if column.role == "key"]
        return Uniqueness([Key((name,)) for name in ids[: keys.MOST_KEYS]], ids)

    def begin(self) -> None:
        self._records = Sorter()
        self._keys = {key: Sorter() for key in self.state.keys}
        self._ranges: dict[str, float] = {}

    def scan(self, batch: Batch) -> None:
        names = [column.name for column in batch.columns() if column.name not in self.state.ids]
        hashes = hashes_of(batch, names)
        self._records.add(hashes[hashes != 0], batch.rows[hashes != 0])  # 0 is an empty row's.
        for key, sorter in self._keys.items():
            if batch.sources.keys() >= set(key.columns):
                filled = are_filled(batch, key.columns)
                sorter.add(hashes_of(batch, key.columns)[filled], batch.rows[filled])
                if not self.state.rows and (name := key.columns[0]) not in self._ranges:
                    self._ranges[name] = keys.id_range(batch, self.table.column(name))

    def finish(self, found: list[Finding]) -> Iterator[Finding]:
        records = repeats_in(self._records)
        by_key = {key: repeats_in(sorter) for key, sorter in self._keys.items()}
        by_key = {key: own for key, own in by_key.items() if self._is_broken(key, len(own.rows))}
        told = np.concatenate([records.rows[:0], *(own.rows for own in by_key.values())])
        if not (self._has_risen(len(records.rows), self.state.rate) or self._is_telling(records)):
            if self.state.ids:
                records = self._with_ids(records.only(np.isin(records.rows, told)))
            records = records.only(np.isin(records.rows, told) | _in_blocks(records))
        yield from records.findings(())
        told = records.rows
        for key, own in by_key.items():
            yield from own.only(~np.isin(own.rows, told)).findings(key.columns)
            told = np.union1d(told, own.rows)

    def message(self, finding: Finding) -> str:
        table, names, (original,) = self.table, finding.evidence["key"], finding.mentions
        count, pair = finding.evidence["repeats"], (finding.row, original)
        if names:
            cells = together([f"{name} {table.text(name, finding.row)}" for name in names])
            told = f"{cells} {'are' if names[1:] else 'is'} also in {table.place(original)}"
            many = f"{count:,} rows repeat an earlier one's {together(names)}; "
            return many + told if count > 1 else told
        differing = [n for n in table.sources if len({table.text(n, row) for row in pair}) > 1]
        but = f" in all but {listed(differing, 3)}" if differing else ""
        told = f"repeats {table.place(original)}{but}"
        return f"{count:,} rows repeat an earlier one; this {told}" if count > 1 else told

    def row_message(self, finding: Finding) -> str:
        if len(names := finding.evidence["key"]) > 1:
            return f"its {together(names)} occur together more than once"
        return f"{f'its {names[0]}' if names else 'the record'} occurs more than once"

    def _with_ids(self, records: Repeats) -> Repeats:
        """Those that repeat in their IDs too, from another pass."""
        copies = Sorter()
        for batch in self.table.batches() if len(records.rows) else ():
            copies.add(_whole(batch), batch.rows)
        return repeats_in(copies)

    def _is_broken(self, key: Key, repeats: int) -> bool:
        if not repeats or self.state.rows:
            return bool(repeats) and (key.rate is None or self._has_risen(repeats, key.rate))
        rows, values = len(self.table), self._ranges[key.columns[0]]
        return repeats <= max(keys.FEW * rows, 2) and keys.is_assigned(repeats, rows, values, True)

    def _has_risen(self, repeats: int, rate: float) -> bool:
        """Whether a later table repeats far more. Chance repeats grow as the square of the rows."""
        usual = rate * max(len(self.table), self.state.rows)
        most = (_LEAST_RISE + _LEEWAY * usual) * len(self.table)
        return self.table.is_later and repeats > max(most, MOST_APART)

    def _is_telling(self, repeats: Repeats) -> bool:
        """Whether the repeated records, and the table's rows at large, hold too much to coincide.

        Two rows agree in a column as often as its value occurs. Columns depend on one another, so
        all but the most telling one count for half.
        """
        if not len(repeats.rows):
            return False
        sample, count = self.table.sample, len(self.table)
        rows = self.table.excerpt.typed(repeats.rows[:_MOST_EXAMINED]).values
        evidence = [np.full(len(rows), each) for each in (0.0, *self.state.text_evidence)]
        copies = len(repeats.rows) * (len(sample) / count) ** 2
        for own, column in zip(rows.T, sample.values.T, strict=True):
            values, counts = np.unique(column, return_counts=True)
            alike = counts[values.searchsorted(own).clip(max=len(values) - 1)]
            at_large = (max(keys.pairs_among(column) - copies, 0) + 1) / (len(sample) ** 2 / 2)
            evidence.append(-np.log(np.maximum((alike - 2) / len(sample), at_large)))
        telling = (np.sum(evidence, axis=0) + np.max(evidence, axis=0)) / 2
        allowed = BY_CHANCE * len(repeats.rows)
        return bool(np.median(telling) > np.log(count**2 / 2 / allowed))


def _whole(batch: Batch) -> np.ndarray:
    return hashes_of(batch, [c.name for c in batch.columns() if c.format.role != "index"])


def _evidence(hashes: np.ndarray) -> float:
    return float(-np.log((2 * keys.pairs_among(hashes) + 1) / len(hashes) ** 2))


def _in_blocks(repeats: Repeats) -> np.ndarray:
    """Whether each repeat is one of a run of rows that copies another run."""
    is_next = (np.diff(repeats.rows) == 1) & (np.diff(repeats.originals) == 1)
    blocks = np.append(0, np.cumsum(~is_next))[: len(repeats.rows)]
    return np.bincount(blocks)[blocks] >= _SHORTEST_BLOCK
