"""Asking a detector which cells made a row's score.

A trial gives one cell the value that a crowd has, and scores the row again. Each cell has two:
trial 2c mends column c as in similar rows, and trial 2c + 1 as in all rows. The cell that lowers
the score most stays mended, and while the row still scores high the next one is sought.
"""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from oddkit.detector.base import Detector
from oddkit.explaining.peers import EVERYONE, OrdinaryRows, Peers

_MOST_TURNS = 3
_STAGES = (1, 3, 8, 48)  # How many of a row's trials each stage has reached, the weightiest first.
_ODD = 2.0  # About 2.3 standard deviations, or a category a seventh as common as its crowd's.
_USUAL, _HIGH = 0.25, 0.95  # Quantiles of the training scores.
_ALL_ROWS_DISCOUNT = 0.7  # Other things equal, "similar rows have" tells the reader more.
_LAST_RESORT = 0.02  # For a trial that is unlikely to show anything new.
_UNACCOUNTED = 0.8  # A detector's own account settles close calls; alone it named fewer cells.
_CLOSE_SECOND = 0.7
_CATEGORY_DISCOUNT = 0.8  # Amounts are typed and categories picked, so these are less often wrong.
_TIE = 0.92


class Blamed(NamedTuple):
    """One cell from each of several rows: its column, and the crowd that it stands out from."""

    rows: np.ndarray
    columns: np.ndarray
    crowds: np.ndarray

    def only(self, chosen: np.ndarray) -> "Blamed":
        """The cells that a mask picks."""
        return Blamed(*(part[chosen] for part in self))


class Inquiry:
    """Finds the cells behind a fitted detector's scores."""

    def __init__(self, detector: Detector, ordinary: OrdinaryRows, peers: list[Peers]) -> None:
        self._detector, self._ordinary, self._peers = detector, ordinary, peers
        scores = detector.outlier_scores_
        self._usual, self._high = np.quantile(scores, [_USUAL, _HIGH], method="lower")
        self._is_category = np.repeat([each.column.kind == "category" for each in peers], 2)

    def blame(self, X: np.ndarray, filled: np.ndarray) -> list[Blamed]:
        """Return the first cell of each row of X that has one, then the second, and so on.

        The cells marked in `filled` are our guesses and not the user's, so none is blamed.
        """
        rows, scores = np.arange(len(X)), self._score(X)
        crowds, oddness = self._compare(X)
        weight, odd = _weights(oddness) * ~filled.repeat(2, axis=1), oddness >= _ODD
        if "explains-by-column" in self._detector.get_capabilities():
            weight *= self._own_account(X)
        found, last_fall = [], np.full(len(X), -1)
        for turn in range(_MOST_TURNS):
            evidence, after = self._hear(X, scores, crowds, weight)
            at = np.arange(len(X))
            first = np.where(evidence.any(axis=1), self._strongest(evidence), weight.argmax(axis=1))
            lower = after[at, first]
            last_fall[rows[lower < scores]] = turn
            found.append((turn, Blamed(rows, first // 2, crowds[at, first])))
            weight *= odd[rows] & _of_other_columns(first, weight)
            if turn == 0:
                # Of two cells that contradict each other, either may be the wrong one.
                rivals = evidence * (weight > 0)
                second = rivals.argmax(axis=1)
                close = rivals[at, second] > _CLOSE_SECOND * evidence[at, first]
                found.append((turn, Blamed(rows, second // 2, crowds[at, second]).only(close)))
                weight[close] *= _of_other_columns(second[close], weight)
            # A score at its ceiling may fall only when several cells are mended.
            more = weight.any(axis=1) & ((lower > self._high) | (last_fall[rows] < 0))
            if not more.any():
                break
            X = self._mended(X[more], first[more], crowds[at, first][more])
            # A fall counts from the lowest score so far, not from one that a trial has raised.
            scores = np.minimum(scores, lower)[more]
            rows, crowds, weight = rows[more], crowds[more], weight[more]
        return [cells.only(last_fall[cells.rows] >= turn) for turn, cells in found]

    def _strongest(self, evidence: np.ndarray) -> np.ndarray:
        """Each row's trial with the most evidence.

        Of columns that tie it is the last, as totals and the like stand after what they come from.
        """
        evidence = np.where(self._is_category, _CATEGORY_DISCOUNT * evidence, evidence)
        tied = evidence >= _TIE * evidence.max(axis=1, keepdims=True)
        return np.where(tied, np.arange(evidence.shape[1]) // 2 + evidence / 2, -1).argmax(axis=1)

    def _compare(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each trial's crowd, and how odd the cell is in it."""
        standard = self._ordinary.standardised(X)
        crowds = np.full((len(X), 2 * len(self._peers)), EVERYONE)
        oddness = np.empty(crowds.shape)
        for column, peers in enumerate(self._peers):
            crowds[:, 2 * column] = peers.crowd_of(standard)
            cells = X[:, peers.positions]
            for trial in (2 * column, 2 * column + 1):
                oddness[:, trial] = peers.values.oddness(cells, crowds[:, trial])
        return crowds, oddness

    def _hear(
        self, X: np.ndarray, scores: np.ndarray, crowds: np.ndarray, weight: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The evidence of each trial, and the score that it left; one not made changes nothing."""
        evidence, after = np.zeros(weight.shape), scores[:, None].repeat(weight.shape[1], axis=1)
        order, best = np.argsort(-weight, axis=1, kind="stable"), np.zeros((len(X), 1))
        for stage in np.split(order, _STAGES, axis=1)[:-1]:
            # Evidence is at most the weight, so a trial too light to compete need not be made.
            rows, places = np.nonzero(np.take_along_axis(weight, stage, 1) > _CLOSE_SECOND * best)
            trials = stage[rows, places]
            if not len(rows):
                break
            lower = self._score(self._mended(X[rows], trials, crowds[rows, trials]))
            evidence[rows, trials] = self._progress(scores[rows], lower) * weight[rows, trials]
            after[rows, trials], best = lower, evidence.max(axis=1, keepdims=True)
        return evidence, after

    def _score(self, X: np.ndarray) -> np.ndarray:
        return score_amid(self._detector, X, self._ordinary.rows)

    def _own_account(self, X: np.ndarray) -> np.ndarray:
        """A factor for each trial: 1 where the detector itself says that a cell adds most."""
        terms = np.asarray(self._detector.explain_columns(X)).clip(min=0)
        terms = np.column_stack([terms[:, peers.positions].sum(axis=1) for peers in self._peers])
        shares = terms / terms.max(axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
        return (_UNACCOUNTED + (1 - _UNACCOUNTED) * shares).repeat(2, axis=1)

    def _progress(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The share of the way from a row's score down to a usual one, from 0 to 1.

        The way is measured in logarithms: a row that is still an outlier has not come far.
        """
        scores = np.array([before, after]) / 2 - self._usual / 2  # Halves cannot overflow.
        unit = self._high / 2 - self._usual / 2 or scores[0]
        with np.errstate(all="ignore"):
            start, end = np.log(unit + scores.clip(min=0)) - np.log(unit)
            return np.where(start > 0, 1 - end / start, 0).clip(0, 1)

    def _mended(self, X: np.ndarray, trials: np.ndarray, crowds: np.ndarray) -> np.ndarray:
        """Make one trial in each row of X, in place."""
        columns = trials // 2
        for column in np.flatnonzero(np.bincount(columns)):
            rows, peers = np.flatnonzero(columns == column), self._peers[column]
            X[rows[:, None], peers.positions] = peers.values.typical[crowds[rows]]
        return X


def score_amid(detector: Detector, X: np.ndarray, company: np.ndarray) -> np.ndarray:
    """Score any rows: amid ordinary ones, if the detector judges a row by its company."""
    try:
        if "batch-independence" in detector.contract_exceptions:
            return detector.outlier_score(np.vstack([X, company]))[: len(X)]
        return detector.outlier_score(X)
    except NotImplementedError:  # It scores only the rows that it is fitted on.
        return clone(detector).fit(np.vstack([X, company])).outlier_scores_[: len(X)]


def _weights(oddness: np.ndarray) -> np.ndarray:
    """How much each trial's outcome counts, from 0 to 1.

    Mending an everyday value leaves a near copy of a training row, and some detectors take that
    for the most ordinary thing there is. So odd cells weigh more.
    """
    weight = (oddness**2 + 0.01) / (oddness**2 + _ODD**2)
    similar, everyone = oddness[:, ::2], oddness[:, 1::2]
    adds_something = (everyone > _ODD / 2) & (everyone != similar)
    weight[:, 1::2] *= np.where(adds_something, _ALL_ROWS_DISCOUNT, _LAST_RESORT)
    return weight


def _of_other_columns(trials: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.arange(weight.shape[1]) // 2 != trials[:, None] // 2
