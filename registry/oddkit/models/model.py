"""A detector that takes tables as they come."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from oddkit.detector.base import Detector
    from oddkit.tables import Expectations, Preparation, TypedTable


@dataclass(frozen=True)
class Model:
    """A fitted detector, and the preparation that turns a table into the rows it scores.

    Columns are matched by name. Those that the model does not use may be there or not.

    Attributes:
        detector: Fitted on the prepared rows.
        preparation: Fitted on the same table.
    """

    detector: Detector
    preparation: Preparation

    @functools.cached_property
    def outlier_scores_(self) -> np.ndarray:
        """The training rows' scores."""
        return self.raised(self.detector.outlier_scores_, [self.preparation.exceptions])

    def rows(self, table: Any) -> Any:
        """Return the table as the detector takes it: a matrix, or a typed table."""
        return self.prepared(self.preparation.typed(table))

    def prepared(self, table: TypedTable) -> Any:
        """The same, from the preparation's typed table."""
        return table if self.takes == "table" else self.preparation.encoder.transform(table)

    @property
    def expectations(self) -> Expectations:
        """The model of each column given the others: the detector's own, if it has one."""
        own = self.detector.expectations_
        return self.preparation.training.expectations() if own is None else own

    @property
    def takes(self) -> str:
        """`table` if the detector was fitted on a typed table, and otherwise `matrix`."""
        return "matrix" if self.detector.intake_.header is None else "table"

    def outlier_score(self, table: Any) -> np.ndarray:
        """Return the score of each row of a data frame: higher is more unusual."""
        scores = self.detector.outlier_score(self.rows(table))
        return self.raised(scores, self.preparation.departures(table).values())

    def raised(self, scores: np.ndarray, departures: Iterable[np.ndarray]) -> np.ndarray:
        """Put the rows that depart from a constant above all training rows, in their own order."""
        rows = np.concatenate([np.empty(0, np.intp), *departures])
        if not len(rows):
            return scores
        middle, highest = self._training_range
        scores = scores.copy()
        with np.errstate(over="ignore"):
            step = highest - middle or abs(highest) or 1.0
            scores[rows] = np.nan_to_num(highest + step + (scores[rows] - middle).clip(0))
        return scores

    @functools.cached_property
    def _training_range(self) -> tuple[float, float]:
        scores = self.detector.outlier_scores_
        return float(np.median(scores)), float(scores.max())

    def decision_function(self, table: Any) -> np.ndarray:
        """Return minus the outlier score: lower is more unusual."""
        return -self.outlier_score(table)

    score_samples = decision_function

    def predict(self, table: Any) -> np.ndarray:
        """Return -1 for a row past the threshold set at fit, and 1 for any other."""
        return self.detector.label_scores(self.outlier_score(table))
