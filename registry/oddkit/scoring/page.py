"""The self-contained page about a ranking."""

import re
from pathlib import Path
from typing import Any

from oddkit.files import atomic_write
from oddkit.pages import environment, figure_style, svg
from oddkit.scoring import plots
from oddkit.scoring.fitting import label
from oddkit.scoring.listing import identifying_columns, shown_score
from oddkit.scoring.ranking import Ranking
from oddkit.tables.names import match_columns

_MOST_ROWS = 1000
_MOST_COLUMNS = 24
_LONG_FRACTION = re.compile(r"-?\d{1,6}\.\d{10,}")


def write_page(ranking: Ranking, path: Path) -> None:
    """Write the score distribution, a map, and the top rows with their odd cells marked."""
    top, source = ranking.top_rows[:_MOST_ROWS], ranking.source
    used = [column.name for column in ranking.model.preparation.used]
    in_file = match_columns(used, source.written.columns)
    reasons = ranking.reasons(top)
    odd = [{in_file.get(reason.column or "") for reason in row} for row in reasons]
    columns = _columns(ranking, odd)
    cells = {name: list(map(_short, source.text(top, name))) for name in columns}
    rows: list[dict[str, Any]] = [
        {
            "rank": ranking.ranks[row],
            "place": str(source.places[row]),
            "score": shown_score(ranking.scores[row]),
            "flagged": ranking.flags and ranking.flags.is_outlier[row],
            "cells": [(cells[name][at], name in odd[at]) for name in columns],
            "reasons": [reason.text for reason in reasons[at]],
        }
        for at, row in enumerate(top.tolist())
    ]
    with figure_style():
        distribution = svg(plots.distribution(ranking, top), "Histogram of the outlier scores")
        row_map = svg(plots.row_map(ranking, top), "Map of the rows, with the top ones numbered")
    page = (
        environment("oddkit.scoring")
        .get_template("ranking.html")
        .render(
            ranking=ranking,
            detector=label(ranking.model.detector),
            distribution=distribution,
            row_map=row_map,
            columns=columns,
            rows=rows,
        )
    )
    with atomic_write(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _short(cell: str) -> str:
    """A computed number's seventeen digits would push the other columns out of sight."""
    return f"{float(cell):.7g}" if _LONG_FRACTION.fullmatch(cell) else cell


def _columns(ranking: Ranking, odd: list[set[str | None]]) -> list[str]:
    """All the columns; of a wide table, those that identify a row or hold an odd cell."""
    names = ranking.source.written.columns
    if len(names) <= _MOST_COLUMNS:
        return list(names)
    wanted = {*identifying_columns(ranking)}.union(*odd)
    return [name for name in names if name in wanted]
