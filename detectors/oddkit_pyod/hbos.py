from typing import ClassVar

from oddkit import Reference, parameter
from oddkit_pyod.wrapper import (
    PYOD,
    UNGUARDED,
    PyODDetector,
)


class PyODHBOS(PyODDetector):
    r"""PyOD's histogram-based outlier score.

    ## Formula

    $-\sum_j \log_2(h_j(x_j) + \alpha)$, for the density $h_j$ of column $j$'s histogram.

    ## When to use it

    As a fast baseline, when anomalies are unusual in single columns.

    ## When it fails

    It misses odd combinations of ordinary values, and one extreme value squeezes a column into one
    bin.
    """

    name = "pyod.hbos"
    pyod_class = "HBOS"
    capabilities = ("scores-new-rows", "deterministic")
    complexity = "O(n d) time; O(n d) memory"
    references = (
        Reference(
            authors=("Markus Goldstein", "Andreas Dengel"),
            title="Histogram-based outlier score (HBOS): "
            "a fast unsupervised anomaly detection algorithm",
            venue="German Conference on Artificial Intelligence, Poster and Demo Track",
            year=2012,
        ),
        PYOD,
    )
    contract_exceptions: ClassVar = {"finite-scores": UNGUARDED}

    n_bins: int | str = parameter(10, "Bins a column, or auto.", minimum=3, pattern="^auto$")
    alpha: float = parameter(
        0.1, "Added to each density before the logarithm.", exclusiveMinimum=0, exclusiveMaximum=1
    )
    tol: float = parameter(
        0.5,
        "Bin widths by which a value may overshoot and still count in the last bin.",
        exclusiveMinimum=0,
        exclusiveMaximum=1,
    )
