"""The result of scoring a table."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from oddkit.explaining import Explainer, Reason
from oddkit.models import Model
from oddkit.scoring.flags import Flags
from oddkit.scoring.listing import listing
from oddkit.scoring.source import Source

RESULT_COLUMNS = ("outlier_score", "outlier_rank", "is_outlier", "reason")
_BETWEEN_REASONS = " | "


@dataclass(frozen=True, repr=False, eq=False)
class Ranking:
    """A table's rows, scored. `top` and `frame` are the two usual ways to look at them.

    Attributes:
        source: The table, with its name and each row's place in it.
        model: The fitted detector and preparation, for `oddkit.save`.
        X: The rows as the detector took them: a matrix, or a typed table.
        scores: Each row's score: higher is more unusual.
        top_rows: The positions of the top rows, the highest score first.
        flags: Which rows are flagged, if a `contamination` was given.
        notes: What was done with the file and its columns, as sentences.
        explainer: What works out the reasons.
    """

    source: Source
    model: Model
    X: Any
    scores: np.ndarray
    top_rows: np.ndarray
    flags: Flags | None
    notes: list[str]
    explainer: Explainer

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

    @functools.cached_property
    def top(self) -> pd.DataFrame:
        """The top rows of `frame`, the strangest first."""
        rows = self.top_rows
        return self._joined(self.source.values.iloc[rows], rows, self.reason_lines(rows))

    @property
    def explained_rows(self) -> np.ndarray:
        """The positions of the rows that have a reason in `frame`: the top and the flagged ones."""
        flagged = np.flatnonzero(self.flags.is_outlier) if self.flags else self.top_rows
        return np.union1d(self.top_rows, flagged)

    def reasons(self, rows: Sequence[int] | np.ndarray) -> list[list[Reason]]:
        """The reasons of any rows, given by position; each row's strongest comes first."""
        return self.explainer.reasons(self.explainer.table.take(np.asarray(rows, dtype=np.intp)))

    def reason_lines(self, rows: np.ndarray) -> list[str]:
        """The same, with each row's on one line."""
        return [_BETWEEN_REASONS.join([each.text for each in row]) for row in self.reasons(rows)]

    def beside(self, cells: pd.DataFrame) -> pd.DataFrame:
        """All rows' cells with the results added. A column in the way of one is renamed."""
        rows, lines = self.explained_rows, np.full(len(self), "", dtype=object)
        lines[rows] = self.reason_lines(rows)
        return self._joined(cells, slice(None), lines)

    def _joined(self, cells: pd.DataFrame, rows: np.ndarray | slice, lines: Any) -> pd.DataFrame:
        flagged = self.flags.is_outlier[rows] if self.flags else None
        values = (self.scores[rows], self.ranks[rows], flagged, lines)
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
        return listing(self)
