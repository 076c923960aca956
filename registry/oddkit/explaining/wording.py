"""The sentence that sets a cell beside what was expected of it.

A sentence either says what the model expected, and given what, or quotes the training rows. Counts
are those of all training rows, and "most rows" are the middle nine tenths.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddkit.explaining.blame import Cells
from oddkit.tables import Column, Expectations, TypedTable
from oddkit.tables.expecting.levels import Divider, LevelModel
from oddkit.tables.expecting.numbers import ConstantModel, NumberModel
from oddkit.tables.expecting.spelling import misspellings

_MOST_GIVEN = 2
_MOST_TERMS = 4
_MOST_LEVELS = 4
_LEVELS_COVER = 0.85
_NARROWER = 0.75  # A prediction is quoted only if its range is this much of the column's, or less.
_RARE = 0.05
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Reason(NamedTuple):
    """One sentence on a row's score. Values are as in a `TypedTable`, or NaN if there are none.

    Attributes:
        column: The column that it is about, if any.
        kind: `cell` (odd given the others), `relation` (it breaks an exact one), `extreme` (odd in
            its column), `level` (of a category), `misspelling`, or `row`.
        low: With `high`, the range that the sentence quotes.
        expected: The likeliest value or level.
        surprise: Minus log10 of the chance that an honest cell is as odd.
        rests_on: The columns that the expectation rests on, the weightiest first.
    """

    column: str | None
    text: str
    kind: str = "row"
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    expected: float = math.nan
    surprise: float = math.nan
    rests_on: tuple[str, ...] = ()


NO_CELL = Reason(None, "no one cell accounts for its score")


class _Said(NamedTuple):
    text: str
    kind: str
    low: float = math.nan
    high: float = math.nan
    expected: float = math.nan
    rests_on: Sequence[int] = ()


class Wording:
    """The sentences about one column."""

    def __init__(self, expectations: Expectations, table: TypedTable, place: int) -> None:
        self._expectations, self._columns, self._place = expectations, table.columns, place
        self._column, self._model = table.columns[place], expectations.models[place]
        self._rests_on = expectations.rests_on(place)
        if levels := self._column.levels:
            self._labels, self._counts, self._meant = (
                levels.labels,
                levels.counts,
                misspellings(levels),
            )
            codes = table.values[~table.gaps[:, place], place].astype(np.intp)
            self._rows = (
                "rows" if np.array_equal(np.bincount(codes), levels.counts) else "training rows"
            )

    def reasons(self, cells: Cells) -> list[Reason]:
        """The reason for naming this column's cell in each row."""
        table, place, model = cells.table, self._place, self._model
        offsets = np.zeros(table.shape) if table.offsets is None else table.offsets
        written = table.values + offsets
        if isinstance(model, LevelModel):
            groups = model.group_of(self._expectations.rows(table)) * 1
            groups[~cells.in_context[:, place] | np.isnan(offsets[:, self._rests_on]).any(1)] = -1
            codes = written[:, place].astype(int).tolist()
            said = [self._level(model, *each) for each in zip(codes, groups.tolist(), strict=True)]
        elif isinstance(model, ConstantModel):
            said = [
                self._constant(model, *each)
                for each in zip(written[:, place], offsets[:, place], strict=True)
            ]
        else:
            ranges = np.column_stack([part[:, place] for part in cells.expected[2:]])
            ranges[~cells.in_context[:, place]] = np.nan
            parts = written, ranges.tolist(), offsets[:, place].tolist()
            said = [self._number(model, *each) for each in zip(*parts, strict=True)]
        numbers = np.column_stack([written[:, place], cells.expected.surprise[:, place]]).tolist()
        return [
            Reason(
                self._column.name,
                f"{_name(self._column)} {each.text}",
                *(each.kind, value, each.low, each.high, each.expected, surprise),
                tuple(self._columns[other].name for other in each.rests_on),
            )
            for each, (value, surprise) in zip(said, numbers, strict=True)
        ]

    def _constant(self, model: ConstantModel, value: float, offset: float) -> _Said:
        shown = _shown(self._column, value)
        if not len(model.value):
            return _Said(f"{shown}; nearly all rows leave it empty", "extreme")
        usual = float(model.value[0] + offset)
        text = f"{shown}; nearly all rows have {_shown(self._column, usual)}"
        return _Said(text, "extreme", usual, usual, usual)

    def _number(
        self, model: NumberModel, row: np.ndarray, range_: list[float], offset: float
    ) -> _Said:
        value, (low, middle, high) = float(row[self._place]), (end + offset for end in range_)
        shown, (least, median, most) = (
            _shown(self._column, value),
            (model.spread.usual + offset).tolist(),
        )
        given = [other for other in self._rests_on if not math.isnan(row[other])]
        is_usual = least <= value <= most
        if given and (
            is_usual or high - low < _NARROWER * (most - least) or not least <= middle <= most
        ):
            is_exact = model.regression.exact and low == high
            low, high = self._rounded(model, low, high)
            if value < low or value > high:
                given = given if is_exact else given[:_MOST_GIVEN]
                terms = [
                    _with_value(self._columns[other], row[other]) for other in given[:_MOST_TERMS]
                ]
                terms += ["others"] * (len(given) > _MOST_TERMS)
                text = f"{shown}; expected {self._span(low, high)} given {_joined(terms, 'and')}"
                return _Said(text, "relation" if is_exact else "cell", low, high, middle, given)
        if model.presence and is_usual:
            return _Said(f"{shown}; nearly all rows leave it empty", "extreme")
        ends = [least, most]
        if (hollow := model.spread.hollow) and hollow.edges[0] < value - offset < hollow.edges[1]:
            ends[1:1] = (hollow.edges + offset).tolist()
        elif is_usual:
            typical = _shown(self._column, self._rounded(model, median, median)[0])
            return _Said(f"{shown}; a typical row has {typical}", "extreme", expected=median)
        spans = [self._rounded(model, *ends[at : at + 2], value) for at in range(0, len(ends), 2)]
        text = f"{shown}; most rows have {' or '.join(self._span(*span) for span in spans)}"
        return _Said(text, "extreme", *min(spans, key=lambda s: abs(sum(s) / 2 - value)), median)

    def _rounded(
        self, model: NumberModel, low: float, high: float, apart: float = math.nan
    ) -> tuple[float, float]:
        """A range to the digits that its width warrants. With `apart`, wider, but short of that."""
        width = high - low if high > low else abs(low) * 1e-5
        digits = 1 - math.floor(math.log10(width)) if 0 < width < math.inf else model.decimals
        digits = min(digits, model.decimals, 300)
        unit = 10.0**-digits
        if self._column.kind != "number":
            unit = 1.0 if model.decimals == 0 else 1 / 1440 if width > 0.01 else 1 / 86_400
        if not max(abs(low), abs(high)) < 1e15 * unit:
            return low, high
        if math.isnan(apart):
            ends = round(low / unit), round(high / unit)
        else:
            ends = math.floor(low / unit + 1e-6), math.ceil(high / unit - 1e-6)
        first, last = (
            end * unit if self._column.kind != "number" else round(end * unit, digits)
            for end in ends
        )
        return (low, high) if first <= apart <= last else (first + 0.0, last + 0.0)

    def _span(self, low: float, high: float) -> str:
        return " to ".join(dict.fromkeys(_shown(self._column, end) for end in (low, high)))

    def _level(self, model: LevelModel, code: int, group: int) -> _Said:
        shown, total = _shown(self._column, code), int(self._counts.sum())
        if group >= 0:
            levels, counts = model.levels_in(group)
            others, size = levels != code, int(model.sizes[group])
            if others.any():
                count, labels = self._commonest(levels[others], counts[others], size)
                rows = f"{size:,} {self._rows} with {self._condition(model, group)}"
                share = "all" if count == size else f"{count:,} of the"
                text = f"{shown}; {share} {rows} have {labels}"
                return _Said(
                    text, "level", expected=float(levels[others][0]), rests_on=self._rests_on
                )
        count = int(self._counts[code]) if code < len(self._counts) else 0
        if not count:
            shown = "has a value that no training row has"
        elif count < _RARE * total:
            shown += f" ({count:,} of {total:,} {self._rows})"
        if (meant := self._meant.get(code)) is not None:
            text = (
                f"{shown}; probably {self._labels[meant]}, which {self._counts[meant]:,} rows have"
            )
            return _Said(text, "misspelling", expected=float(meant))
        covered, labels = self._commonest(np.arange(len(self._counts)), self._counts, total)
        if covered > total / 2 and count < _RARE * total:
            return _Said(f"{shown}; most rows have {labels}", "level", expected=0.0)
        return _Said(f"{shown}; the most common is {self._labels[0]}", "level", expected=0.0)

    def _commonest(self, levels: np.ndarray, counts: np.ndarray, total: int) -> tuple[int, str]:
        """The rows that the first few levels cover, and their names."""
        covered = counts[:_MOST_LEVELS].cumsum()
        last = min(int(covered.searchsorted(_LEVELS_COVER * total)), len(covered) - 1)
        return int(covered[last]), _joined([self._labels[n] for n in levels[: last + 1]], "or")

    def _condition(self, model: LevelModel, group: int) -> str:
        parts = np.unravel_index(model.groups[group], [each.parts for each in model.dividers])
        return " and ".join(map(self._part, model.dividers, map(int, parts)))

    def _part(self, divider: Divider, part: int) -> str:
        """What the rows in one part have, such as "grade C" or "weeks under 37"."""
        feature = self._expectations.features[divider.feature]
        column = self._columns[feature.column]
        if part == divider.parts - 1:
            return f"no {_name(column)}"
        if feature.form == "code":
            return _with_value(column, part)
        if divider.edges is None:
            when = {"hour": f"in hour {part}", "weekday": f"on a {_WEEKDAYS[part % 7]}"}
            when |= {"day": f"on day {part + 1} of a month", "month": f"in month {part + 1}"}
            return f"{_name(column)} {when[feature.form]}"
        limits = [f"at least {_shown(column, edge)}" for edge in divider.edges[:part][-1:]]
        limits += [f"under {_shown(column, edge)}" for edge in divider.edges[part:][:1]]
        return f"{_name(column)} {' but '.join(limits) or 'present'}"


def _name(column: Column) -> str:
    return f"column {column.name}" if column.name.isdigit() else column.name


def _shown(column: Column, value: float) -> str:
    if column.levels is None:
        return column.show_typed(value)
    return column.levels.labels[int(value)] if value < len(column.levels.labels) else "(new)"


def _with_value(column: Column, value: float) -> str:
    return f"{_name(column)} {_shown(column, value)}"


def _joined(words: Sequence[str], last: str) -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
