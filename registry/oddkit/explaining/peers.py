"""Finding the rows that resemble a given row in all columns but one."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from oddkit.explaining.crowds import Amounts, Levels
from oddkit.tables import Column

EVERYONE = 0  # The number of the crowd that holds all ordinary rows.

_ORDINARY_SHARE = 0.97
_MOST_ROWS = 4096
_FEWEST_ROWS = 512
_MOST_CELLS = 200_000
_MOST_PREDICTORS = 24
_ROWS_PER_PREDICTOR = 10
_SMALLEST_CROWD = 20
_MOST_CROWDS = 128
_CHANCE = 18  # A χ² that the best of a few hundred splits of pure noise seldom reaches.
_RIDGE = 1e-3


def ordinary_sample(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Some rows of all scores but the highest."""
    ordinary = np.argsort(scores)[: max(1, int(len(rows) * _ORDINARY_SHARE))]
    wanted = np.clip(_MOST_CELLS // rows.shape[1], _FEWEST_ROWS, _MOST_ROWS)
    # Evenly through the scores, so that the sample owes nothing to the order of the file.
    spread = np.linspace(0, len(ordinary) - 1, min(wanted, len(ordinary))).astype(int)
    return rows[ordinary[spread]]


class OrdinaryRows:
    """Training rows of all scores but the highest: what a strange row is compared with."""

    def __init__(self, rows: np.ndarray, scores: np.ndarray) -> None:
        self.rows = ordinary_sample(rows, scores)
        self._low, self._high = np.quantile(self.rows, [0.005, 0.995], axis=0, method="nearest")
        self._width = np.where(self._high > self._low, self._high - self._low, 1)
        tamed = self._tamed(self.rows)
        self._mean, self._deviation = tamed.mean(axis=0), tamed.std(axis=0).clip(min=1e-9)
        self.standard = self.standardised(self.rows)

    def standardised(self, rows: np.ndarray) -> np.ndarray:
        """Rows on one scale, with wild values pulled in so that they mislead no comparison."""
        return (self._tamed(rows) - self._mean) / self._deviation

    def extremity(self, rows: np.ndarray) -> np.ndarray:
        """How far each value is from the middle of its column, in standard deviations."""
        with np.errstate(over="ignore"):
            scaled = (rows - self._low) / self._width
            return np.abs(scaled - self._mean) / self._deviation.clip(min=0.05)

    def _tamed(self, rows: np.ndarray) -> np.ndarray:
        return (rows.clip(self._low, self._high) - self._low) / self._width


class Peers:
    """For one column, the ordinary rows in crowds that are alike in the other columns.

    The crowds are the leaves of a tree that predicts the column from the others, so only what
    bears on the column counts as likeness, and a row's crowd is found without a search.

    Attributes:
        values: What the column holds in each crowd.
    """

    def __init__(self, column: Column, rows: np.ndarray, standard: np.ndarray) -> None:
        """`rows` are ordinary ones that have a value in the column; `standard` is on one scale."""
        self.column, self.positions = column, list(column.positions)
        target = standard[:, self.positions] - standard[:, self.positions].mean(axis=0)
        correlation = np.abs(target.T @ standard).max(axis=0) / len(standard)
        correlation[self.positions] = -1
        others = len(correlation) - len(self.positions)
        most = min(_MOST_PREDICTORS, len(standard) // _ROWS_PER_PREDICTOR)
        self._predictors = np.argsort(-correlation, kind="stable")[: min(others, most)]
        if others > most:  # Picking the best of many would find some related by chance alone.
            chance = (1 + np.sqrt(2 * np.log(others))) / np.sqrt(len(standard))
            self._predictors = self._predictors[correlation[self._predictors] > chance]
        given = standard[:, self._predictors] - standard[:, self._predictors].mean(axis=0)
        ridge = _RIDGE * len(given) * np.eye(given.shape[1])
        self._weights = np.linalg.solve(given.T @ given + ridge, given.T @ target)
        self._tree = DecisionTreeRegressor(
            min_samples_leaf=max(_SMALLEST_CROWD, len(given) // _MOST_CROWDS), random_state=0
        ).fit(self._features(standard), target)
        self._crowd_of_node = 1 + np.unique(_pruned(self._tree.tree_), return_inverse=True)[1]
        own = self.crowd_of(standard)
        crowds = [np.arange(len(own)), *(np.flatnonzero(own == crowd) for crowd in np.unique(own))]
        kind = Levels if column.kind == "category" else Amounts
        self.values = kind(column, rows[:, self.positions], crowds)

    def crowd_of(self, standard: np.ndarray) -> np.ndarray:
        """The number of the crowd that each standardised row belongs with."""
        return self._crowd_of_node[self._tree.apply(self._features(standard), check_input=False)]

    def _features(self, standard: np.ndarray) -> np.ndarray:
        # With a linear prediction to split on, the tree follows sums such as parts plus labour.
        given = standard[:, self._predictors]
        return np.ascontiguousarray(np.hstack([given, given @ self._weights]), dtype=np.float32)


def _pruned(tree: Any) -> np.ndarray:
    """Each leaf's group, once the splits that chance could explain are undone.

    They would invent rules such as "similar rows are never from the North".
    """
    left, right = tree.children_left, tree.children_right
    error = tree.impurity * tree.n_node_samples
    splits = np.flatnonzero(left >= 0)  # A parent comes before its children.
    real = np.zeros(len(left), dtype=bool)
    for node in splits[::-1]:
        gain = error[node] - error[left[node]] - error[right[node]]
        real[node] = gain > _CHANCE * tree.impurity[node] or real[left[node]] or real[right[node]]
    group = np.arange(len(left))
    for node in splits[~real[splits]]:
        group[[left[node], right[node]]] = group[node]
    return np.where(left < 0, group, group[-1])
