"""What is expected in a column of numbers, dates or times, and how surprising a value is."""

from dataclasses import dataclass

import numpy as np

from oddkit.tables.expecting.expected import CERTAIN, Expected
from oddkit.tables.expecting.predictors import Rows
from oddkit.tables.expecting.regression import Regression, fit_regression
from oddkit.tables.expecting.sample import Sample
from oddkit.tables.expecting.scales import Scale, resolution, usual_ends
from oddkit.tables.expecting.tails import Tails

_LEAST_MISS_WIDTH = 0.15  # In usual misses.
_LEAST_VALUE_WIDTH = 0.02  # In spreads.
_SECOND_CHANCE = 0.3  # A cell is judged twice, in its row and in its column.
_WRONG_SIGN = 3.0
_SCARCE = 0.01
_MOST_WRONG = 10  # More far values than this are part of the column, however odd.


@dataclass(frozen=True)
class Spread:
    """A column on its own, without regard to the others.

    Attributes:
        features: The column on the scales on which its low and its high values are judged.
        usual: Its 5th percentile, its median and its 95th percentile.
        never_negative: Whether it keeps so close to zero that only a rule can explain why it
            hardly ever goes below.
    """

    features: list[int]
    tails: Tails
    usual: np.ndarray
    never_negative: bool

    def surprise(self, rows: Rows, values: np.ndarray) -> np.ndarray:
        """How surprising each value is in the column as a whole."""
        surprise = self.tails.surprise(rows.feature(self.features[-1])) - _SECOND_CHANCE
        return surprise + _WRONG_SIGN * (values < 0) if self.never_negative else surprise


@dataclass(frozen=True)
class NumberModel:
    """One column given the others.

    Attributes:
        step: The distance between neighbouring values. A miss of less means nothing.
        ends: The least and the greatest value, leaving out a few.
        tails: Those of the misses, each divided by its usual size.
        presence: The surprise of holding any value, in a column that is nearly always empty.
    """

    column: int
    step: float
    ends: np.ndarray
    spread: Spread
    regression: Regression
    tails: Tails
    presence: float

    def surprise(self, rows: Rows) -> np.ndarray:
        """Each cell's surprise; NaN for a gap."""
        return self._judge(rows)[0]

    def expect(self, rows: Rows) -> Expected:
        """Each cell's surprise, and what was expected in it."""
        surprise, alone, middle, size = self._judge(rows)
        low, high = self.tails.usual.clip([-np.inf, 1], [-1, np.inf])
        found = _scale(rows, self.regression.feature).undo(middle + size * [[low], [0], [high]])
        if self.regression.exact:
            found = np.where(
                size < 0.05 + self.step * _scale(rows, self.regression.feature).slope(found[1]),
                found[1],
                found,
            )
        else:
            found = found.clip(*self.ends)
        return Expected(surprise, alone, *found)

    def _judge(self, rows: Rows) -> tuple[np.ndarray, ...]:
        values = rows.column(self.column)
        misses, middle, size = _misses(self.regression, rows, values, self.step)
        alone = np.maximum(self.spread.surprise(rows, values), self.presence)
        return np.maximum(self.tails.surprise(misses), alone), alone, middle, size


@dataclass(frozen=True)
class ConstantModel:
    """A column that has one value, or none, in all but perhaps one of the sampled rows.

    Attributes:
        value: That value; empty if the column was.
        otherwise: The surprise of any other.
    """

    column: int
    value: np.ndarray
    otherwise: float

    def surprise(self, rows: Rows) -> np.ndarray:
        """Each cell's surprise; NaN for a gap."""
        values = rows.column(self.column)
        return np.where(np.isin(values, self.value), 0, self.otherwise) + 0 * values

    def expect(self, rows: Rows) -> Expected:
        """Each cell's surprise, and what was expected in it."""
        surprise, value = self.surprise(rows), np.full(len(rows), [*self.value, np.nan][0])
        return Expected(surprise, surprise, value, value, value)


def fit_numbers(sample: Sample, column: int) -> NumberModel | ConstantModel:
    """Learn one column's model."""
    rows = sample.rows.where(~np.isnan(sample.rows.column(column)))
    ordered = np.sort(rows.column(column))
    if len(ordered) < 2:
        return ConstantModel(column, ordered[:0], CERTAIN if len(sample.rows) >= 100 else 0.0)
    median = ordered[len(ordered) // 2]
    if np.count_nonzero(ordered != median) <= (len(ordered) >= 100):
        return ConstantModel(column, np.array([median]), min(CERTAIN, len(ordered) / 5))
    step = resolution(ordered)
    regression = fit_regression(sample, column, step)
    misses = np.sort(_misses(regression, rows, rows.column(column), step)[0])
    tails = Tails.fit(misses, [_LEAST_MISS_WIDTH] * 2, _MOST_WRONG)
    share = len(rows) / len(sample.rows)
    presence = float(-np.log10(share)) if share < _SCARCE else 0.0
    spread = _fit_spread(rows, sample.scaled(column), ordered, step)
    return NumberModel(column, step, usual_ends(ordered), spread, regression, tails, presence)


def _fit_spread(rows: Rows, features: list[int], ordered: np.ndarray, step: float) -> Spread:
    scale, ends = _scale(rows, features[-1]), usual_ends(ordered)
    widths = _LEAST_VALUE_WIDTH + step * scale.slope(ends) * np.full(2, 0.5)
    tails = Tails.fit(scale.apply(ordered), widths.tolist(), _MOST_WRONG)
    edge = len(ordered) // 20
    usual = ordered[[edge, len(ordered) // 2, -1 - edge]]
    # In a bell curve that just reaches zero, the values thin out long before they get there.
    crowded = ordered[len(ordered) // 5] > 2 * ordered[edge] or ordered[edge] == 0
    negative = ordered.searchsorted(0.0)
    never_negative = crowded and negative <= min(3 + len(ordered) // 1000, len(ordered) // 150)
    return Spread(features, tails, usual, bool(never_negative))


def _misses(
    regression: Regression, rows: Rows, values: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's miss in usual misses; and the prediction and the usual miss, on their scale."""
    scale = _scale(rows, regression.feature)
    middle, size = regression.predict(rows)
    larger = np.fmax(np.abs(values), np.abs(scale.undo(middle))) if scale.knee else values
    size = np.sqrt(size**2 + (step * scale.slope(larger) / 2) ** 2)
    return (rows.feature(regression.feature) - middle) / size, middle, size


def _scale(rows: Rows, feature: int) -> Scale:
    scale = rows.features[feature].scale
    assert scale is not None
    return scale
