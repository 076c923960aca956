"""The findings of rows that score high, alone or together."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from oddkit.explaining import UNSEEN, Reason
from oddkit.findings.finding import Finding
from oddkit.findings.members import Stray, middle_range
from oddkit.findings.rows import actual
from oddkit.tables import Column, TypedTable

BETWEEN_REASONS = " | "
_FEWEST_TO_DESCRIBE = 5


class Cell(NamedTuple):
    """What a group's rows have in common: a column's name, its value, and that as text."""

    column: str
    value: Any
    shown: str
    is_level: bool

    def __str__(self) -> str:
        return f"{self.column} {self.shown}"


def with_names(reasons: list[Reason], written: Callable[[str], str]) -> list[Reason]:
    """Name the levels that the model does not know, by how their column's cell was `written`."""
    return [
        reason._replace(
            text=reason.text.replace(UNSEEN, f"{written(reason.column)} (in no training row)", 1)
        )
        if reason.column and UNSEEN in reason.text
        else reason
        for reason in reasons
    ]


def lone(row: int, reasons: list[Reason], columns: dict[str, Column], stands_out: bool) -> Finding:
    """A row that is odd on its own."""
    first = reasons[0]
    ends = (first.value, first.low, first.high)
    value, low, high = (first.column and columns[first.column].in_units(end) for end in ends)
    return Finding(
        row=row,
        rows=np.array([row]),
        kind="cell" if first.column else "row",
        column=first.column,
        value=value,
        expected_low=low,
        expected_high=high,
        reason=BETWEEN_REASONS.join(reason.text for reason in reasons),
        stands_out=stands_out,
        blamed=reasons,
    )


def group(oddest: Finding, rows: np.ndarray, shared: Cell | None, breach: str = "") -> Finding:
    """Rows that share a cell's value, or break one relation, told by the oddest of them."""
    first, count = oddest.blamed[0], f"{len(rows):,} rows"
    told = replace(oddest, kind="group", rows=rows, blamed=[first])
    cause = f"whose {first.column} is off {breach}" if shared is None else f"with {shared}"
    reason = f"{count} {cause}, like this: {first.text}"
    if shared and shared.column == first.column:
        reason = f"{count} like this: {first.text}" if " to " not in shared.shown else reason
    elif shared:
        told = replace(
            told, column=shared.column, value=shared.value, expected_low=None, expected_high=None
        )
    return replace(told, reason=reason, of_others=f"one of {count} {cause}")


def as_habit(fact: Finding) -> Finding:
    """Faulty entries of which the training rows had as many."""
    return replace(fact, reason=f"{fact.reason}, as in the training rows", stands_out=False)


def stuck(group: Finding, shared: Cell, ending: str) -> Finding:
    """Tell of a group whose value is stuck."""
    told = f"{shared} in {len(group.rows):,} rows"
    blamed = [reason for reason in group.blamed if reason.column == shared.column]
    return replace(
        group,
        reason=told + ending,
        of_others=told + ending,
        blamed=blamed,
        stands_out=True,
        is_stuck=True,
    )


def set_apart(
    group: Finding, members: TypedTable, usual: tuple[np.ndarray, np.ndarray], shared: Cell
) -> Finding:
    """Tell a group by the number that sets most of it farthest from most rows, if one does."""
    values, (least, most) = actual(members), usual
    low, high = middle_range(values, 0.05)
    is_measure = [c.kind in ("number", "time") and c.name != shared.column for c in members.columns]
    with np.errstate(all="ignore"):
        gap = np.maximum(low - most, least - high) / (
            np.maximum(most, high) - np.minimum(least, low)
        )
    gap = np.where(is_measure & (np.isnan(values).mean(axis=0) < 0.1), np.nan_to_num(gap), 0)
    if gap[at := gap.argmax()] <= 0 or len(members) < _FEWEST_TO_DESCRIBE:
        return group
    column = members.columns[at]
    text = f"{column.name} {span(column, low[at], high[at])}"
    others = f"most rows have {span(column, least[at], most[at])}"
    blamed = Reason(column.name, f"{text}; {others}", "extreme", values[0, at], least[at], most[at])
    reason = f"{len(group.rows):,} rows with {shared}, mostly with {text}; {others}"
    return replace(group, reason=reason, blamed=[blamed])


def span(column: Column, low: float, high: float) -> str:
    """Such as "120 to 340"."""
    return " to ".join(dict.fromkeys(map(column.show_typed, (low, high))))


def beside_members(alone: Finding, stray: Stray, members: TypedTable, shared: Cell) -> Finding:
    """Tell of a member's odd cell beside the other members', if it is unlike most of them."""
    column, values = members.columns[stray.column], actual(members)[:, stray.column]
    value, others = values[stray.member], np.delete(values, stray.member)
    if column.levels is not None or not len(others := others[~np.isnan(others)]):
        return alone
    low = np.quantile(others, 0.05, method="lower")
    high = np.quantile(others, 0.95, method="higher")
    if low <= value <= high:
        return alone
    usual = f"most other rows with {shared} have {span(column, low, high)}"
    text = f"{column.name} {column.show_typed(value)}; {usual}"
    reason = Reason(column.name, text, "cell", value, low, high, np.median(others), stray.surprise)
    return replace(lone(alone.row, [reason], {column.name: column}, alone.stands_out), peers=others)
