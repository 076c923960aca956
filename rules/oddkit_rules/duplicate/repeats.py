"""Rows whose cells in some columns are those of an earlier row."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from oddkit import Batch, Finding
from oddkit.sorting import Sorter

MOST_APART = 5
_MOST_REPEATS = 2_000_000
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Repeats(NamedTuple):
    """The rows that repeat an earlier one, in ascending order, and the earliest row of each."""

    rows: np.ndarray
    originals: np.ndarray

    def only(self, picked: np.ndarray | slice) -> "Repeats":
        """Some of them."""
        return Repeats(self.rows[picked], self.originals[picked])

    def findings(self, key: tuple[str, ...]) -> Iterator[Finding]:
        """One for the copies of each original; or one for all, if they would fill the list."""
        originals = np.unique(self.originals)
        parts = (self.only(self.originals == original) for original in originals)
        for own in [self] if len(originals) > MOST_APART else parts:
            yield Finding(
                row=own.rows[0],
                rows=np.union1d(*own),
                columns=key,
                cause="repeated",
                mentions=own.originals[:1],
                evidence={"repeats": len(own.rows), "key": key},
            )


def hashes_of(batch: Batch, names: Sequence[str]) -> np.ndarray:
    """One hash for each row's cells in these columns."""
    total = np.zeros(len(batch), np.uint64)
    for name in names:
        total *= _ODD_MULTIPLIER
        total += batch.hashes(name)
    return total


def are_filled(batch: Batch, names: Sequence[str]) -> np.ndarray:
    """Whether each row has a value in all of these columns."""
    return ~np.any([batch.missing(name) for name in names], axis=0)


def repeats_in(hashes: Sorter) -> Repeats:
    """The repeats among hashes that were added with their rows."""
    rows, originals = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    last_key, last_row = np.empty(0, np.uint64), rows[0]
    for piece in hashes.pieces():
        keys, own = np.append(last_key, piece[0]), np.append(last_row, piece[1])
        is_new = np.append(True, keys[1:] != keys[:-1])
        first = own[is_new][is_new.cumsum() - 1]
        rows.append(own[~is_new])
        originals.append(first[~is_new])
        last_key, last_row = keys[-1:], first[-1:]
        if sum(map(len, rows)) > _MOST_REPEATS:
            break
    repeats = Repeats(np.concatenate(rows), np.concatenate(originals))
    return repeats.only(np.argsort(repeats.rows))
