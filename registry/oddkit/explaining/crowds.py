"""What one column holds among a group of ordinary rows, and how odd a value is beside that."""

import math

import numpy as np

from oddkit.tables import Column

# Where a value lies in its crowd. A positive place is the number of a wide gap between marks.
OUTSIDE, AMONG = 0, -1

_MARKS = np.linspace(0.05, 0.95, 10)  # A crowd is summed up by its rows at these quantiles.
_WIDE_GAP = 2.5
_MOST_LEVELS_NAMED = 4
_LEVELS_COVER = 0.85


class Amounts:
    """A column of numbers, dates or times, in each of several crowds. Crowd 0 is all rows.

    Attributes:
        typical: For each crowd, the prepared value of its middle row.
    """

    def __init__(self, column: Column, values: np.ndarray, crowds: list[np.ndarray]) -> None:
        self._column = column
        ordered = [np.sort(values[rows, 0]) for rows in crowds]
        self.typical = np.array([[crowd[len(crowd) // 2]] for crowd in ordered])
        self._marks = np.array([c[np.rint(_MARKS * (len(c) - 1)).astype(int)] for c in ordered])
        gaps = np.diff(self._marks)
        # Where most marks coincide, as with counts, the median gap is zero.
        spacing = np.maximum(np.median(gaps, axis=1), gaps.mean(axis=1) / 4)
        self._spacing = spacing.clip(min=spacing[0] / 50 or np.ptp(values) / 100 or 0.01)

    def oddness(self, values: np.ndarray, crowd: np.ndarray) -> np.ndarray:
        """How far each value is from its crowd's nearest mark, in usual gaps between marks."""
        with np.errstate(over="ignore"):
            nearest = np.abs(self._marks[crowd] - values).min(axis=1)
            return (nearest / self._spacing[crowd]).clip(max=1e100)

    def place(self, values: np.ndarray, crowd: np.ndarray) -> np.ndarray:
        """Where each value lies in its crowd."""
        marks = self._marks[crowd]
        inside = (marks[:, 0] <= values[:, 0]) & (values[:, 0] <= marks[:, -1])
        below = (marks < values).sum(axis=1)
        # One stray mark does not make a second group.
        splits = (below > 1) & (below < len(_MARKS) - 1) & (self.oddness(values, crowd) > _WIDE_GAP)
        return np.where(inside, np.where(splits, below, AMONG), OUTSIDE)

    def usual(self, crowd: int, place: int) -> str:
        """What the crowd has: "120 to 340", "1 to 3 or 9 to 12", or its middle value."""
        marks = self._marks[crowd]
        spans = [self.typical[crowd]] if place == AMONG else np.split(marks, [place])
        ends = [self._column.decode(span[[0, -1], None]) for span in spans if len(span)]
        if self._column.kind == "number":
            start, step = self._column.decode(marks[:1, None] + [[0], [self._spacing[crowd]]])
            digits = 1 - math.floor(math.log10(step - start)) if step > start else 15
            ends = [[round(float(end), digits) + 0.0 for end in pair] for pair in ends]
        return " or ".join(" to ".join(dict.fromkeys(map(self._column.show, e))) for e in ends)


class Levels:
    """A column of categories, in each of several crowds. Crowd 0 is all rows.

    Attributes:
        typical: For each crowd, the prepared value of its commonest category.
    """

    def __init__(self, column: Column, values: np.ndarray, crowds: list[np.ndarray]) -> None:
        self._keys, first, level = np.unique(_key(values), return_index=True, return_inverse=True)
        self._labels = column.decode(values[first])
        # The last place is for categories that no ordinary row has.
        counts = np.array([np.bincount(level[rows], minlength=len(first) + 1) for rows in crowds])
        sizes = counts.sum(axis=1, keepdims=True)
        self._shares = counts / sizes
        self.typical = values[first[counts.argmax(axis=1)]]
        overall = (counts[0] + 0.1) / len(values)
        surprise = -np.log((counts + overall) / (sizes + 1))
        self._oddness = (surprise - (self._shares * surprise).sum(axis=1, keepdims=True)).clip(0)

    def oddness(self, values: np.ndarray, crowd: np.ndarray) -> np.ndarray:
        """How much more surprising each category is than its crowd's are on average, in nats."""
        return self._oddness[crowd, self._level(values)]

    def place(self, values: np.ndarray, crowd: np.ndarray) -> np.ndarray:
        """Whether each category is scarce in its crowd, or just not the commonest."""
        scarce = self._shares[crowd, self._level(values)] < _MARKS[0]
        return np.where(scarce & (self.oddness(values, crowd) > 1), OUTSIDE, AMONG)

    def usual(self, crowd: int, place: int) -> str:
        """What the crowd has: "North or East", or its commonest category."""
        shares = self._shares[crowd]
        order = np.argsort(-shares, kind="stable")
        needed = np.searchsorted(shares[order].cumsum(), _LEVELS_COVER) + 1
        named = order[: min(needed, _MOST_LEVELS_NAMED)]
        words = [str(label) for label in self._labels[named]]
        if place == AMONG:
            return words[0]
        words += ["others"] * int(len(named) < needed)
        return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))

    def _level(self, values: np.ndarray) -> np.ndarray:
        keys = _key(values)
        level = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[level] == keys, level, -1)


def _key(values: np.ndarray) -> np.ndarray:
    """One number for each distinct row of a category's few outputs."""
    return sum((output * np.pi**place for place, output in enumerate(values.T)), np.zeros(1))
