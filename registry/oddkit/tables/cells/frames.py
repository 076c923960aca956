"""Reading all the columns of a table, each with what the others show of the writer's habits."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oddkit.errors import InputError
from oddkit.tables.cells.chunks import Cells, spread_sample
from oddkit.tables.cells.columns import Habits, parse_column
from oddkit.tables.cells.numbers import decimal_votes, find_numerals
from oddkit.tables.cells.parsed import AmbiguousCell, Parsed
from oddkit.tables.cells.shapes import group_by_shape
from oddkit.tables.options import Format, ReadOptions
from oddkit.tables.words import counted, quoted
from oddkit.threads import map_columns

# From this many unreadable cells and no readable one, it is another column of the same name.
HOPELESS_CELLS = 10


def _shown_decimal(columns: Mapping[str, Cells]) -> str | None:
    """The decimal mark that a table's numbers show, if they agree."""
    texts = [cells for cells in columns.values() if pa.types.is_large_string(cells.type)]
    if not texts:
        return None
    sample = pa.concat_arrays([spread_sample(cells, 100) for cells in texts[:200]])
    votes = decimal_votes(find_numerals(group_by_shape(pc.utf8_trim_whitespace(sample))))
    return next((mark for mark in votes if votes[mark] > 0.9 * votes.total()), None)


def parse_columns(
    columns: Mapping[str, Cells],
    expected: Mapping[str, Format],
    options: ReadOptions,
    separator: str | None,
    place: Callable[[int], str],
) -> tuple[dict[str, Parsed], list[str]]:
    """Read each column, and say what was odd about it.

    Args:
        columns: The results of `as_arrow`, by name.
        expected: The formats of the columns whose kind is already known.
        options: What the user said about the file.
        separator: The field separator, if the cells come from a text file.
        place: Names a row in a message.
    """
    shown = _shown_decimal(columns)
    usual = "." if separator in (None, ",") else None
    habits = Habits(options, separator, shown)

    def parse(name: str) -> Parsed | AmbiguousCell:
        known = expected.get(name)
        decimal = shown or (known and known.decimal) or usual
        try:
            return parse_column(columns[name], replace(habits, decimal=decimal), known)
        except AmbiguousCell as doubt:
            return doubt

    results = map_columns(parse, columns, max(map(len, columns.values()), default=0))
    orders = {each.format.date_order for each in results if isinstance(each, Parsed)} - {None}
    if len(orders) == 1:
        habits = replace(habits, date_order=orders.pop())

    parsed, notes = {}, []
    for name, first_try in zip(columns, results, strict=True):
        result = first_try if isinstance(first_try, Parsed) else parse(name)
        if isinstance(result, AmbiguousCell):
            cell = quoted(columns[name][result.row])
            raise InputError(f"{place(result.row)}, column {quoted(name)}, {cell}: {result}")
        parsed[name] = result
        if len(result.unreadable):
            row = int(result.unreadable[0])
            if len(result.unreadable) >= HOPELESS_CELLS and pd.isna(result.values).all():
                raise InputError(
                    f"Column {quoted(name)} should hold {result.format.kind}s, but has none "
                    f"({place(row)}: {quoted(columns[name][row])})."
                )
            notes.append(
                f"Column {quoted(name)}: {counted(len(result.unreadable), 'cell')} could not be "
                f"read as a {result.format.kind}, and so taken as missing "
                f"({place(row)}: {quoted(columns[name][row])})."
            )
        if result.remark:
            notes.append(f"Column {quoted(name)}: {result.remark}.")
    return parsed, notes
