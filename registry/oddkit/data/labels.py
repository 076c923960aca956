"""Finding the label column, and deciding which of its values mark the anomalies."""

from collections.abc import Sequence

import numpy as np

from oddkit.errors import InputError
from oddkit.tables import category_key, find_column
from oddkit.tables.names import LABEL_NAMES, match_columns
from oddkit.tables.words import MISSING, listed, quoted

Anomaly = str | float | bool | Sequence[str | float | bool] | None

MAX_CLASSES = 1000
ANOMALY_WORDS = {"anomaly", "anomalous", "abnormal", "outlier"}
NORMAL_WORDS = {"normal", "inlier"}
SPELLINGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def find_label(names: Sequence[str], label: str | int | None) -> str:
    """The label column: the one named, the one at that position, or the only usual name."""
    if label is not None:
        return column_at(names, label)
    usual = list(match_columns(LABEL_NAMES, names).values())
    if len(usual) != 1:
        raise InputError(
            f"Say which column holds the labels with `label:`. It has {some_of(names)}."
        )
    return usual[0]


def column_at(names: Sequence[str], column: str | int) -> str:
    """A column by name, or by position from 0 (from the end if negative)."""
    if isinstance(column, int) and str(column) not in names and -len(names) <= column < len(names):
        return names[column]
    return find_column(column, names)


def anomaly_flags(
    values: np.ndarray,
    what: str,
    anomaly: Anomaly,
    places: Sequence[int] | np.ndarray,
    place_word: str,
) -> np.ndarray:
    """Which rows are anomalies. `what`, `places` and `place_word` are for messages."""
    written, codes = np.unique(
        values.astype(str) if values.dtype == object else values, False, True
    )
    if len(written) > MAX_CLASSES:
        raise InputError(f"{what} has {len(written):,} different values, so it holds no classes.")
    classes = [_canonical(value) for value in written]
    blank = np.array([name in MISSING for name in classes])[codes]
    if blank.any():
        place = f"{place_word} {places[int(blank.argmax())]}"
        raise InputError(f"{what} is missing in {blank.sum()} of the rows, first at {place}.")
    if len(set(classes)) < 2:
        raise InputError(f"{what} has only one class, {some_of(written)}; a benchmark needs two.")
    chosen = _implied(set(classes)) if anomaly is None else _stated(anomaly, classes, what, written)
    if not chosen:
        raise InputError(
            f"{what} holds {some_of(written)}, which does not say which value is the anomaly. "
            "Name it with `anomaly:`."
        )
    if chosen == set(classes):
        raise InputError(f"{what} has no value left for the normal rows, only {some_of(written)}.")
    return np.array([name in chosen for name in classes])[codes]


def some_of(values: Sequence[object] | np.ndarray) -> str:
    """The first few values, for a message."""
    return listed(list(map(quoted, values)), 8) or "nothing"


def _implied(classes: set[str]) -> set[str]:
    if classes == {"0", "1"}:
        return {"1"}
    named = classes & ANOMALY_WORDS
    return named if classes - named <= NORMAL_WORDS else set()


def _stated(anomaly: Anomaly, classes: list[str], what: str, written: np.ndarray) -> set[str]:
    values = anomaly if isinstance(anomaly, list | tuple) else [anomaly]
    for value in values:
        if _canonical(value) not in classes:
            raise InputError(f"{what} never holds {value!r}; it holds {some_of(written)}.")
    return {_canonical(value) for value in values}


def _canonical(value: object) -> str:
    """One spelling for 1, 1.0, "1", True and "Yes", whichever the reader or the config gave."""
    key = category_key(value)
    return SPELLINGS.get(key, key)
