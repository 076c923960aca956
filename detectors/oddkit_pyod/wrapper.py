"""What all the wrappers share: passing parameters and rows to PyOD, and its scores back."""

import importlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from oddkit import Detector, InputError, Reference, parameter

PYOD = Reference(
    authors=("Yue Zhao", "Zain Nasrullah", "Zheng Li"),
    title="PyOD: a Python toolbox for scalable outlier detection",
    venue="Journal of Machine Learning Research",
    year=2019,
)

# Reasons for contract exceptions that several wrappers have.
UNGUARDED = "PyOD does not guard against repeated rows, constant columns or extreme magnitudes."
OWN_NEIGHBOR = "A training row that is scored again counts as its own neighbour."
OPENMP = "It can use OpenMP, after which a forked process may hang."
TIES_BY_POSITION = "Ties between neighbours are broken by position."

# A whole number is a count; any other is a share, so it is at most 1.
COUNT_OR_SHARE = [
    {"exclusiveMinimum": 0, "if": {"not": {"type": "integer"}}, "then": {"maximum": 1}}
]


class PyODDetector(Detector):
    """A PyOD model, unchanged: `pyod.knn` runs the class `pyod_class` of `pyod.models.knn`."""

    pyod_class: ClassVar[str]
    requires: ClassVar[Sequence[str]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls):
            cls.requires = (cls.name.replace("pyod.", "pyod.models."),)

    def pyod_params(self) -> dict[str, Any]:
        """The arguments for PyOD's constructor."""
        return self.get_params()

    def learn(self, X: np.ndarray) -> np.ndarray:
        # PyOD would lower k and carry on, which would put a false k in the results.
        k = getattr(self, "n_neighbors", 1)
        if len(X) <= k:
            raise InputError(f"{self!r} needs over {k} rows, but got n_samples={len(X)}.")
        model = getattr(importlib.import_module(self.requires[0]), self.pyod_class)
        with self._refusals():
            self.model_ = model(**self.pyod_params()).fit(X)
        return self.model_.decision_scores_

    def score_rows(self, X: np.ndarray) -> np.ndarray:
        with self._refusals():
            return self.model_.decision_function(X)

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise InputError(f"{self.name} cannot take these rows: {error}") from error


class SeededPyODDetector(PyODDetector):
    """A PyOD model that draws random numbers."""

    random_state: int | None = parameter(
        0,
        "Seed of the random draws; null takes NumPy's global stream.",
        minimum=0,
        maximum=2**32 - 1,
    )
