"""Learning the columns of a typed frame."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from oddkit.tables.options import Format
from oddkit.tables.preparing.categories import find_levels, place_all
from oddkit.tables.preparing.column import Column, as_numbers
from oddkit.tables.preparing.kinds import Verdict, judge_numbers, judge_text
from oddkit.tables.preparing.sampling import sample_rows
from oddkit.tables.preparing.scaling import Scaling, fit_scaling
from oddkit.tables.words import counted

CONTEXT_ROWS = 30_000
CONTEXT_CELLS = 1_000_000
YEAR = 366
SCALED = ("number", "date", "time")


def _judge(name: str, cells: pd.Series, written: Format) -> Verdict:
    if written.kind == "text":
        return judge_text(name, cells)
    if written.kind == "number":
        return judge_numbers(name, cells.to_numpy())
    if cells.isna().all():
        return "empty", "empty"
    return (
        ("constant", "the same in every row") if cells.min() == cells.max() else (written.kind, "")
    )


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
    name: str, cells: pd.Series, written: Format, verdict: Verdict, scale: str
) -> Column:
    kind, why = verdict
    if kind in SCALED:
        values = as_numbers(cells)
        scaling = fit_scaling(values[:, None], scale).of_column(0)
        column = scaled_column(name, written, scaling, scale)
        coming = _coming_year(values) if kind == "date" else ()
        return replace(column, missing=int(np.isnan(values).sum()), coming=coming)
    if kind != "category":
        return Column(name, kind, why, written)
    levels = find_levels(cells)
    if not levels.labels:
        return Column(name, "empty", "empty", written)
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
    sample = frame[[*scaled, *categories]].iloc[sample_rows(len(frame), most)]
    # Ranks, so that one wild cell doesn't hide how a column goes with the levels.
    ranks = sample[scaled].rank(pct=True).to_numpy(np.float64).reshape(len(sample), len(scaled))
    numbers = np.nan_to_num(fit_scaling(ranks, "standard").apply(ranks))
    codes = [levels.codes(sample[name]) for name, levels in categories.items()]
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
    columns = []
    for name, written in formats.items():
        verdict = (told[name], "as asked") if name in told else _judge(name, frame[name], written)
        if name in keep and verdict[0] not in (*SCALED, "category"):
            verdict = ("category" if written.kind == "text" else written.kind, "")
        columns.append(_fit_column(name, frame[name], written, verdict, scale))
    points = _points(columns, frame, scale)
    start = 0
    for index, column in enumerate(columns):
        own = points.get(column.name)
        width = int(column.scaling is not None) if own is None else own.shape[1]
        columns[index] = replace(column, positions=range(start, start + width), points=own)
        start += width
    return columns
