"""Where scores become labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Threshold:
    """The outlier score beyond which a row is flagged, and whether a row right at it is."""

    score: float
    inclusive: bool

    @classmethod
    def of(cls, scores: np.ndarray, contamination: float) -> Self:
        """Flag this share. If a tie leaves none flagged, flag the tied, unless they are most."""
        score = -float(np.quantile(-scores, contamination))
        tied = np.count_nonzero(scores == score)
        return cls(score, inclusive=bool(scores.max() == score and 2 * tied <= len(scores)))

    def flags(self, scores: np.ndarray) -> np.ndarray:
        """Whether each score is an outlier's."""
        return scores >= self.score if self.inclusive else scores > self.score
