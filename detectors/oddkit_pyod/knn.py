from typing import ClassVar

from oddkit import parameter
from oddkit_detectors import KNNDetector
from oddkit_pyod.wrapper import (
    OPENMP,
    OWN_NEIGHBOR,
    PYOD,
    UNGUARDED,
    PyODDetector,
)


class PyODKNN(PyODDetector):
    """PyOD's kNN: the distance to the k-th nearest row.

    ## Formula

    The largest, mean or median distance to the $k$ nearest rows.

    ## When to use it

    To reproduce figures that were made with PyOD. Otherwise use `knn`, which keeps the whole
    contract.

    ## When it fails

    A burst of more than $k$ anomalies hides itself.
    """

    name = "pyod.knn"
    pyod_class = "KNN"
    capabilities = ("scores-new-rows", "deterministic")
    complexity = "O(n log n) to O(n² d) time; O(n k) memory"
    references = (*KNNDetector.references, PYOD)
    contract_exceptions: ClassVar = {
        "training-rows": OWN_NEIGHBOR,
        "threads": OPENMP,
        "finite-scores": UNGUARDED,
    }

    n_neighbors: int = parameter(5, "Number of neighbours, k.", minimum=1)
    method: str = parameter(
        "largest", "How the k distances become one score.", enum=["largest", "mean", "median"]
    )
    metric: str = parameter(
        "minkowski",
        "The distance.",
        enum=["minkowski", "euclidean", "manhattan", "chebyshev", "cosine"],
    )
    p: float = parameter(2, "The power in the Minkowski distance.", minimum=1)
