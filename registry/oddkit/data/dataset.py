"""A labelled table, checked once for every file format and data source."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from oddkit.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

NUMBER_KINDS = "biuf"


@dataclass(eq=False)
class Dataset:
    """Rows, and which of them are anomalies.

    Attributes:
        name: What results and reports call it.
        X: An array of finite numbers, which is only scaled, or a data frame, whose text, dates
            and gaps are prepared as `oddkit score` prepares them.
        y: 1 for an anomaly and 0 for the rest. Both must occur.
        notes: What was assumed in reading it.
        train_rows: If it comes with a split of its own, how many of the first rows are the
            training part. The protocol `given` tests on the rest.
    """

    name: str
    X: np.ndarray | pd.DataFrame
    y: np.ndarray
    notes: tuple[str, ...] = ()
    train_rows: int | None = None

    def __post_init__(self) -> None:
        if not hasattr(self.X, "columns"):
            self.X = _finite_matrix(self.X)
        if 0 in self.X.shape:
            raise InputError(f"X has {self.X.shape[0]} rows and {self.X.shape[1]} columns.")
        y = np.asarray(self.y)
        if y.shape != (len(self.X),):
            raise InputError(f"X has {len(self.X)} rows, but the labels have shape {y.shape}.")
        if y.dtype.kind not in NUMBER_KINDS or not np.array_equal(np.unique(y), [0, 1]):
            raise InputError("The labels must hold both 1 (anomaly) and 0 (normal), and no other.")
        self.y = y.astype(np.int64)
        if self.train_rows is not None and not 0 < self.train_rows < len(y):
            raise InputError(f"A training part of {self.train_rows} of {len(y)} rows is no split.")


def _finite_matrix(values: object) -> np.ndarray:
    X = np.asarray(values)
    if X.dtype.kind not in NUMBER_KINDS:
        raise InputError(f"X must hold real numbers, not values of type {X.dtype}.")
    if X.ndim == 1:
        X = X[:, None]
    if X.ndim != 2:
        raise InputError(f"X must be rows × columns, but its shape is {X.shape}.")
    X = np.ascontiguousarray(X, dtype=np.float64)
    finite = np.isfinite(X)
    if not finite.all():
        row, column = np.unravel_index(finite.argmin(), X.shape)
        raise InputError(f"X[{row}, {column}] is {X[row, column]}; values must be finite.")
    return X
