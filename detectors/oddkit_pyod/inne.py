from typing import ClassVar

from oddkit import Reference, parameter
from oddkit_pyod.wrapper import (
    COUNT_OR_SHARE,
    PYOD,
    UNGUARDED,
    SeededPyODDetector,
)


class PyODINNE(SeededPyODDetector):
    """PyOD's isolation by nearest-neighbour ensembles.

    ## Formula

    Each row of a small sample has a ball out to its nearest neighbour there. A row scores 1 outside
    all balls, and else 1 less the ratio of the neighbour's radius to that of its smallest ball; the
    mean over samples is taken.

    ## When to use it

    As an alternative to Isolation Forest that is not tied to the axes.

    ## When it fails

    All far rows tie at the top, and irrelevant columns blur the distances.
    """

    name = "pyod.inne"
    pyod_class = "INNE"
    capabilities = ("scores-new-rows",)
    complexity = "O(n t s d) time for t samples of s rows; O(t s d) memory"
    references = (
        Reference(
            authors=(
                "Tharindu R. Bandaragoda",
                "Kai Ming Ting",
                "David Albrecht",
                "Fei Tony Liu",
                "Ye Zhu",
                "Jonathan R. Wells",
            ),
            title="Isolation-based anomaly detection using nearest-neighbor ensembles",
            venue="Computational Intelligence",
            year=2018,
        ),
        PYOD,
    )
    contract_exceptions: ClassVar = {"finite-scores": UNGUARDED}

    n_estimators: int = parameter(200, "Number of samples.", minimum=1)
    max_samples: int | float | str = parameter(
        "auto",
        "Rows a sample: a count, a share, or auto for 8.",
        allOf=COUNT_OR_SHARE,
        pattern="^auto$",
    )
