"""What passes between the main process and its workers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Search(NamedTuple):
    """The neighbour search that a detector needs."""

    metric: str
    k: int

    @staticmethod
    def wanted_by(detector: Any) -> "Search | None":
        """The detector's search, if it can take a shared graph."""
        if getattr(detector, "uses_graph", False):
            return Search(detector.metric, int(detector.n_neighbors))
        return None


class SplitPlan(NamedTuple):
    """How one data set becomes training rows and test rows."""

    key: str
    protocol: str
    scale: str
    test_size: float
    seed: int


class Trial(NamedTuple):
    """One fit: a "cell" to users. `key` hashes everything that its scores depend on."""

    key: str
    split: SplitPlan
    detector: str
    source_sha256: str
    params: str
    seed: int
    search: Search | None


class Labels(NamedTuple):
    """The labels of a split's test rows, and the share of those rows that occur in training."""

    split: str
    y: np.ndarray
    test_in_train: float


class Outcome(NamedTuple):
    """How a trial ended. Scores are little-endian float64, which is how they are stored."""

    trial: str
    split: str
    status: str
    message: str = ""
    fit_seconds: float | None = None
    score_seconds: float | None = None
    shared_seconds: float | None = None
    scores: bytes | None = None


Result = Labels | Outcome


@dataclass
class Batch:
    """Trials for one worker: a single one, or all that share a graph, largest k first."""

    data: str
    shape: tuple[int, int]
    trials: list[Trial]

    @property
    def edges(self) -> int:
        """About how many edges its graph has."""
        search = self.trials[0].search
        return self.shape[0] * search.k if search else 0
