"""Why rows score as they do, in the table's own names and units."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from oddkit.models import Model
from oddkit.neighbors import in_parallel, slices
from oddkit.scoring.blame import Blamed, Inquiry
from oddkit.scoring.crowds import AMONG
from oddkit.scoring.peers import EVERYONE, OrdinaryRows, Peers
from oddkit.tables import Column

_CELLS_AT_ONCE = 1 << 18
_WIDE = 500  # Past this many columns, only each row's most extreme ones are looked into.
_SUSPECTS = 12
_RARE = 0.01


class Reason(NamedTuple):
    """One sentence on a row's score, and the column that it is about, if any."""

    column: str | None
    text: str


_NO_CELL = Reason(None, "no one cell accounts for its score")


def explain(
    model: Model, X: np.ndarray, cells: pd.DataFrame, advance: Callable[[int], object]
) -> list[list[Reason]]:
    """Return each row's reasons, the strongest first.

    Args:
        model: What gave the scores.
        X: The prepared rows.
        cells: The same rows, from `Preparation.cells`.
        advance: Told how many more rows are done.
    """
    detector = model.detector
    ordinary = OrdinaryRows(detector.X_train_, detector.outlier_scores_)
    columns = _suspects(model.preparation.used, ordinary, X)
    peers = list(in_parallel(lambda column: Peers(column, ordinary), columns))
    inquiry, wordings = Inquiry(detector, ordinary, peers), [_Wording(each) for each in peers]
    reasons: list[list[Reason]] = []
    for piece in slices(*X.shape, _CELLS_AT_ONCE):
        found: list[list[Reason]] = [[] for _ in X[piece]]
        for blamed in inquiry.blame(X[piece]):
            for column in np.unique(blamed.columns):
                own = blamed.only(blamed.columns == column)
                for row, reason in wordings[column].reasons(own, X[piece], cells.iloc[piece]):
                    found[row].append(reason)
        if hasattr(detector, "explain_rows"):
            for row_reasons, sentence in zip(found, detector.explain_rows(X[piece]), strict=True):
                row_reasons += [Reason(None, str(sentence))] if sentence else []
        reasons += [row_reasons or [_NO_CELL] for row_reasons in found]
        advance(len(found))
    return reasons


def _suspects(columns: list[Column], ordinary: OrdinaryRows, X: np.ndarray) -> list[Column]:
    if len(columns) <= _WIDE:
        return columns
    extreme = np.argpartition(-ordinary.extremity(X), _SUSPECTS, axis=1)[:, :_SUSPECTS]
    positions = set(np.unique(extreme).tolist())
    return [column for column in columns if positions.intersection(column.positions)]


class _Wording:
    """The sentences about one column."""

    def __init__(self, peers: Peers) -> None:
        self._peers, self._column = peers, peers.column
        self._comparison = functools.cache(self._compare)

    def reasons(
        self, blamed: Blamed, X: np.ndarray, cells: pd.DataFrame
    ) -> Iterator[tuple[int, Reason]]:
        name = self._column.name
        places = self._peers.values.place(X[blamed.rows][:, self._peers.positions], blamed.crowds)
        which, values = pd.factorize(cells[name].iloc[blamed.rows], use_na_sentinel=False)
        shown = self._shown(pd.Series(values))
        for row, value, crowd, place in np.c_[blamed.rows, which, blamed.crowds, places].tolist():
            yield row, Reason(name, f"{name} {shown[value]}; {self._comparison(crowd, place)}")

    def _shown(self, values: pd.Series) -> list[str]:
        shown, levels = list(map(self._column.show, values.tolist())), self._column.levels
        if levels is None:
            return shown
        total, remarks = levels.counts.sum(), []
        for code, missing in zip(levels.codes(values), values.isna(), strict=True):
            if code < 0:
                remarks.append("" if missing else " (not in the training rows)")
            else:
                count = levels.counts[code]
                remarks.append(f" ({count:,} of {total:,} rows)" if count < _RARE * total else "")
        return list(map(str.__add__, shown, remarks))

    def _compare(self, crowd: int, place: int) -> str:
        usual = self._peers.values.usual(crowd, place)
        if place == AMONG:
            return f"a typical {'row' if crowd == EVERYONE else 'similar row'} has {usual}"
        return f"{'most' if crowd == EVERYONE else 'similar'} rows have {usual}"
