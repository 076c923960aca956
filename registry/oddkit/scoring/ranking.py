"""The result of scoring a table."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddkit.models import Model
from oddkit.scoring.flags import Flags
from oddkit.scoring.reasons import Reason
from oddkit.scoring.source import Source

RESULT_COLUMNS = ("outlier_score", "outlier_rank", "is_outlier", "reason")
_BETWEEN_REASONS = " | "


@dataclass(frozen=True, repr=False, eq=False)
class Ranking:
    """A table's rows, scored. `top` and `frame` are the two usual ways to look at them.

    Attributes:
        source: The table, with its name and each row's place in it.
        model: The fitted detector and preparation, for `oddkit.save`.
        X: The prepared rows.
        scores: Each row's score: higher is more unusual.
        top_rows: The positions of the top rows, the highest score first.
        reasons: The reasons of each top or flagged row, by its position.
        flags: Which rows are flagged, if a `contamination` was given.
        notes: What was done with the file and its columns, as sentences.
    """

    source: Source
    model: Model
    X: np.ndarray
    scores: np.ndarray
    top_rows: np.ndarray
    reasons: dict[int, list[Reason]]
    flags: Flags | None
    notes: list[str]

    @functools.cached_property
    def ranks(self) -> np.ndarray:
        """Each row's rank, 1 for the highest score. Equal scores share their best rank."""
        order = np.argsort(-self.scores)
        descending = -self.scores[order]
        ranks = np.empty(len(order), dtype=np.int64)
        ranks[order] = 1 + descending.searchsorted(descending)
        return ranks

    @functools.cached_property
    def frame(self) -> pd.DataFrame:
        """Every row in its order, with `outlier_score`, `outlier_rank` and `reason` added."""
        return self.beside(self.source.values)

    @property
    def top(self) -> pd.DataFrame:
        """The top rows of `frame`, the strangest first."""
        return self.frame.iloc[self.top_rows]

    def reason(self, row: int) -> str:
        """The reasons of the top or flagged row at this position, on one line."""
        return _BETWEEN_REASONS.join(reason.text for reason in self.reasons[row])

    def beside(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The table's cells with the results added. A column in the way of one is renamed."""
        reasons = np.full(len(cells), "", dtype=object)
        reasons[list(self.reasons)] = list(map(self.reason, self.reasons))
        flagged = self.flags.is_outlier if self.flags else None
        values = (self.scores, self.ranks, flagged, reasons)
        results = {n: v for n, v in zip(RESULT_COLUMNS, values, strict=True) if v is not None}
        renamed = {}
        for name in set(RESULT_COLUMNS).intersection(cells.columns):
            renamed[name] = name
            while renamed[name] in cells.columns:
                renamed[name] += "_original"
        return cells.rename(columns=renamed).assign(**results)

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        from oddkit.scoring.listing import listing

        return listing(self)
