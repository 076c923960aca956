"""Fitting cells. This is the only place where a benchmark calls a detector."""

import importlib
import json
import pickle
import random
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from oddkit import registry
from oddkit.data import Dataset
from oddkit.errors import InputError
from oddkit.experiments.cells import Cell, Labels, Outcome, Search, SplitPlan
from oddkit.experiments.fingerprints import source_sha256
from oddkit.experiments.freight import release_free_memory
from oddkit.experiments.protocols import Split, make_split
from oddkit.neighbors import NeighborGraph

MAX_MESSAGE = 1000


@dataclass
class SharedGraph:
    """A search that many cells use."""

    split: str
    search: Search
    graph: NeighborGraph
    test_neighborhoods: Any
    seconds: float

    def serves(self, cell: Cell) -> bool:
        """Whether the cell can use it."""
        if cell.search is None or cell.split.key != self.split:
            return False
        return cell.search.metric == self.search.metric and cell.search.k <= self.search.k


class Fitter:
    """Runs cells one after another, and keeps the last data set, split and graph for the next."""

    dataset: Dataset

    def __init__(self, local_sources: Mapping[str, str]) -> None:
        with warnings.catch_warnings(action="ignore"):  # The main process has given them.
            registry.names()
            for filename, text in local_sources.items():
                registry.load_source(filename, text)
        self.plan: SplitPlan | None = None
        self.split: Split | None = None
        self.shared: SharedGraph | None = None
        self.parameters: dict[str, Any] = {}  # The schemas of the detectors checked so far.

    def take(self, dataset: Dataset | None, graph: bytes | None) -> None:
        """Replace the data set, the graph, or both."""
        if dataset is not None:
            self.dataset = dataset
        self.shared = None
        release_free_memory()
        if graph:
            self.shared = pickle.loads(graph)

    def is_ready_for(self, cell: Cell) -> bool:
        """Whether `prepare` has nothing to do."""
        return cell.split == self.plan and cell.detector in self.parameters

    def prepare(self, cell: Cell) -> Labels | None:
        """Import the detector and make the split, which do not count as the cell's time."""
        if cell.detector not in self.parameters:
            if source_sha256(cell.detector) != cell.source_sha256:
                raise InputError(
                    f"The worker's {cell.detector} or oddkit differs from the main process's, in "
                    "source or version. Install the same on both, and run again."
                )
            for module in registry.get(cell.detector).requires:
                importlib.import_module(module)
            self.parameters[cell.detector] = registry.get(cell.detector).get_parameter_schema()
        if cell.split == self.plan:
            return None
        self.plan = self.split = None
        if self.shared and self.shared.split != cell.split.key:
            self.shared = None
        self.split = make_split(self.dataset, cell.split)
        self.plan = cell.split
        return Labels(cell.split.key, self.split.y.astype(np.uint8), self.split.test_in_train())

    def fit(self, cell: Cell) -> Outcome:
        """Fit one cell and score its test rows. Warnings become its message."""
        assert self.split is not None
        params = json.loads(cell.params)
        if seeded := self.parameters[cell.detector].get("random_state"):
            # ADBench seeds the global stream alone, from which a forest draws other numbers.
            as_published = cell.split.protocol == "adbench" and "null" in seeded.get("type", ())
            params.setdefault("random_state", None if as_published else cell.seed)
        with warnings.catch_warnings(record=True) as caught:
            shared = self._graph_for(cell, self.split)
            # For detectors that draw from the global streams.
            np.random.seed(cell.seed)  # noqa: NPY002
            random.seed(cell.seed)
            start = perf_counter()
            detector = registry.get(cell.detector)(**params)
            detector.fit(self.split.train, **({"graph": shared.graph} if shared else {}))
            fitted = perf_counter()
            if self.split.test is None:
                scores = detector.outlier_scores_
            else:
                hoods = {"neighborhoods": shared.test_neighborhoods} if shared else {}
                scores = detector.outlier_score(self.split.test, **hoods)
            scored = perf_counter()
        message = " ".join(dict.fromkeys(str(warning.message) for warning in caught))
        return Outcome(
            cell.key,
            cell.split.key,
            "ok",
            _shorten(message),
            fit_seconds=fitted - start,
            score_seconds=scored - fitted,
            shared_seconds=shared.seconds if shared else 0.0,
            scores=_checked_scores(scores, len(self.split.y)),
        )

    def export_graph(self) -> bytes | None:
        """The current graph, for a worker that takes over some of its cells."""
        return pickle.dumps(self.shared, protocol=5) if self.shared else None

    def _graph_for(self, cell: Cell, split: Split) -> SharedGraph | None:
        # Cells come largest k first. If that search fails, it costs that cell alone, and the next
        # one searches at its own k. A k too large for the rows is the detector's to refuse.
        if self.shared and not self.shared.serves(cell):
            self.shared = None
        if not self.shared and cell.search and cell.search.k < len(split.train):
            start = perf_counter()
            graph = NeighborGraph(split.train, cell.search.k, cell.search.metric)
            hoods = None if split.test is None else graph.query(split.test)
            for lazy in (graph,) if hoods is None else (graph, hoods):
                _ = lazy.nearest  # Search now, so that no cell is charged for it.
            seconds = perf_counter() - start
            self.shared = SharedGraph(cell.split.key, cell.search, graph, hoods, seconds)
        return self.shared


def failure(cell: Cell, error: BaseException) -> Outcome:
    """The outcome of a cell that raised."""
    message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Outcome(cell.key, cell.split.key, "failed", _shorten(message))


def _checked_scores(values: Any, rows: int) -> bytes:
    scores = np.asarray(values, dtype="<f8")
    if scores.shape != (rows,):
        raise InputError(f"The detector gave scores of shape {scores.shape} for {rows} rows.")
    if not np.isfinite(scores).all():
        raise InputError(f"{(~np.isfinite(scores)).sum()} of {rows} scores are NaN or infinite.")
    return scores.tobytes()


def _shorten(message: str) -> str:
    one_line = " ".join(message[:MAX_MESSAGE].split())
    return one_line.encode(errors="backslashreplace").decode()
