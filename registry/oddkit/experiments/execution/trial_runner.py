"""Fitting trials. This is the only place where a benchmark calls a detector."""

import importlib
import json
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
from oddkit.experiments.execution.processes import release_free_memory
from oddkit.experiments.execution.splits import Split, make_split
from oddkit.experiments.planning.fingerprints import source_sha256
from oddkit.experiments.trials import Labels, Outcome, Search, SplitPlan, Trial
from oddkit.neighbors import NeighborGraph

MAX_MESSAGE = 1000


@dataclass
class SharedGraph:
    """A search that many trials use."""

    search: Search
    graph: NeighborGraph
    test_neighborhoods: Any
    seconds: float

    def serves(self, trial: Trial) -> bool:
        """Whether the trial can use it."""
        if trial.search is None:
            return False
        return trial.search.metric == self.search.metric and trial.search.k <= self.search.k


class TrialRunner:
    """Runs trials one after another, and keeps the last data set, split and graph for the next."""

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

    def take(self, dataset: Dataset) -> None:
        """Replace the data set."""
        self.dataset, self.plan, self.split, self.shared = dataset, None, None, None
        release_free_memory()

    def is_ready_for(self, trial: Trial) -> bool:
        """Whether `prepare` has nothing to do."""
        return trial.split == self.plan and trial.detector in self.parameters

    def prepare(self, trial: Trial) -> Labels | None:
        """Import the detector and make the split, which do not count as the trial's time."""
        if trial.detector not in self.parameters:
            if source_sha256(trial.detector) != trial.source_sha256:
                raise InputError(
                    f"The worker's {trial.detector} or oddkit differs from the main process's, in "
                    "source or in a library's version. Install the same on both, and run again."
                )
            for module in registry.get(trial.detector).requires:
                importlib.import_module(module)
            self.parameters[trial.detector] = registry.get(trial.detector).get_parameter_schema()
        if trial.split == self.plan:
            return None
        self.plan = self.split = self.shared = None
        self.split = make_split(self.dataset, trial.split)
        self.plan = trial.split
        return Labels(trial.split.key, self.split.y.astype(np.uint8), self.split.test_in_train())

    def fit(self, trial: Trial) -> Outcome:
        """Fit one trial and score its test rows. Warnings become its message."""
        assert self.split is not None
        params = json.loads(trial.params)
        if seeded := self.parameters[trial.detector].get("random_state"):
            # ADBench seeds the global stream alone, from which a forest draws other numbers.
            as_published = trial.split.protocol == "adbench" and "null" in seeded.get("type", ())
            params.setdefault("random_state", None if as_published else trial.seed)
        with warnings.catch_warnings(record=True) as caught:
            shared = self._graph_for(trial, self.split)
            # For detectors that draw from the global streams.
            np.random.seed(trial.seed)  # noqa: NPY002
            random.seed(trial.seed)
            start = perf_counter()
            detector = registry.get(trial.detector)(**params)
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
            trial.key,
            trial.split.key,
            "ok",
            _shorten(message),
            fit_seconds=fitted - start,
            score_seconds=scored - fitted,
            shared_seconds=shared.seconds if shared else 0.0,
            scores=_checked_scores(scores, len(self.split.y)),
        )

    def _graph_for(self, trial: Trial, split: Split) -> SharedGraph | None:
        # Trials come largest k first. If that search fails, it costs that trial alone, and the next
        # one searches at its own k. A k too large for the rows is the detector's to refuse.
        if self.shared and not self.shared.serves(trial):
            self.shared = None
        if not self.shared and trial.search and trial.search.k < len(split.train):
            start = perf_counter()
            graph = NeighborGraph(split.train, trial.search.k, trial.search.metric)
            hoods = None if split.test is None else graph.query(split.test)
            for lazy in (graph,) if hoods is None else (graph, hoods):
                _ = lazy.nearest  # Search now, so that no trial is charged for it.
            seconds = perf_counter() - start
            self.shared = SharedGraph(trial.search, graph, hoods, seconds)
        return self.shared


def failure(trial: Trial, error: BaseException) -> Outcome:
    """The outcome of a trial that raised."""
    message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Outcome(trial.key, trial.split.key, "failed", _shorten(message))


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
