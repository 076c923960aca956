from typing import ClassVar

from oddkit import parameter
from oddkit_detectors import IsolationForestDetector
from oddkit_pyod.wrapper import (
    COUNT_OR_SHARE,
    PYOD,
    SeededPyODDetector,
)


class PyODIForest(SeededPyODDetector):
    """PyOD's Isolation Forest, which is scikit-learn's.

    ## Formula

    Grows as the mean number of random cuts that isolate the row falls, less an offset set by
    `contamination`.

    ## When to use it

    To reproduce figures that were made with PyOD. Otherwise use `iforest`, which keeps the whole
    contract.

    ## When it fails

    Anomalies between clusters are hard to cut off. Values are cast to float32.
    """

    name = "pyod.iforest"
    pyod_class = "IForest"
    capabilities = ("scores-new-rows",)
    complexity = "O(n t log s) time for t trees of s rows; O(t s) memory"
    references = (*IsolationForestDetector.references, PYOD)
    contract_exceptions: ClassVar = {"finite-scores": "Values are cast to float32."}

    n_estimators: int = parameter(100, "Number of trees.", minimum=1)
    max_samples: int | float | str = parameter(
        "auto",
        "Rows a tree: a count, a share, or auto for at most 256.",
        allOf=COUNT_OR_SHARE,
        pattern="^auto$",
    )
    max_features: int | float = parameter(
        1.0, "Columns a tree: a count or a share.", allOf=COUNT_OR_SHARE
    )
    bootstrap: bool = parameter(False, "Whether rows are drawn with replacement.")
