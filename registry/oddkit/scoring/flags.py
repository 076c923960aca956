"""Turning a ranking into a verdict, for a user who asks for one."""

import math
from dataclasses import dataclass

import numpy as np

from oddkit.detector.threshold import Threshold
from oddkit.tables.words import counted


@dataclass(frozen=True)
class Flags:
    """The highest-scoring share of a table's rows. Equal scores get equal flags.

    Attributes:
        is_outlier: Whether each row is flagged.
        asked: How many rows the share comes to.
        tied: How many rows share the score of the last one asked for; 0 if it alone has it.
    """

    is_outlier: np.ndarray
    asked: int
    tied: int

    def __str__(self) -> str:
        flagged = np.count_nonzero(self.is_outlier)
        counts = (
            f"{counted(self.asked, 'row')} asked for, {flagged:,} flagged, "
            f"{self.tied:,} tied at the cut-off"
        )
        return counts if flagged == self.asked else f"{counts} (equal scores get equal flags)"


def flag(scores: np.ndarray, contamination: float) -> Flags:
    """Flag the rows as `predict` would if these were the training scores."""
    asked = math.ceil(contamination * (len(scores) - 1))  # The rows beyond that quantile.
    last = np.partition(scores, -max(asked, 1))[-max(asked, 1)]
    tied = int(np.count_nonzero(scores == last))
    return Flags(Threshold.of(scores, contamination).flags(scores), asked, tied if tied > 1 else 0)
