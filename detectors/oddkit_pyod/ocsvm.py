from typing import ClassVar

from oddkit import Reference, parameter
from oddkit_pyod.wrapper import (
    PYOD,
    UNGUARDED,
    PyODDetector,
)


class PyODOCSVM(PyODDetector):
    r"""PyOD's one-class support vector machine, which is scikit-learn's.

    ## Formula

    $\rho - \sum_i \alpha_i K(x_i, x)$, over the support vectors $x_i$.

    ## When to use it

    On up to some ten thousand scaled rows, best of all if they are free of anomalies.

    ## When it fails

    It is slow on large tables, and depends strongly on `gamma` and on the columns' scale.
    """

    name = "pyod.ocsvm"
    pyod_class = "OCSVM"
    capabilities = ("scores-new-rows", "deterministic")
    complexity = "O(n² d) to O(n³) time; O(n d) memory"
    references = (
        Reference(
            authors=(
                "Bernhard Schölkopf",
                "John C. Platt",
                "John Shawe-Taylor",
                "Alex J. Smola",
                "Robert C. Williamson",
            ),
            title="Estimating the support of a high-dimensional distribution",
            venue="Neural Computation",
            year=2001,
        ),
        PYOD,
    )
    contract_exceptions: ClassVar = {
        "row-order": "The solver stops at a tolerance, on a path that depends on the order.",
        "finite-scores": UNGUARDED,
    }

    kernel: str = parameter("rbf", "The kernel K.", enum=["rbf", "linear", "poly", "sigmoid"])
    nu: float = parameter(
        0.5,
        "Largest share of training rows outside the boundary.",
        exclusiveMinimum=0,
        exclusiveMaximum=1,
    )
    gamma: float | str = parameter(
        "auto",
        "The kernel's coefficient: a number, auto (1/d) or scale.",
        exclusiveMinimum=0,
        pattern="^(auto|scale)$",
    )
    degree: int = parameter(3, "Degree of the polynomial kernel.", minimum=1)
    coef0: float = parameter(0.0, "Constant in the polynomial and sigmoid kernels.")
