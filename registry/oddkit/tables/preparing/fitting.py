"""Learning the columns of a typed frame."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from oddkit.tables.options import Format
from oddkit.tables.preparing.categories import Levels, find_levels, place_all
from oddkit.tables.preparing.column import Column, as_numbers
from oddkit.tables.preparing.kinds import (
    CONSTANT,
    EMPTY,
    Verdict,
    judge_numbers,
    judge_text,
    survey,
)
from oddkit.tables.preparing.sampling import sample_rows
from oddkit.tables.preparing.scaling import Scaling, fit_scaling, standard_ranks
from oddkit.tables.threads import map_columns
from oddkit.tables.words import counted

CONTEXT_ROWS = 20_000
CONTEXT_CELLS = 1_000_000
YEAR = 366
SCALED = ("number", "date", "time")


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


def scaled_column(
    name: str, written: Format, scaling: Scaling, scale: str, position: int = 0
) -> Column:
    """Describe a column of numbers, dates or times."""
    remark = "not scaled" if scale == "none" else f"scaled ({scale})"
    return Column(
        name, written.kind, remark, written, range(position, position + 1), scaling=scaling
    )


def _coming_year(days: np.ndarray) -> tuple[float, ...]:
    """The year after the last date, not counting a few far later ones, and short of those."""
    days = days[~np.isnan(days)]
    if len(days) == 0:
        return ()
    last = days[days <= np.quantile(days, 0.98, method="lower") + YEAR].max()
    return float(last), float(days[days > last].min(initial=last + YEAR))


def _fit_column(
    name: str, cells: pd.Series, written: Format, told: str | None, keep: bool, scale: str
) -> Column:
    (kind, why), levels = ((told, "as asked"), None) if told else _judge(name, cells, written)
    if keep and kind not in (*SCALED, "category"):
        kind = "category" if written.kind == "text" else written.kind
    if kind in SCALED:
        values = as_numbers(cells)
        scaling = fit_scaling(values[:, None], scale).of_column(0)
        column = scaled_column(name, written, scaling, scale)
        coming = _coming_year(values) if kind == "date" else ()
        return replace(column, missing=int(np.isnan(values).sum()), coming=coming)
    if kind != "category":
        return Column(name, kind, why, written)
    levels = levels or find_levels(cells)
    if not levels.labels:
        return Column(name, *EMPTY, written)
    missing = len(cells) - int(levels.counts.sum())
    remark = counted(len(levels.labels), "level")
    return Column(name, kind, remark, Format("text"), missing=missing, levels=levels)


def _points(columns: list[Column], frame: pd.DataFrame, scale: str) -> dict[str, np.ndarray]:
    """The points of every category's levels."""
    categories = {column.name: column.levels for column in columns if column.levels is not None}
    if not categories:
        return {}
    scaled = [column.name for column in columns if column.scaling is not None]
    most = np.clip(CONTEXT_CELLS // (len(scaled) + len(categories)), 1000, CONTEXT_ROWS)
    rows = sample_rows(len(frame), most)
    numbers = np.empty((len(rows), len(scaled)))
    for position, name in enumerate(scaled):
        # Ranks, so that one wild cell doesn't hide how a column goes with the levels.
        numbers[:, position] = standard_ranks(as_numbers(frame[name].iloc[rows]))
    codes = [levels.codes(frame[name].iloc[rows]) for name, levels in categories.items()]
    placed = place_all(list(categories.values()), codes, numbers)
    if scale == "minmax":
        placed = [fit_scaling(points[:-1], scale).apply(points) for points in placed]
    return dict(zip(categories, placed, strict=True))


def fit_columns(
    frame: pd.DataFrame,
    formats: Mapping[str, Format],
    told: Mapping[str, str],
    keep: Collection[str],
    scale: str,
) -> list[Column]:
    """Decide what each column is, and learn how to prepare it.

    Args:
        frame: The typed training table.
        formats: How its columns were written.
        told: The kinds that the user gave, with `dropped` for a column to drop.
        keep: Columns to use even if they look like IDs or constants.
        scale: The method of scaling.
    """
    cells = dict(frame.items())
    columns = map_columns(
        lambda n: _fit_column(n, cells[n], formats[n], told.get(n), n in keep, scale),
        cells,
        len(frame),
    )
    constants = [column.name for column in columns if column.kind == "constant"]
    if constants and not any(column.kind in (*SCALED, "category") for column in columns):
        return fit_columns(frame, formats, told, constants, scale)  # All rows tie, which is true.
    points = _points(columns, frame, scale)
    start = 0
    for index, column in enumerate(columns):
        own = points.get(column.name)
        width = int(column.scaling is not None) if own is None else own.shape[1]
        columns[index] = replace(column, positions=range(start, start + width), points=own)
        start += width
    return columns
