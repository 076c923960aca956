"""A year, month, week or time step that has a column of its own."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from oddkit.tables.preparing.sampling import sample_rows
from oddkit.tables.preparing.time import calendar

if TYPE_CHECKING:
    from oddkit.tables.preparing.column import Column

STEP = "step"
STEP_NAME = re.compile(r"(t|time|timestamp|ts|step|timestep|tick|day|week|month|period)( index)?")
_FARTHEST_STEP = 1000  # Times the training range.
_MOST_LEVELS = 1000
_MOST_SEEN = 5000


def label_numbers(cells: pd.Series) -> np.ndarray:
    """Cells such as `March` or `2025-Q1` as numbers; NaN for any other."""
    which, labels = pd.factorize(cells)
    return np.array([*(calendar.read_label(label)[0] for label in labels), np.nan])[which]


@dataclass(frozen=True)
class Part:
    """A calendar column, and what stands in for the values that time brings to it.

    Attributes:
        position: In the typed table.
        name: Which part of a date it is, or `STEP` for a count of time from any origin.
        is_category: Whether the typed table holds level codes for it.
        seen: Its training values as numbers, ascending; of `STEP`, the least and the greatest.
        early: The number and the typed value that stand in for an earlier one.
        late: The same for a later one. Neither is at the very edge, where rows look remote.
        date: The position of the date that settles it, if there is one.
        per_day: What a day adds to that column.
        ways: Those of `calendar.OF_DATE` in which it repeats that date. January may suit two.
        days: The days from which it has another value.
        typed: Its typed value from each of them.
    """

    position: int
    name: str
    is_category: bool
    seen: list[float]
    early: list[float]
    late: list[float]
    date: int | None = None
    per_day: float = 1
    ways: list[str] = field(default_factory=list)
    days: list[float] = field(default_factory=list)
    typed: list[float] = field(default_factory=list)

    @classmethod
    def fit(
        cls,
        position: int,
        column: Column,
        values: np.ndarray,
        days: Mapping[int, np.ndarray],
        units: Mapping[int, float],
    ) -> Self | None:
        """Learn a column if it is one, given each date column in days and what a day adds to it."""
        own, some = values[:, position], sample_rows(len(values), 500)
        numbers, shown = own, None
        if column.levels is not None:
            labels = column.levels.labels
            if len(labels) > _MOST_LEVELS or np.isnan(calendar.read_label(labels[0])[0]):
                return None
            read, words = zip(*map(calendar.read_label, labels), strict=True)
            numbers = np.array([*read, np.nan])[np.nan_to_num(own, nan=-1).astype(int)]
            shown = words[0]
        elif column.kind != "number":
            return None
        some = some[~np.isnan(numbers[some])]
        if not len(some):
            return None
        name = _name(column, numbers, some, shown)
        date, ways = _repeated_date(numbers, days, some)
        if not (name or ways):
            return None
        known = np.flatnonzero(~np.isnan(numbers))
        ordered = known[np.argsort(numbers[known])]
        early, late = ordered[len(known) // 10], ordered[-1 - len(known) // 10]
        seen = numbers[ordered[[0, -1]]] if name == STEP else np.unique(numbers[known])
        if len(seen) > _MOST_SEEN:
            return None
        part = cls(
            position,
            name or STEP,
            column.levels is not None,
            seen.tolist(),
            *([float(numbers[row]), float(own[row])] for row in (early, late)),
        )
        for candidate in days if date is None else [date]:
            by_day = pd.Series(own).groupby(np.floor(days[candidate]))
            daily = by_day.quantile(0.5, interpolation="lower").dropna()
            changes = daily[daily.diff() != 0]
            agree = np.mean(daily.reindex(np.floor(days[candidate][some])).to_numpy() == own[some])
            if ways or (agree > 0.95 and len(changes) < len(known) / 3):
                steps = {"days": changes.index.tolist(), "typed": changes.tolist()}
                return replace(part, date=candidate, per_day=units[candidate], ways=ways, **steps)
        return part

    def move(
        self, values: np.ndarray, numbers: np.ndarray, actual: Mapping[int, np.ndarray]
    ) -> None:
        """Put in the stand-ins, after the dates have been moved from their `actual` values."""
        own, least, greatest = values[:, self.position], self.seen[0], self.seen[-1]
        if self.name == STEP:
            possible = np.abs(numbers - least) < _FARTHEST_STEP * (greatest - least + 1)
            possible &= (numbers >= 0) | (least < 0)
            unseen = possible & ((numbers < least) | (numbers > greatest))
        else:
            possible = calendar.possible(self.name, numbers, least, greatest)
            unseen = possible & ~np.isin(numbers, self.seen)
        if self.date is not None:
            was, now = actual[self.date] / self.per_day, values[:, self.date] / self.per_day
            repeats = [numbers == calendar.of_days(way, was) for way in self.ways]
            suits = np.any(repeats, axis=0) if repeats else possible
            moved = suits & (np.abs(was - now) > 0)
            steps = np.searchsorted(self.days, now[moved], "right") - 1
            own[moved] = np.take(self.typed, steps.clip(0))
            unseen &= np.isnan(was)
        is_early = numbers[unseen] < (self.early[0] + self.late[0]) / 2
        own[unseen] = np.where(is_early, self.early[1], self.late[1])


def _name(column: Column, numbers: np.ndarray, some: np.ndarray, shown: str | None) -> str | None:
    ordered = np.sort(numbers[some])
    usual = ordered[
        len(ordered) // 100 : len(ordered) - len(ordered) // 100
    ]  # One 13 is no matter.
    name = calendar.find_part(column.name, np.unique(usual), shown)
    if not name and STEP_NAME.fullmatch(calendar.words(column.name)):
        # By its name it may be a duration. A clock rises with the rows, or with those of each unit.
        first = numbers[:5000]
        if np.mean(first[1:] < first[:-1]) < 0.1 and ordered[0] < ordered[-1]:
            return STEP
    return name


def _repeated_date(
    numbers: np.ndarray, days: Mapping[int, np.ndarray], some: np.ndarray
) -> tuple[int | None, list[str]]:
    """The date that a column repeats a part of, whatever it is called, and in which ways."""
    own = numbers[some]
    if (own % 1).any() or own.min() == own.max():
        return None, []
    for date, dates in days.items():
        known = ~np.isnan(dates[some])
        # The few rows that break the column's commonest value must agree too.
        rare = known & (own != np.median(own))
        ways = []
        for way in calendar.ways_for(np.median(own)) if rare.any() else ():
            agree = calendar.of_days(way, dates[some]) == own
            ways += [way] if agree[known].mean() > 0.95 and agree[rare].mean() > 0.8 else []
        if ways:
            return date, ways
    return None, []
