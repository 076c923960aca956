"""Why rows score as they do, in the table's own names and units."""

import functools
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from oddkit.explaining.blame import Inquiry, score_amid
from oddkit.explaining.peers import OrdinaryRows, Peers, ordinary_sample
from oddkit.explaining.wording import Wording
from oddkit.models import Model
from oddkit.neighbors import in_parallel, slices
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

    def __init__(self, model: Model, data: Any, X: Any) -> None:
        self._model, self._data, self._X = model, data, X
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
        rows, scores = self._model.detector.X_train_, self._model.outlier_scores_
        if rows is None:
            rows, _ = self._model.preparation.encoder.training_sample()
            scores = self._model.detector.outlier_score(rows)
        return OrdinaryRows(rows, scores)

    @functools.cached_property
    def _cells(self) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore"):  # Preparing has already given them.
            return self._model.preparation.cells(self._data)

    def _peers(self, columns: list[Column]) -> Iterable[Peers]:
        """Each column's peers. A filled cell is our guess, not what "similar rows have"."""
        ordinary = self._ordinary
        if gappy := {column.name for column in columns if column.missing}:
            sample, known = self._model.preparation.encoder.training_sample()
            scores = score_amid(self._model.detector, sample, ordinary.rows)

        def find(column: Column) -> Peers:
            if column.name in gappy and (own := known[:, column.positions[0]]).any():
                rows = ordinary_sample(sample[own], scores[own])
                return Peers(column, rows, ordinary.standardised(rows))
            return Peers(column, ordinary.rows, ordinary.standard)

        return in_parallel(find, columns)

    def _explain(self, rows: np.ndarray) -> list[list[Reason]]:
        found = (self._own_account if self._model.takes == "table" else self._blamed_cells)(rows)
        sentences = self._model.detector.explain_rows(self._X[rows])
        for reasons, sentence in zip(found, sentences, strict=True):
            reasons += [Reason(None, str(sentence))] if sentence else []
        return [reasons or [_NO_CELL] for reasons in found]

    def _blamed_cells(self, rows: np.ndarray) -> list[list[Reason]]:
        detector, ordinary, X = self._model.detector, self._ordinary, self._X[rows]
        columns = _suspects(self._model.preparation.used, ordinary, X)
        unmet = [column for column in columns if column.name not in self._wordings]
        for peers in self._peers(unmet):
            self._wordings[peers.column.name] = Wording(peers)
        wordings = [self._wordings[column.name] for column in columns]
        found: list[list[Reason]] = [[] for _ in rows]
        cells = [self._cells[column.name].iloc[rows] for column in columns]
        filled = np.column_stack(list(map(_is_filled, columns, cells)))
        inquiry = Inquiry(detector, ordinary, [each.peers for each in wordings])
        for blamed in inquiry.blame(X, filled):
            for column in np.unique(blamed.columns):
                own, name = blamed.only(blamed.columns == column), columns[column].name
                odd = cells[column].iloc[own.rows]
                texts = wordings[column].sentences(odd, X[own.rows], own.crowds)
                for row, text in zip(own.rows.tolist(), texts, strict=True):
                    found[row].append(Reason(name, text))
        return found

    def _own_account(self, rows: np.ndarray) -> list[list[Reason]]:
        """For a detector of typed tables, the cell that it names itself."""
        detector, table = self._model.detector, self._X.take(rows)
        if "explains-by-column" not in detector.get_capabilities():
            return [[] for _ in rows]
        found = []
        for row, place in zip(rows, detector.explain_columns(table).argmax(axis=1), strict=True):
            column = table.columns[place]
            value = column.show(self._cells[column.name].iloc[row])
            found.append([Reason(column.name, f"{column.name} {value}")])
        return found


def _is_filled(column: Column, cells: pd.Series) -> np.ndarray:
    values = column.typed_values(cells)
    first, last = column.coming or (np.inf, np.inf)
    return np.isnan(values) | ((values > first) & (values < last))


def _suspects(columns: list[Column], ordinary: OrdinaryRows, X: np.ndarray) -> list[Column]:
    if len(columns) <= _WIDE:
        return columns
    extreme = np.argpartition(-ordinary.extremity(X), _SUSPECTS, axis=1)[:, :_SUSPECTS]
    positions = set(np.unique(extreme).tolist())
    return [column for column in columns if positions.intersection(column.positions)]
