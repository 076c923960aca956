"""Why rows score as they do, in the table's own names and units."""

import functools
import warnings
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from oddkit.models import Model
from oddkit.neighbors import in_parallel, slices
from oddkit.scoring.blame import Inquiry, score_amid
from oddkit.scoring.peers import OrdinaryRows, Peers, ordinary_sample
from oddkit.scoring.source import Source
from oddkit.scoring.wording import Wording
from oddkit.tables import Column

_CELLS_AT_ONCE = 1 << 18
_WIDE = 500  # Past this many columns, only each row's most extreme ones are looked into.
_SUSPECTS = 12


class Reason(NamedTuple):
    """One sentence on a row's score, and the column that it is about, if any."""

    column: str | None
    text: str


_NO_CELL = Reason(None, "no one cell accounts for its score")


class Explainer:
    """Works out the reasons of a table's rows when they are first wanted."""

    def __init__(self, model: Model, source: Source, X: np.ndarray) -> None:
        self._model, self._source, self._X = model, source, X
        self._known: dict[int, list[Reason]] = {}
        self._wordings: dict[str, Wording] = {}

    def reasons(
        self, rows: np.ndarray, advance: Callable[[float], object] = lambda share: None
    ) -> list[list[Reason]]:
        """Return the reasons of the rows at these positions, each row's strongest first."""
        new = np.setdiff1d(rows, list(self._known))
        for piece in slices(len(new), self._X.shape[1], _CELLS_AT_ONCE):
            self._known.update(zip(new[piece].tolist(), self._explain(new[piece]), strict=True))
            advance(len(new[piece]) / len(new))
        return [self._known[row] for row in rows.tolist()]

    @functools.cached_property
    def _ordinary(self) -> OrdinaryRows:
        return OrdinaryRows(self._model.detector.X_train_, self._model.outlier_scores_)

    @functools.cached_property
    def _cells(self) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore"):  # Preparing has already given them.
            return self._model.preparation.cells(self._source.data)

    def _peers(self, columns: list[Column]) -> Iterable[Peers]:
        """Each column's peers. A filled cell is our guess, not what "similar rows have"."""
        ordinary = self._ordinary
        if gappy := {column.name for column in columns if column.missing}:
            sample, known = self._model.preparation.training_sample()
            scores = score_amid(self._model.detector, sample, ordinary.rows)

        def find(column: Column) -> Peers:
            if column.name in gappy and (own := known[:, column.positions[0]]).any():
                rows = ordinary_sample(sample[own], scores[own])
                return Peers(column, rows, ordinary.standardised(rows))
            return Peers(column, ordinary.rows, ordinary.standard)

        return in_parallel(find, columns)

    def _explain(self, rows: np.ndarray) -> list[list[Reason]]:
        detector, ordinary, X = self._model.detector, self._ordinary, self._X[rows]
        columns = _suspects(self._model.preparation.used, ordinary, X)
        unmet = [column for column in columns if column.name not in self._wordings]
        for peers in self._peers(unmet):
            self._wordings[peers.column.name] = Wording(peers)
        wordings = [self._wordings[column.name] for column in columns]
        found: list[list[Reason]] = [[] for _ in rows]
        cells = [self._cells[column.name].iloc[rows] for column in columns]
        filled = np.column_stack(
            [np.isnan(own[:, 0]) for own in map(Column.encode, columns, cells)]
        )
        inquiry = Inquiry(detector, ordinary, [each.peers for each in wordings])
        for blamed in inquiry.blame(X, filled):
            for column in np.unique(blamed.columns):
                own, name = blamed.only(blamed.columns == column), columns[column].name
                odd = cells[column].iloc[own.rows]
                texts = wordings[column].sentences(odd, X[own.rows], own.crowds)
                for row, text in zip(own.rows.tolist(), texts, strict=True):
                    found[row].append(Reason(name, text))
        if hasattr(detector, "explain_rows"):
            for reasons, sentence in zip(found, detector.explain_rows(X), strict=True):
                reasons += [Reason(None, str(sentence))] if sentence else []
        return [reasons or [_NO_CELL] for reasons in found]


def _suspects(columns: list[Column], ordinary: OrdinaryRows, X: np.ndarray) -> list[Column]:
    if len(columns) <= _WIDE:
        return columns
    extreme = np.argpartition(-ordinary.extremity(X), _SUSPECTS, axis=1)[:, :_SUSPECTS]
    positions = set(np.unique(extreme).tolist())
    return [column for column in columns if positions.intersection(column.positions)]
