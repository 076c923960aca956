from typing import Any, ClassVar

from oddkit import Reference, parameter
from oddkit_pyod.wrapper import (
    OPENMP,
    PYOD,
    TIES_BY_POSITION,
    UNGUARDED,
    PyODDetector,
)


class PyODSOD(PyODDetector):
    """PyOD's subspace outlier degree.

    ## Formula

    The distance to the mean of a reference set, in the columns where that set varies little,
    divided by their number. The set is the rows that share most neighbours with the row.

    ## When to use it

    When anomalies differ from their neighbours in only a few columns.

    ## When it fails

    It learns nothing: a batch is scored against itself alone, and needs over $k$ rows.
    """

    name = "pyod.sod"
    pyod_class = "SOD"
    capabilities = ("deterministic",)
    complexity = "O(n² k) time; O(n k) memory"
    references = (
        Reference(
            authors=("Hans-Peter Kriegel", "Peer Kröger", "Erich Schubert", "Arthur Zimek"),
            title="Outlier detection in axis-parallel subspaces of high dimensional data",
            venue="Pacific-Asia Conference on Knowledge Discovery and Data Mining",
            year=2009,
        ),
        PYOD,
    )
    contract_exceptions: ClassVar = {
        "batch-independence": "Neighbours are taken from the batch, not the training rows.",
        "training-rows": "Only the whole training set, scored together, gets its scores again.",
        "row-order": TIES_BY_POSITION,
        "threads": OPENMP,
        "finite-scores": UNGUARDED,
    }

    n_neighbors: int = parameter(20, "Number of neighbours, k.", minimum=3)
    ref_set: int | None = parameter(
        None, "Rows in the reference set, fewer than k; half of k if null.", minimum=2
    )
    alpha: float = parameter(
        0.8,
        "A column counts if its variance is below this share of the mean.",
        exclusiveMinimum=0,
        exclusiveMaximum=1,
    )

    def pyod_params(self) -> dict[str, Any]:
        # PyOD's default, 10 at k = 20, would stop a sweep at any smaller k.
        return self.get_params() | {"ref_set": self.ref_set or max(2, self.n_neighbors // 2)}
