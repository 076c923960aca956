"""What is noted of each batch while it is scored, so that the table need not be kept."""

import numpy as np
import pandas as pd

from oddkit.findings.duplicates import Duplicates
from oddkit.findings.entries import Entries
from oddkit.findings.rows import Batch, stacked
from oddkit.findings.stuck import Runs
from oddkit.tables import Preparation, TypedTable

_MOST_SAMPLED = 50_000
_MOST_SAMPLED_CELLS = 2_000_000
_FEWEST_SAMPLED = 2_000


class EvenSample:
    """Rows from all over a table, whatever the size of its batches; all rows of a small one.

    Attributes:
        rows: Their positions, in ascending order.
        table: Their used columns.
    """

    table: TypedTable

    def __init__(self) -> None:
        self.rows = np.empty(0, np.intp)
        self._lots = np.empty(0, np.uint64)

    def add(self, batch: Batch) -> None:
        """Each position draws a lot, and the sample is the rows with the lowest so far."""
        size = _MOST_SAMPLED_CELLS // batch.typed.shape[1]
        size = min(max(size, _FEWEST_SAMPLED), _MOST_SAMPLED)
        lots = np.append(self._lots, pd.util.hash_array(batch.rows))
        drawn = lots <= np.partition(lots, last := min(size, len(lots)) - 1)[last]
        old, new = np.split(drawn, [len(self._lots)])
        table = batch.typed if new.all() else batch.typed.take(new)
        self.table = stacked([self.table.take(old), table]) if len(old) else table
        self.rows, self._lots = np.append(self.rows[old], batch.rows[new]), lots[drawn]


class Survey:
    """Give it every batch, in the table's order. What it notes does not depend on their sizes.

    Attributes:
        entries: The cells that are wrong as they are written.
        duplicates: The repeated records and IDs.
        runs: The numbers that stay the same from row to row.
        sample: An even sample of the rows.
        gaps: How many cells each used column lacks.
    """

    def __init__(self, preparation: Preparation) -> None:
        self.preparation = preparation
        self.entries = Entries()
        self.duplicates = Duplicates()
        self.runs = Runs()
        self.sample = EvenSample()
        self.gaps = np.zeros(len(preparation.used), np.int64)

    def add(self, batch: Batch) -> None:
        """Take note of the next rows."""
        in_file = self.preparation.sources(batch.table)
        identifiers = (c.name for c in self.preparation.columns if c.kind == "identifier")
        self.entries.add(batch, in_file)
        self.duplicates.add(batch, [in_file[name] for name in identifiers if name in in_file])
        self.runs.add(batch)
        self.sample.add(batch)
        self.gaps += np.count_nonzero(batch.typed.gaps, axis=0)
