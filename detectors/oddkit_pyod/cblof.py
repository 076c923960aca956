from typing import ClassVar

from oddkit import Reference, parameter
from oddkit_pyod.wrapper import (
    OPENMP,
    PYOD,
    UNGUARDED,
    SeededPyODDetector,
)


class PyODCBLOF(SeededPyODDetector):
    """PyOD's cluster-based local outlier factor, on k-means.

    ## Formula

    The distance to the centre of the row's cluster if that cluster is large, and otherwise to the
    nearest large one's.

    ## When to use it

    When the data has a few round clusters.

    ## When it fails

    The fit fails when the clusters cannot be split into large and small ones.
    """

    name = "pyod.cblof"
    pyod_class = "CBLOF"
    capabilities = ("scores-new-rows",)
    complexity = "O(n c d) time an iteration, for c clusters; O(n d) memory"
    references = (
        Reference(
            authors=("Zengyou He", "Xiaofei Xu", "Shengchun Deng"),
            title="Discovering cluster-based local outliers",
            venue="Pattern Recognition Letters",
            year=2003,
        ),
        PYOD,
    )
    contract_exceptions: ClassVar = {"threads": OPENMP, "finite-scores": UNGUARDED}

    # With two clusters, PyOD fails unless one is several times the size of the other.
    n_clusters: int = parameter(8, "Number of clusters.", minimum=3)
    alpha: float = parameter(
        0.9,
        "Share of the rows that the large clusters hold.",
        exclusiveMinimum=0,
        exclusiveMaximum=1,
    )
    beta: float = parameter(5, "Ratio of sizes that parts large from small.", exclusiveMinimum=1)
    use_weights: bool = parameter(False, "Whether to multiply by the cluster's size.")
