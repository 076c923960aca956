"""Checking the rows that a detector is given."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_array

from oddkit.errors import InputError


def column_names(X: Any) -> list[Hashable] | None:
    """A data frame's column names, which must be distinct; None for an array."""
    # An Arrow table's `columns` are its data; pandas and Polars keep the names there.
    names = getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", None)
    if names is None:
        return None
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"X has more than one column called {repeated[0]!r}.")
    return list(names)


def as_rows(X: Any, names: Sequence[Hashable] | None) -> np.ndarray:
    """Return X as a finite float64 matrix in C order, which may share X's memory."""
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    if hasattr(X, "iloc") and names is not None:
        _refuse_other_than_numbers(X)
    # scikit-learn's check costs more than scoring a row, and a plain matrix does not need it.
    if not (type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf" and X.size):
        X = check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")
    rows = np.ascontiguousarray(X, dtype=np.float64)
    finite = np.isfinite(rows)
    if not finite.all():
        row, column = divmod(int(finite.argmin()), rows.shape[1])
        what = "NaN" if np.isnan(rows[row, column]) else "infinity"
        label = repr(names[column]) if names else column
        raise InputError(f"X contains {what} at row {row}, column {label} (counted from 0).")
    return rows


def in_fitted_order(
    rows: np.ndarray, names: Sequence[Hashable], fitted: Sequence[Hashable]
) -> np.ndarray:
    """Reorder a data frame's columns to match those seen at fit."""
    if names == fitted:
        return rows
    position, expected = {name: place for place, name in enumerate(names)}, set(fitted)
    faults = {
        "missing": [name for name in fitted if name not in position],
        "not seen at fit": [name for name in names if name not in expected],
    }
    if any(faults.values()):
        listed = "; ".join(f"{fault}: {which}" for fault, which in faults.items() if which)
        raise InputError(f"X's columns differ from those at fit. Columns {listed}.")
    return rows.take([position[name] for name in fitted], axis=1)


def _refuse_other_than_numbers(frame: Any) -> None:
    for name, dtype in frame.dtypes.items():
        if dtype.kind in "biufc":
            continue
        try:
            if dtype.kind in "mM":
                raise TypeError("it holds dates or durations")
            frame[name].astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"X's column {name!r} is not numeric ({error}). "
                "oddkit.score takes tables with text and dates."
            ) from error
