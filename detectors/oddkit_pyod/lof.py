from typing import ClassVar

from oddkit import parameter
from oddkit_detectors import LocalOutlierFactorDetector
from oddkit_pyod.wrapper import (
    OPENMP,
    OWN_NEIGHBOR,
    PYOD,
    TIES_BY_POSITION,
    UNGUARDED,
    PyODDetector,
)


class PyODLOF(PyODDetector):
    """PyOD's LOF, which is scikit-learn's: density against that of the neighbours.

    ## Formula

    The mean local reachability density of the $k$ nearest rows, divided by the row's own.

    ## When to use it

    To reproduce figures that were made with PyOD. Otherwise use `lof`, which keeps the whole
    contract.

    ## When it fails

    Rows beside more than $k$ copies of one row get scores in the billions.
    """

    name = "pyod.lof"
    pyod_class = "LOF"
    capabilities = ("scores-new-rows", "deterministic", "local-anomalies")
    complexity = "O(n log n) to O(n² d) time; O(n k) memory"
    references = (*LocalOutlierFactorDetector.references, PYOD)
    contract_exceptions: ClassVar = {
        "training-rows": OWN_NEIGHBOR,
        "row-order": TIES_BY_POSITION,
        "threads": OPENMP,
        "finite-scores": UNGUARDED,
    }

    n_neighbors: int = parameter(20, "Number of neighbours, k.", minimum=1)
    metric: str = parameter(
        "minkowski",
        "The distance.",
        enum=["minkowski", "euclidean", "manhattan", "chebyshev", "cosine"],
    )
    p: float = parameter(2, "The power in the Minkowski distance.", minimum=1)
