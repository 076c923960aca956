"""Getting a table's scores: by fitting on it, or from a model fitted before."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from oddkit.detector.base import Detector
from oddkit.errors import InputError
from oddkit.models import Model
from oddkit.scoring.ranking import RESULT_COLUMNS
from oddkit.scoring.source import Source, is_path
from oddkit.spec import create
from oddkit.tables import Preparation, Table
from oddkit.tables.names import column_names, match_columns
from oddkit.tables.preparing.summary import FILLED
from oddkit.tables.words import listed

DEFAULT_DETECTOR = "auto"


class Scored(NamedTuple):
    """A model, a table's prepared rows, their scores, and what the user should know."""

    model: Model
    X: Any
    scores: np.ndarray
    notes: list[str]


def chosen_detector(
    detector: str | Detector | None, params: Mapping[str, Any], contamination: float | None
) -> Detector:
    """An unfitted detector, with its parameters checked."""
    if "contamination" in params:
        raise InputError("Give contamination as an option of its own: --contamination P.")
    params = {**params, **({"contamination": contamination} if contamination else {})}
    if isinstance(detector, Detector):
        detector.check_parameters(params)
        return clone(detector).set_params(**params)
    if not isinstance(detector, str | None):
        raise InputError(f"detector must be a name or an oddkit detector, not {detector!r}.")
    return create(detector or DEFAULT_DETECTOR, **params)


def label(detector: Detector) -> str:
    """The detector's name, with the parameters that are not at their defaults."""
    changed = [
        f"{name}={getattr(detector, name)}"
        for name, schema in detector.get_parameter_schema().items()
        if name != "contamination" and getattr(detector, name) != schema.get("default")
    ]
    name = getattr(detector, "name", type(detector).__name__)
    return f"{name} ({', '.join(changed)})" if changed else name


def fit(
    source: Source, detector: Detector, preparation: Preparation, step: Callable[[str], None]
) -> Scored:
    """Fit the preparation and the detector on the table."""
    step("Preparing")
    present = source.written.columns
    if set(RESULT_COLUMNS[:2]).issubset(present):  # An earlier run's results are not data.
        earlier = {*RESULT_COLUMNS}.intersection(present).difference(preparation.keep)
        preparation.drop += tuple(earlier)
    X = preparation.fit_input(source.data, detector.takes)
    step("Scoring")
    try:
        detector.fit(X)
    except ValueError as error:  # How any detector, a plugin's too, refuses its rows.
        raise InputError(f"{label(detector)} cannot score it: {error}") from error
    notes = [*_reading_notes(source), *preparation.summary()]
    return Scored(Model(detector, preparation), detector.X_train_, detector.outlier_scores_, notes)


def apply(source: Source, saved: Model | Detector, step: Callable[[str], None]) -> Scored:
    """Score the table with a model, or with a detector that was fitted on plain numbers."""
    step("Preparing")
    model = saved if isinstance(saved, Model) else _with_plain_preparation(saved, source)
    cells = model.preparation.cells(source.data)
    X: Any = model.preparation.typed_cells(cells)
    if model.takes != "table":
        X = model.preparation.encoder.transform(X)
    step("Scoring")
    present = source.written.columns
    known = match_columns([column.name for column in model.preparation.columns], present).values()
    notes = _reading_notes(source)
    notes.append(f"The model uses {listed([column.name for column in model.preparation.used], 30)}")
    if extra := present.difference(known, sort=False).tolist():
        notes.append(f"Left out (not in the model): {listed(extra, 30)}")
    if gaps := [f"{name} ({count:,})" for name, count in cells.isna().sum().items() if count]:
        notes.append(f"{FILLED}: {listed(gaps, 30)}")
    return Scored(model, X, model.detector.outlier_score(X), notes)


@contextmanager
def naming(data: Any) -> Iterator[None]:
    """Put the file's path before any complaint about its contents."""
    try:
        yield
    except InputError as error:
        if not is_path(data):
            raise
        raise InputError(f"{data}: {error}") from error


def _reading_notes(source: Source) -> list[str]:
    return list(source.data.notes) if isinstance(source.data, Table) else []


def _with_plain_preparation(detector: Detector, source: Source) -> Model:
    if not isinstance(detector, Detector) or not detector.__sklearn_is_fitted__():
        raise InputError("model must be a model file, a Model or a fitted detector.")
    if detector.intake_.preparation is not None:
        return Model(detector, detector.intake_.preparation)
    names = column_names(detector.columns_ or source.written.columns)
    if len(names) != detector.n_features_in_:
        raise InputError(
            f"The model takes {detector.n_features_in_} unnamed columns of numbers, "
            f"and the table has {len(names)} columns."
        )
    known = detector.X_train_
    if known is None:  # Loaded from its state: the table itself has to fill its gaps.
        known = source.written[names]
    rows = pd.DataFrame(np.asarray(known), columns=names, copy=False)
    preparation = Preparation("none", keep=names, kinds=dict.fromkeys(names, "number")).fit(rows)
    return Model(detector, preparation)
