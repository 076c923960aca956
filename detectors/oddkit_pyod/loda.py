from typing import ClassVar

from oddkit import Reference, parameter
from oddkit_pyod.wrapper import (
    PYOD,
    UNGUARDED,
    SeededPyODDetector,
)


class PyODLODA(SeededPyODDetector):
    r"""PyOD's LODA: histograms of sparse random projections.

    ## Formula

    The mean over projections of $-\log$ of the share of training rows in the row's bin.

    ## When to use it

    As a fast ensemble on many rows and columns.

    ## When it fails

    Columns on a large scale dominate the projections, and local anomalies are missed.
    """

    name = "pyod.loda"
    pyod_class = "LODA"
    capabilities = ("scores-new-rows",)
    complexity = "O(n d c) time for c projections; O(c d) memory"
    references = (
        Reference(
            authors=("Tomáš Pevný",),
            title="Loda: lightweight on-line detector of anomalies",
            venue="Machine Learning",
            year=2016,
        ),
        PYOD,
    )
    contract_exceptions: ClassVar = {"finite-scores": UNGUARDED}

    n_bins: int | str = parameter(10, "Bins a projection, or auto.", minimum=2, pattern="^auto$")
    n_random_cuts: int = parameter(100, "Number of projections.", minimum=1)
