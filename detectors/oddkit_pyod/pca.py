from typing import ClassVar

from oddkit import Reference, parameter
from oddkit_pyod.wrapper import (
    PYOD,
    UNGUARDED,
    SeededPyODDetector,
)


class PyODPCA(SeededPyODDetector):
    """PyOD's principal-component score.

    ## Formula

    The sum of the row's distances to the principal directions' unit vectors, each divided by that
    direction's share of the variance.

    ## When to use it

    As a fast baseline on one roughly Gaussian cloud.

    ## When it fails

    With several clusters. Nearly collinear columns give weights near zero, which then decide the
    score.
    """

    name = "pyod.pca"
    pyod_class = "PCA"
    capabilities = ("scores-new-rows",)
    complexity = "O(n d²) time; O(n d) memory"
    references = (
        Reference(
            authors=("Mei-Ling Shyu", "Shu-Ching Chen", "Kanoksri Sarinnapakorn", "LiWu Chang"),
            title="A novel anomaly detection scheme based on principal component classifier",
            venue="IEEE Foundations and New Directions of Data Mining Workshop",
            year=2003,
        ),
        PYOD,
    )
    contract_exceptions: ClassVar = {"finite-scores": UNGUARDED}

    n_components: int | None = parameter(None, "Directions to find; all if null.", minimum=1)
    n_selected_components: int | None = parameter(
        None, "How many of them, smallest first, are used; all if null.", minimum=1
    )
    weighted: bool = parameter(True, "Whether to divide by the share of variance.")
    standardization: bool = parameter(True, "Whether to standardise the columns first.")
