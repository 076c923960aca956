"""Deciding what each column of a frame is, and counting its levels and gaps."""

from collections.abc import Collection, Mapping

import pandas as pd

from oddkit.tables.options import Format
from oddkit.tables.preparing.categories import Levels, find_levels
from oddkit.tables.preparing.column import SCALED, USED_KINDS, Column
from oddkit.tables.preparing.kinds import (
    CONSTANT,
    EMPTY,
    Verdict,
    judge_numbers,
    judge_text,
    survey,
)
from oddkit.tables.words import counted
from oddkit.threads import map_columns


def _judge(name: str, cells: pd.Series, written: Format) -> tuple[Verdict, Levels | None]:
    """A column's kind, and its levels if they had to be counted to see that it is a category."""
    if written.kind == "text":
        levels = survey(cells)
        verdict = judge_text(name, levels)
        return verdict, levels if verdict[0] == "category" else None
    if written.kind == "number":
        return judge_numbers(name, cells.to_numpy()), None
    if cells.isna().all():
        return EMPTY, None
    return CONSTANT if cells.min() == cells.max() else (written.kind, ""), None


def _fit_column(
    name: str, cells: pd.Series, written: Format, told: str | None, keep: bool
) -> Column:
    (kind, why), levels = ((told, "as asked"), None) if told else _judge(name, cells, written)
    if keep and kind not in USED_KINDS:
        kind = "category" if written.kind == "text" else written.kind
    if kind in SCALED:
        return Column(name, kind, "", written, missing=int(cells.isna().sum()))
    if kind != "category":
        return Column(name, kind, why, written)
    levels = levels or find_levels(cells)
    if not levels.labels:
        return Column(name, *EMPTY, written)
    missing = len(cells) - int(levels.counts.sum())
    remark = counted(len(levels.labels), "level")
    return Column(name, kind, remark, Format("text"), missing=missing, levels=levels)


def fit_columns(
    frame: pd.DataFrame,
    formats: Mapping[str, Format],
    told: Mapping[str, str],
    keep: Collection[str],
) -> list[Column]:
    """Decide what each column is.

    Args:
        frame: The typed training table.
        formats: How its columns were written.
        told: The kinds that the user gave, with `dropped` for a column to drop.
        keep: Columns to use even if they look like IDs or constants.
    """
    cells = dict(frame.items())
    columns = map_columns(
        lambda n: _fit_column(n, cells[n], formats[n], told.get(n), n in keep),
        cells,
        len(frame),
    )
    constants = [column.name for column in columns if column.kind == "constant"]
    if constants and not any(column.is_used for column in columns):
        return fit_columns(frame, formats, told, constants)  # All rows tie, which is true.
    return columns
