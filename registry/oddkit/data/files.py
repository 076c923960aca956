"""Labelled data from a file, whatever its format."""

from __future__ import annotations

import csv
import os
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from oddkit.data import arrays
from oddkit.data.dataset import NUMBER_KINDS, Dataset
from oddkit.data.labels import Anomaly, anomaly_flags, column_at, find_label
from oddkit.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from oddkit.tables import ReadOptions

ARRAY_SUFFIXES = (".npz", ".npy", ".mat")
SUFFIXES = (*ARRAY_SUFFIXES, ".arff", ".csv", ".tsv", ".txt", ".xlsx", ".parquet")
Column = str | int

# What the format libraries raise on a damaged file.
DAMAGE = (
    OSError,
    ValueError,
    TypeError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
)


def load_file(
    path: str | os.PathLike[str],
    label: Column | None = None,
    anomaly: Anomaly = None,
    drop: Sequence[Column] = (),
    options: ReadOptions | None = None,
) -> Dataset:
    """Read a labelled data set, named after the file's stem.

    Args:
        path: An .npz, .npy, .mat, .arff, CSV, Excel or Parquet file.
        label: The column or array that holds the labels. For an .npy file it is a column's
            position (the last by default) or the name of a second .npy file beside it.
        anomaly: The label value, or values, of the anomalies. Not needed for 0/1, true/false,
            yes/no or normal/anomaly.
        drop: Columns to leave out, by name or by position from 0.
        options: How to read a table, where the file does not say.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    table = None
    if suffix not in (*ARRAY_SUFFIXES, ".arff"):
        from oddkit.tables import read_table

        table = read_table(path, options)  # Its errors name the file already.
    try:
        if table is not None:
            X, y = _split_frame(
                table.frame.set_axis(table.places), label, anomaly, drop, table.place_word
            )
            return Dataset(path.stem, X, y, tuple(table.notes))
        if suffix == ".arff":
            return Dataset(path.stem, *_load_arff(path, label, anomaly, drop, options))
        return Dataset(path.stem, *_load_arrays(path, label, anomaly, drop))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read as a {suffix} file: {cause}") from error


def _load_arrays(
    path: Path, label: Column | None, anomaly: Anomaly, drop: Sequence[Column]
) -> tuple[np.ndarray | pd.DataFrame, np.ndarray]:
    if path.suffix.lower() != ".npy":
        key = "y" if label is None else str(label)
        read = arrays.read_npz if path.suffix.lower() == ".npz" else arrays.read_mat
        X, labels = read(path, key)
        what = f"The label array {key!r}"
    elif str(label).lower().endswith(".npy"):
        X, labels = arrays.read_npy(path), arrays.read_npy(path.parent / str(label))
        what = f"The label file {label}"
    else:
        X = arrays.read_npy(path)
        if X.ndim != 2:
            raise InputError(
                f"It must be rows × columns, labels included, but has shape {X.shape}."
            )
        (position,) = _positions(X, [-1 if label is None else label])
        labels, drop = X[:, position], [*drop, position]
        what = f"The label column (number {position}; choose another with `label:`)"
    if labels.size not in labels.shape:
        raise InputError(f"{what} must be one column, but has shape {labels.shape}.")
    if drop and X.ndim == 2:
        X = np.delete(X, _positions(X, drop), axis=1)
    return X, anomaly_flags(labels.ravel(), what, anomaly, range(labels.size), "index")


def _positions(X: np.ndarray, columns: Sequence[Column]) -> list[int]:
    names = [str(position) for position in range(X.shape[1])]
    return [int(column_at(names, column)) for column in columns]


def _load_arff(
    path: Path,
    label: Column | None,
    anomaly: Anomaly,
    drop: Sequence[Column],
    options: ReadOptions | None,
) -> tuple[np.ndarray | pd.DataFrame, np.ndarray]:
    from oddkit.data.arff import read_arff

    frame = read_arff(path, (options and options.encoding) or "utf-8-sig")
    row_numbers = [name for name in frame if name.casefold() == "id"]  # DAMI's files have one.
    X, y = _split_frame(frame, label, anomaly, [*drop, *row_numbers], "line")
    # Declared numbers are used as they are, as in the published benchmarks.
    only_numbers = all(dtype.kind in NUMBER_KINDS for dtype in X.dtypes) and X.notna().all(
        axis=None
    )
    return X.to_numpy() if only_numbers else X, y


def _split_frame(
    frame: pd.DataFrame,
    label: Column | None,
    anomaly: Anomaly,
    drop: Sequence[Column],
    place_word: str,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Part the labels from a frame whose index is the rows' places in the file."""
    names = list(frame.columns)
    column = find_label(names, label)
    what = f"The label column {column!r}"
    y = anomaly_flags(_label_values(frame[column]), what, anomaly, frame.index, place_word)
    if anomaly is None and y.mean() > 0.5:
        raise InputError(
            f"{what} would make {y.mean():.0%} of the rows anomalies, so it may mark the normal "
            "ones. Say which value is the anomaly with `anomaly:`."
        )
    dropped = [column, *(column_at(names, name) for name in drop)]
    return frame.drop(columns=dropped).reset_index(drop=True), y


def _label_values(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in NUMBER_KINDS and not column.hasnans:
        return column.to_numpy()
    return column.astype(object).where(column.notna(), "").to_numpy()
