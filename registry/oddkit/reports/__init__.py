"""A run folder's results as a page, as tables and figures for a paper, and for the terminal."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from oddkit.experiments import RunFolder

if TYPE_CHECKING:
    from rich.console import RenderableType

__all__ = ["ranked_table", "write_report"]


def write_report(folder: RunFolder | str | os.PathLike[str]) -> Path:
    """Write `report.html`, `tables/`, `figures/` and `references.bib` into a run folder.

    It needs neither the data nor the detectors, and fits nothing.

    Returns:
        The path of `report.html`.
    """
    from oddkit.reports.build import build

    return build(_opened(folder))


def ranked_table(folder: RunFolder | str | os.PathLike[str]) -> RenderableType:
    """The detectors in order of mean rank, to print on a `rich` console."""
    from oddkit.reports.ranking import terminal_tables
    from oddkit.reports.standings import Comparison

    return terminal_tables(Comparison(_opened(folder)))


def _opened(folder: RunFolder | str | os.PathLike[str]) -> RunFolder:
    return folder if isinstance(folder, RunFolder) else RunFolder.open(folder)
