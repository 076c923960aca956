from typing import ClassVar

from oddkit import Reference, parameter
from oddkit_pyod.wrapper import (
    PYOD,
    UNGUARDED,
    SeededPyODDetector,
)


class PyODMCD(SeededPyODDetector):
    """PyOD's minimum covariance determinant, which is scikit-learn's.

    ## Formula

    The squared Mahalanobis distance, under the mean and covariance of the most concentrated rows.

    ## When to use it

    On one roughly Gaussian cloud with far more rows than columns.

    ## When it fails

    With several clusters, or with discrete columns, whose covariance is singular.
    """

    name = "pyod.mcd"
    pyod_class = "MCD"
    capabilities = ("scores-new-rows",)
    complexity = "O(n d²) time an iteration; O(n d) memory"
    references = (
        Reference(
            authors=("Peter J. Rousseeuw", "Katrien Van Driessen"),
            title="A fast algorithm for the minimum covariance determinant estimator",
            venue="Technometrics",
            year=1999,
        ),
        PYOD,
    )
    contract_exceptions: ClassVar = {"finite-scores": UNGUARDED}

    support_fraction: float | None = parameter(
        None,
        "Share of the rows to estimate from; just over half if null.",
        exclusiveMinimum=0,
        maximum=1,
    )
