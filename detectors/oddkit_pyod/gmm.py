from typing import ClassVar

from oddkit import Reference, parameter
from oddkit_pyod.wrapper import (
    OPENMP,
    PYOD,
    UNGUARDED,
    SeededPyODDetector,
)


class PyODGMM(SeededPyODDetector):
    """PyOD's Gaussian mixture, which is scikit-learn's.

    ## Formula

    Minus the logarithm of the fitted mixture's density at the row.

    ## When to use it

    When the data has a known, small number of elliptical clusters.

    ## When it fails

    A group of anomalies can take a component of its own.
    """

    name = "pyod.gmm"
    pyod_class = "GMM"
    capabilities = ("scores-new-rows",)
    complexity = "O(n c d²) time an iteration, for c components; O(n (c + d)) memory"
    references = (
        Reference(
            authors=("Charu C. Aggarwal",), title="Outlier analysis", venue="Springer", year=2017
        ),
        PYOD,
    )
    contract_exceptions: ClassVar = {"threads": OPENMP, "finite-scores": UNGUARDED}

    n_components: int = parameter(1, "Number of Gaussians.", minimum=1)
    covariance_type: str = parameter(
        "full", "The form of their covariances.", enum=["full", "tied", "diag", "spherical"]
    )
    reg_covar: float = parameter(1e-6, "Added to each variance.", minimum=0)
