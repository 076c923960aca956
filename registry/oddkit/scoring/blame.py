"""Asking a detector which cells made a row's score.

A cell is tried by giving it the value that its crowd has, and scoring the row again. The cell
that lowers the score most stays mended, and while the row still scores high the next is sought.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oddkit.detector.base import Detector
from oddkit.scoring.peers import EVERYONE, OrdinaryRows, Peers

MOST_CELLS = 3

_STAGES = (3, 8, 48)  # How many of a row's oddest cells are tried, until one is convincing.
_CONVINCING = 0.5  # The share of the way down to an ordinary score.
_ODD = 2.0  # About 2.3 standard deviations, or a category a seventh as common as its rivals.
_STILL_HIGH = 0.95  # A quantile of the training scores.
_LEAN_TO_SIMILAR = 0.7


@dataclass
class Blamed:
    """One cell from each of several rows: its column, and the crowd that it stands out from."""

    rows: np.ndarray
    columns: np.ndarray
    crowds: np.ndarray

    def only(self, chosen: np.ndarray) -> "Blamed":
        """The cells that a mask picks."""
        return Blamed(self.rows[chosen], self.columns[chosen], self.crowds[chosen])


class Inquiry:
    """Finds the cells behind a fitted detector's scores."""

    def __init__(self, detector: Detector, ordinary: OrdinaryRows, peers: list[Peers]) -> None:
        self._detector, self._ordinary, self.peers = detector, ordinary, peers
        scores = detector.outlier_scores_
        self._usual, self._high = np.quantile(scores, [0.25, _STILL_HIGH], method="lower")

    def blame(self, X: np.ndarray) -> list[Blamed]:
        """Return the first cell of each row of X that has one, then the second, and so on."""
        rows, mended, scores = np.arange(len(X)), X, self._detector.outlier_score(X)
        rounds, last_fall = [], np.full(len(X), -1)
        for turn in range(MOST_CELLS):
            crowds, oddness = self._compare(mended)
            for earlier in rounds:
                oddness[np.arange(len(rows)), earlier.columns[earlier.rows.searchsorted(rows)]] = -1
            choice, mended, lower = self._mend_one(mended, scores, crowds, oddness)
            chosen = (np.arange(len(rows)), *np.divmod(choice, 2))
            rounds.append(Blamed(rows, chosen[1], crowds[chosen]))
            counts = oddness[chosen] >= (_ODD if turn else 0)
            last_fall[rows[counts & (lower < scores)]] = turn
            # A score that cannot rise any further may fall only when several cells are mended.
            more = counts & ((lower > self._high) | (last_fall[rows] < 0))
            if not more.any():
                break
            rows, mended, scores = rows[more], mended[more], lower[more]
        return [found.only(last_fall[found.rows] >= turn) for turn, found in enumerate(rounds)]

    def _compare(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's two crowds, similar rows and all rows, and its oddness in each."""
        standard = self._ordinary.standardised(X)
        crowds = np.full((len(X), len(self.peers), 2), EVERYONE)
        oddness = np.empty(crowds.shape)
        for column, peers in enumerate(self.peers):
            crowds[:, column, 0] = peers.crowd_of(standard)
            cells = X[:, peers.positions]
            for side in range(2):
                oddness[:, column, side] = peers.values.oddness(cells, crowds[:, column, side])
        return crowds, oddness

    def _mend_one(
        self, X: np.ndarray, scores: np.ndarray, crowds: np.ndarray, oddness: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's most telling trial (2 × column + side), the row after it, and its score."""
        everyone = np.arange(len(X))
        crowds, odd = crowds.reshape(len(X), -1), oddness.reshape(len(X), -1)
        # Mending an everyday value makes a near copy of a training row, which flatters its score.
        weight = (odd**2 + 0.01) / (odd**2 + _ODD**2) * (odd >= 0)
        weight[:, 1::2] *= _LEAN_TO_SIMILAR
        if hasattr(self._detector, "explain_columns"):
            terms = np.asarray(self._detector.explain_columns(X))
            terms = np.column_stack([terms[:, peers.positions].sum(axis=1) for peers in self.peers])
            column = np.where(oddness[:, :, 0] < 0, -np.inf, terms).argmax(axis=1)
            choice = 2 * column + weight.reshape(oddness.shape)[everyone, column].argmax(axis=1)
            mended = self._mended(X, choice, crowds[everyone, choice])
            return choice, mended, self._detector.outlier_score(mended)
        order = np.argsort(-weight, axis=1, kind="stable")
        choice, best, lower = order[:, 0].copy(), np.zeros(len(X)), scores.copy()
        open_rows = everyone
        for trials in _in_stages(order):
            rows = np.repeat(open_rows, trials.shape[1])
            trial = trials[open_rows].ravel()
            tried = self._detector.outlier_score(self._mended(X[rows], trial, crowds[rows, trial]))
            evidence = (self._progress(scores[rows], tried) * weight[rows, trial]).reshape(
                len(open_rows), -1
            )
            top = evidence.argmax(axis=1) + np.arange(len(open_rows)) * trials.shape[1]
            top = top[evidence.flat[top] > best[open_rows]]
            choice[rows[top]], best[rows[top]] = trial[top], evidence.flat[top]
            lower[rows[top]] = tried[top]
            open_rows = open_rows[best[open_rows] < _CONVINCING * weight.max(axis=1)[open_rows]]
            if not len(open_rows):
                break
        return choice, self._mended(X, choice, crowds[everyone, choice]), lower

    def _progress(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The share of the way from a row's score down to an ordinary one, from 0 to 1."""
        with np.errstate(all="ignore"):
            share = (before / 2 - after / 2) / (before / 2 - self._usual / 2)
        return np.where(before > self._usual, share, 0).clip(0, 1)

    def _mended(self, X: np.ndarray, trials: np.ndarray, crowds: np.ndarray) -> np.ndarray:
        mended, columns = X.copy(), trials // 2
        for column in np.unique(columns):
            rows, peers = np.flatnonzero(columns == column), self.peers[column]
            mended[np.ix_(rows, peers.positions)] = peers.values.typical[crowds[rows]]
        return mended


def _in_stages(order: np.ndarray) -> Iterator[np.ndarray]:
    return (trials for trials in np.split(order, _STAGES, axis=1)[:-1] if trials.size)
