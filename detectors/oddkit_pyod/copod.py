from typing import ClassVar

from oddkit import Reference
from oddkit_pyod.wrapper import (
    PYOD,
    UNGUARDED,
    PyODDetector,
)


class PyODCOPOD(PyODDetector):
    r"""PyOD's copula-based outlier detection.

    ## Formula

    The sum over columns of the larger of two terms: $-\log$ of the tail on the skewed side, and the
    mean $-\log$ of both tails.

    ## When to use it

    As a baseline without parameters, when anomalies are extreme in single columns.

    ## When it fails

    It misses odd combinations of ordinary values, and anomalies in the middle of a range.
    """

    name = "pyod.copod"
    pyod_class = "COPOD"
    capabilities = ("scores-new-rows", "deterministic")
    complexity = "O(d n log n) time, at each call; O(n d) memory"
    references = (
        Reference(
            authors=("Zheng Li", "Yue Zhao", "Nicola Botta", "Cezar Ionescu", "Xiyang Hu"),
            title="COPOD: copula-based outlier detection",
            venue="IEEE International Conference on Data Mining",
            year=2020,
        ),
        PYOD,
    )
    contract_exceptions: ClassVar = {
        "batch-independence": "The batch is pooled with the training rows to find the tails.",
        "training-rows": "Rows that are scored again count twice in the tails.",
        "finite-scores": UNGUARDED,
    }
