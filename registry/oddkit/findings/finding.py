"""One thing that is wrong, or strange, in one row or in many."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from oddkit.explaining import Reason

COLUMNS = (
    "row",
    "rows",
    "kind",
    "column",
    "value",
    "expected_low",
    "expected_high",
    "reason",
    "stands_out",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """Rows that are odd for one cause.

    Attributes:
        row: The position of its oddest row.
        rows: The positions of all its rows, in ascending order.
        kind: `cell`, `row`, `group`, `unreadable`, `unit`, `code`, `misspelling`, `duplicate`,
            `shift`, or `more` for the rows that are too many to look into.
        column: The column that it is about, if any.
        value: What that column holds, in the file's units.
        expected_low: The lower end of what was expected instead.
        expected_high: The upper end.
        reason: The sentence.
        stands_out: Whether a clean table of this size would hardly ever hold such a thing.
        of_others: What is true of each of its other rows.
        blamed: The reasons of `row` that `reason` quotes; none if it does not rest on a score.
        is_stuck: Whether it is a group that stands out for its stuck value, whatever it scores.
        peers: The values of the other members of its group, if it was compared with them.
    """

    row: int = 0
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    kind: str
    column: str | None = None
    value: Any = None
    expected_low: Any = None
    expected_high: Any = None
    reason: str
    stands_out: bool
    of_others: str = ""
    blamed: Sequence[Reason] = ()
    is_stuck: bool = False
    peers: np.ndarray | None = None

    @property
    def known(self) -> Reason | None:
        """What comes first among the reasons of its rows, whatever the detector saw in them."""
        if self.column is None or self.kind in ("group", "shift", "duplicate"):
            return None
        return self.blamed[0] if self.blamed else Reason(self.column, self.of_others or self.reason)

    @property
    def odd_columns(self) -> list[str]:
        """The columns of the cells to mark in `row`. Only the first is marked in other rows."""
        named = [self.column, *(reason.column for reason in self.blamed)]
        return [name for name in dict.fromkeys(named) if name is not None]


def as_frame(findings: Sequence[Finding]) -> pd.DataFrame:
    """A row for each finding."""
    cells = {name: [getattr(finding, name) for finding in findings] for name in COLUMNS}
    cells["rows"] = [np.asarray(rows).tolist() for rows in cells["rows"]]
    types = {"row": np.intp, "stands_out": bool, "rows": object, "value": object}
    for end in ("expected_low", "expected_high"):
        types[end] = float if all(isinstance(v, float | None) for v in cells[end]) else object
    return pd.DataFrame({name: pd.Series(cells[name], dtype=types.get(name)) for name in COLUMNS})
