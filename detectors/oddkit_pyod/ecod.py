from typing import ClassVar

from oddkit_detectors import ECODDetector
from oddkit_pyod.wrapper import (
    PYOD,
    UNGUARDED,
    PyODDetector,
)


class PyODECOD(PyODDetector):
    r"""PyOD's outlier detection by empirical distribution functions.

    ## Formula

    The sum over columns of $-\log$ of the smaller tail.

    ## When to use it

    To reproduce figures that were made with PyOD. Otherwise use `ecod`, which keeps the whole
    contract.

    ## When it fails

    It misses odd combinations of ordinary values, and anomalies in the middle of a range.
    """

    name = "pyod.ecod"
    pyod_class = "ECOD"
    capabilities = ("scores-new-rows", "deterministic")
    complexity = "O(d n log n) time, at each call; O(n d) memory"
    references = (*ECODDetector.references, PYOD)
    contract_exceptions: ClassVar = {
        "batch-independence": "The batch is pooled with the training rows to find the tails.",
        "training-rows": "Rows that are scored again count twice in the tails.",
        "finite-scores": UNGUARDED,
    }
