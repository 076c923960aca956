"""Finding the label column, and deciding which of its values mark the anomalies."""

from collections.abc import Sequence

import numpy as np

from oddkit.errors import InputError, suggestion

Anomaly = str | float | bool | Sequence[str | float | bool] | None

USUAL_NAMES = ("y", "label", "labels", "outlier", "anomaly", "is_outlier", "is_anomaly")
ANOMALY_WORDS = {"anomaly", "anomalous", "abnormal", "outlier"}
NORMAL_WORDS = {"normal", "inlier"}
SPELLINGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
BLANKS = {"", "?", "nan", "<na>", "n/a", "nat"}


def find_label(names: Sequence[str], label: str | int | None) -> str:
    """The label column: the one named, the one at that position, or the only usual name."""
    if label is not None:
        return find_column(names, label)
    usual = [name for name in names if name.strip().casefold() in USUAL_NAMES]
    if len(usual) != 1:
        raise InputError(
            f"Say which column holds the labels with `label:`. It has {listed(names)}."
        )
    return usual[0]


def find_column(names: Sequence[str], column: str | int) -> str:
    """A column by name, or by position from 0 (from the end if negative)."""
    if str(column) in names:
        return str(column)
    if isinstance(column, int) and -len(names) <= column < len(names):
        return names[column]
    hint = suggestion(column, names) or f" It has {listed(names)}."
    raise InputError(f"There is no column {column!r}.{hint}")


def anomaly_flags(
    values: np.ndarray, what: str, anomaly: Anomaly, places: Sequence[int] | None = None
) -> np.ndarray:
    """Which rows are anomalies. `what` and `places` (the rows' lines) go into messages."""
    written, codes = np.unique(
        values.astype(str) if values.dtype == object else values, False, True
    )
    classes = [_canonical(value) for value in written]
    blank = np.array([name in BLANKS for name in classes])[codes]
    if blank.any():
        first = int(blank.argmax())
        place = f"row {first + 1}" if places is None else f"line {places[first]}"
        raise InputError(f"{what} is missing in {blank.sum()} of the rows, first at {place}.")
    if len(set(classes)) < 2:
        raise InputError(f"{what} has only one class, {listed(written)}; a benchmark needs two.")
    chosen = _implied(set(classes)) if anomaly is None else _stated(anomaly, classes, what, written)
    if not chosen:
        raise InputError(
            f"{what} holds {listed(written)}, which does not say which value is the anomaly. "
            "Name it with `anomaly:`."
        )
    if chosen == set(classes):
        raise InputError(f"{what} has no value left for the normal rows, only {listed(written)}.")
    return np.array([name in chosen for name in classes])[codes]


def listed(values: Sequence[object] | np.ndarray, most: int = 8) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(str(value)[:40]) for value in values[:most]) or "nothing"
    return shown + (f" and {len(values) - most} more" if len(values) > most else "")


def _implied(classes: set[str]) -> set[str]:
    if classes == {"0", "1"}:
        return {"1"}
    named = classes & ANOMALY_WORDS
    return named if classes - named <= NORMAL_WORDS else set()


def _stated(anomaly: Anomaly, classes: list[str], what: str, written: np.ndarray) -> set[str]:
    values = anomaly if isinstance(anomaly, list | tuple) else [anomaly]
    for value in values:
        if _canonical(value) not in classes:
            raise InputError(f"{what} never holds {value!r}; it holds {listed(written)}.")
    return {_canonical(value) for value in values}


def _canonical(value: object) -> str:
    """One spelling for 1, 1.0, "1", True and "Yes", whichever the reader or the config gave."""
    text = str(value).strip().casefold()
    try:
        return f"{float(text) + 0.0:.15g}"
    except ValueError:
        return SPELLINGS.get(text, text)
