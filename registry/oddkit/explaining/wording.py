"""The sentence that sets a cell beside what was expected of it.

A sentence either says what the model expected, and given what, or quotes the training rows. Counts
are those of all training rows, and "most rows" are the middle nine tenths.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from oddkit.explaining.blame import Cells
from oddkit.explaining.peers import Peers, holds
from oddkit.tables import Column, Expectations, TypedTable
from oddkit.tables.expecting.levels import Divider, LevelModel
from oddkit.tables.expecting.numbers import ConstantModel, NumberModel
from oddkit.tables.schema.typed import INFINITE

_MOST_GIVEN = 2
_MOST_TERMS = 4
_MOST_LEVELS = 4
_LEVELS_COVER = 0.85
_NARROWER = 0.75  # A prediction is quoted only if its range is this much of the column's, or less.
_RARE = 0.05
_EMPTY = "nearly all rows leave it empty"
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Reason(NamedTuple):
    """One sentence on a row's score. Values are as in a `TypedTable`, or NaN if there are none.

    Attributes:
        column: The column that it is about, if any.
        kind: `cell` (odd given the others), `relation` (it breaks an exact one), `extreme` (odd in
            its column), `level` (of a category), or `row`.
        low: With `high`, the range that the sentence quotes.
        expected: The likeliest value or level.
        surprise: Minus log10 of the chance that an honest cell is as odd.
        rests_on: The columns that the expectation rests on, the weightiest first.
        written: The cell as the file has it.
        is_vouched: Whether the rows that share what it rests on have such values too, so that
            the model is wrong and not the cell.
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
    written: str = ""
    is_vouched: bool = False

    @property
    def facts(self) -> tuple[object, ...]:
        """What it says of the cell, as values that are equal if it says the same."""
        figures = np.nan_to_num([self.low, self.high], nan=math.inf).tolist()
        return self.column, self.kind, self.written, *figures, self.rests_on


NO_CELL = Reason(None, "no one cell accounts for its score")


class _Said(NamedTuple):
    text: str
    kind: str
    low: float = math.nan
    high: float = math.nan
    expected: float = math.nan
    rests_on: Sequence[int] = ()
    is_vouched: bool = False


class Wording:
    """The sentences about one column."""

    def __init__(
        self, expectations: Expectations, table: TypedTable, place: int, peers: Peers
    ) -> None:
        self._peers = peers
        self._expectations, self._columns, self._place = expectations, table.columns, place
        self._column, self._model = table.columns[place], expectations.models[place]
        self._rests_on = expectations.rests_on(place)
        if levels := self._column.levels:
            self._labels, self._counts = levels.labels, levels.counts
            self._total = int(levels.counts.sum())
            codes = table.values[~table.gaps[:, place], place].astype(np.intp)
            is_training = np.array_equal(np.bincount(codes), levels.counts)
            self._rows = "rows" if is_training else "training rows"
        self._texts: dict[float, str] = {}  # Many rows quote the same few numbers.

    def reasons(self, cells: Cells, texts: Sequence[str]) -> list[Reason]:
        """The reason for naming this column's cell in each row, where the file has these texts."""
        table, place = cells.table, self._place
        written, name = table.values, _name(self._column)
        values, surprises = written[:, place].tolist(), cells.expected.surprise[:, place].tolist()
        return [
            Reason(
                self._column.name,
                f"{name} {self._value(value, said, text)}; {said.text}",
                *(said.kind, value, said.low, said.high, said.expected, surprise),
                tuple(self._columns[other].name for other in said.rests_on),
                text,
                said.is_vouched,
            )
            for said, value, surprise, text in zip(
                self._said(cells), values, surprises, texts, strict=True
            )
        ]

    def _said(self, cells: Cells) -> list[_Said]:
        place, model, written = self._place, self._model, cells.table.values
        in_context = cells.in_context[:, place]
        if isinstance(model, LevelModel):
            groups = np.where(in_context, model.group_of(self._expectations.rows(cells.table)), -1)
            codes = written[:, place].astype(int).tolist()
            return [
                self._in_group(model, code, group) or self._in_column(code)
                for code, group in zip(codes, groups.tolist(), strict=True)
            ]
        usual = self._expectations.usual(cells.table, place).tolist()
        if isinstance(model, ConstantModel):
            return [self._constant(model, own[1]) for own in usual]
        ranges = np.column_stack([part[:, place] for part in cells.expected[2:]])
        ranges[~in_context] = np.nan
        return [
            self._predicted(model, row, own, *ends) or self._alone(model, float(row[place]), own)
            for row, ends, own in zip(written, ranges.tolist(), usual, strict=True)
        ]

    def _value(self, value: float, said: _Said, text: str) -> str:
        """The cell, with its count if it is named for being a rare level."""
        shown, levels = _shown(self._column, value), self._column.levels
        if levels is None or said.rests_on:
            return shown
        if value >= len(levels.counts):
            return f"{text} (in no training row)"
        count = self._counts[int(value)]
        return shown + f" ({count:,} of {self._total:,} {self._rows})" * int(
            count < _RARE * self._total
        )

    def _constant(self, model: ConstantModel, usual: float) -> _Said:
        if not len(model.value):
            return _Said(_EMPTY, "extreme")
        text = f"nearly all rows have {_shown(self._column, usual)}"
        return _Said(text, "extreme", usual, usual, usual)

    def _predicted(
        self,
        model: NumberModel,
        row: np.ndarray,
        usual: list[float],
        low: float,
        middle: float,
        high: float,
    ) -> _Said | None:
        """What the rest of the row predicts, if that says more than the column as a whole."""
        value, (least, _, most) = float(row[self._place]), usual[:3]
        given = [at for at in self._rests_on if self._columns[at].in_units(row[at]) is not None]
        is_vague = high - low >= _NARROWER * (most - least) and least <= middle <= most
        if not given or math.isnan(middle) or (is_vague and not least <= value <= most):
            return None
        is_exact = model.regression.exact and low == high
        unit, about = self._unit(model, high - low or abs(low) * 1e-5), ""
        low, high = _rounded(low, unit), _rounded(high, unit)
        if low <= value <= high:  # As with a flag that is 0 where it should be 1.
            low = high = _rounded(middle, unit)
            about = "about "
        if low == value:
            return None
        # More columns are named until the range is true of the rows that have the row's values.
        for count in [len(given)] if is_exact else range(_MOST_GIVEN, _MOST_TERMS + 1):
            named = given[:count]
            if holds(low, high, peers := self._peers.values(row, named, self._place)):
                text = f"expected {about}{self._span(low, high)} given {self._terms(row, named)}"
                return _Said(text, "relation" if is_exact else "cell", low, high, middle, named)
        low, middle, high = np.quantile(peers, [0.05, 0.5, 0.95], method="nearest").tolist()
        if low <= value <= high:
            return self._alone(model, value, usual)._replace(is_vouched=least <= value <= most)
        text = f"most rows with {self._terms(row, named)} have {self._span(low, high)}"
        return _Said(text, "cell", low, high, middle, named)

    def _terms(self, row: np.ndarray, given: list[int]) -> str:
        terms = [_with_value(self._columns[other], row[other]) for other in given[:_MOST_TERMS]]
        return _joined(terms + ["others"] * (len(given) > _MOST_TERMS), "and")

    def _alone(self, model: NumberModel, value: float, usual: list[float]) -> _Said:
        """What the column as a whole has."""
        least, median, most, *valley = usual
        ends = [least, most]
        if valley[0] < value < valley[1]:
            ends[1:1] = valley
        elif least <= value <= most:
            if model.presence:
                return _Said(_EMPTY, "extreme")
            return _Said(f"a typical row has {self._shown(median)}", "extreme", expected=median)
        spans = []
        for low, high in zip(ends[::2], ends[1::2], strict=True):
            unit = self._unit(model, high - low or abs(low) * 1e-5)
            wider = _rounded(low, unit, math.floor), _rounded(high, unit, math.ceil)
            spans.append((low, high) if wider[0] <= value <= wider[1] else wider)
        text = f"most rows have {' or '.join(self._span(*span) for span in spans)}"
        low, high = min(spans, key=lambda span: abs(sum(span) / 2 - value))
        return _Said(text, "extreme", low, high, median)

    def _unit(self, model: NumberModel, width: float) -> float:
        """What to round a range of this width to."""
        if self._column.kind != "number":
            return 1.0 if model.decimals == 0 else 1 / 1440 if width > 0.01 else 1 / 86_400
        digits = 1 - math.floor(math.log10(width / 2)) if 1e-300 < width < math.inf else math.inf
        return 10.0 ** -min(digits, model.decimals)

    def _shown(self, value: float) -> str:
        if value not in self._texts:
            self._texts[value] = _shown(self._column, value)
        return self._texts[value]

    def _span(self, low: float, high: float) -> str:
        return " to ".join(dict.fromkeys(map(self._shown, (low, high))))

    def _in_group(self, model: LevelModel, code: int, group: int) -> _Said | None:
        """The levels that the rows of its group have."""
        if group < 0 or code >= len(self._counts):
            return None
        levels, counts = model.levels_in(group)
        others, size = levels != code, int(model.sizes[group])
        if not others.any():
            return None
        count, labels = self._commonest(levels[others], counts[others], size)
        share = "all" if count == size else f"{count:,} of the"
        text = f"{share} {size:,} {self._rows} with {self._condition(model, group)} have {labels}"
        return _Said(text, "level", expected=float(levels[others][0]), rests_on=self._rests_on)

    def _in_column(self, code: int) -> _Said:
        """The levels that the column has."""
        commoner = self._counts[: max(code, 1)]
        covered, labels = self._commonest(np.arange(len(commoner)), commoner, self._total)
        if covered > self._total / 2:
            return _Said(f"most rows have {labels}", "level", expected=0.0)
        text = f"the most common, {self._labels[0]}, has {self._counts[0]:,}"
        return _Said(text, "level", expected=0.0)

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


def _rounded(value: float, unit: float, how: Callable[[float], int] = round) -> float:
    """A multiple of `unit`, as clean a decimal as there is; the value if it is finer than that."""
    if not abs(value) < 1e15 * unit or 0 < abs(value) < 1e-12:
        return value
    steps = how(round(value / unit, 6))
    return steps / round(1 / unit) if unit < 1 else steps * unit


def _name(column: Column) -> str:
    return f"column {column.name}" if column.name.isdigit() else column.name


def _shown(column: Column, value: float) -> str:
    if abs(value) >= INFINITE:
        return "-" * int(value < 0) + "infinity"
    if column.levels is None:
        return column.show_typed(value)
    return column.levels.labels[int(value)] if value < len(column.levels.labels) else "(new)"


def _with_value(column: Column, value: float) -> str:
    return f"{_name(column)} {_shown(column, value)}"


def _joined(words: Sequence[str], last: str) -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
