from typing import ClassVar

from oddkit import parameter
from oddkit_detectors import COFDetector
from oddkit_pyod.wrapper import (
    PYOD,
    TIES_BY_POSITION,
    UNGUARDED,
    PyODDetector,
)


class PyODCOF(PyODDetector):
    """PyOD's connectivity-based outlier factor.

    ## Formula

    A row's average chaining distance through its $k$ neighbours, divided by the mean of theirs.

    ## When to use it

    To reproduce figures that were made with PyOD. Otherwise use `cof`, which keeps the whole
    contract.

    ## When it fails

    It learns nothing: a batch is scored against itself alone, and needs over $k$ rows.
    """

    name = "pyod.cof"
    pyod_class = "COF"
    capabilities = ("deterministic", "local-anomalies")
    complexity = "O(n² d) time; O(n²) memory, or O(n k) with method=memory"
    references = (*COFDetector.references, PYOD)
    contract_exceptions: ClassVar = {
        "batch-independence": "Neighbours are taken from the batch, not the training rows.",
        "training-rows": "Only the whole training set, scored together, gets its scores again.",
        "row-order": TIES_BY_POSITION,
        "finite-scores": UNGUARDED,
    }

    n_neighbors: int = parameter(20, "Number of neighbours, k.", minimum=2)
    method: str = parameter(
        "fast", "Whether to hold all pairwise distances (fast) or not.", enum=["fast", "memory"]
    )
