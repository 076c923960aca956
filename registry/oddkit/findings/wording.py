"""The findings of rows that score high, alone or together."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from oddkit.explaining import Reason
from oddkit.findings.finding import Finding, in_units
from oddkit.findings.members import Stray
from oddkit.findings.rows import actual
from oddkit.tables import Column, TypedTable

BETWEEN_REASONS = " | "


class Cell(NamedTuple):
    """What a group's rows have in common: a column's name, its value, and that as text."""

    column: str
    value: Any
    shown: str

    def __str__(self) -> str:
        return f"{self.column} {self.shown}"


def lone(row: int, reasons: list[Reason], columns: dict[str, Column], stands_out: bool) -> Finding:
    """A row that is odd on its own."""
    first = reasons[0]
    ends = (first.value, first.low, first.high)
    value, low, high = (first.column and in_units(columns[first.column], end) for end in ends)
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
    first, told = (
        oddest.blamed[0],
        replace(oddest, kind="group", rows=rows, blamed=oddest.blamed[:1]),
    )
    if shared is None:
        cause = f"whose {first.column} is off {breach}"
    else:
        cause = f"with {shared}"
        if first.column != shared.column:
            told = replace(told, column=shared.column, value=shared.value)
            told = replace(told, expected_low=None, expected_high=None)
    members, (cell, _, comparison) = f"{len(rows):,} rows {cause}", first.text.partition("; ")
    if cell != str(shared):
        reason = f"{members}, such as {first.text}"
    else:
        reason = f"{members}; {'in this one, ' * bool(first.rests_on)}{comparison}"
    return replace(told, reason=reason, of_others=f"one of {members}")


def beside_members(stray: Stray, members: TypedTable, shared: Cell) -> Reason | None:
    """A member's odd cell beside the other members', if it is unlike most of them."""
    column, values = members.columns[stray.column], actual(members)[:, stray.column]
    value, others = values[stray.member], np.delete(values, stray.member)
    if column.levels is not None or not len(others := others[~np.isnan(others)]):
        return None
    low, high = (
        np.quantile(others, 0.05, method="lower"),
        np.quantile(others, 0.95, method="higher"),
    )
    if low <= value <= high:
        return None
    span = " to ".join(dict.fromkeys(map(column.show_typed, (low, high))))
    text = f"{column.name} {column.show_typed(value)}; most other rows with {shared} have {span}"
    middle = np.median(others)
    return Reason(
        column.name, text, "cell", value, low, high, middle, stray.surprise, (shared.column,)
    )
