"""Telling the user what became of each column."""

from collections.abc import Sequence

from oddkit.tables.preparing.column import Column
from oddkit.tables.words import listed

MOST_NAMES = 30
FILLED = "Missing cells, filled in from similar rows"
HEADINGS = {"number": "Numbers", "date": "Dates, as numbers", "time": "Times, as numbers"}


def summarise(columns: Sequence[Column]) -> list[str]:
    """One line for each thing that was done, with the columns that it was done to."""
    used: dict[str, list[str]] = {}
    left_out: dict[str, list[str]] = {}
    for column in columns:
        name = column.name if column.name.isprintable() else repr(column.name)
        if column.kind == "category":
            heading = "Categories, rare ones counting as unusual"
            used.setdefault(heading, []).append(f"{name} ({column.remark})")
        elif column.positions:
            used.setdefault(f"{HEADINGS[column.kind]}, {column.remark}", []).append(name)
        elif column.is_used:
            used.setdefault(f"{column.kind.title()}s", []).append(name)
        else:
            what = " as IDs" if column.kind == "identifier" else ""
            left_out.setdefault(f"Left out{what} ({column.remark})", []).append(name)
        if column.missing:
            gaps = FILLED if column.positions else "Missing cells"
            left_out.setdefault(gaps, []).append(f"{name} ({column.missing:,})")
    groups = {**used, **dict(sorted(left_out.items()))}
    return [f"{heading}: {listed(names, MOST_NAMES)}" for heading, names in groups.items()]
