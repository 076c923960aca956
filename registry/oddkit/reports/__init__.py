"""A run folder's results as a page, as tables and figures for a paper, and for the terminal."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oddkit import experiments
from oddkit.experiments import Config, RunFolder

if TYPE_CHECKING:
    from rich.console import RenderableType

__all__ = ["ranked_table", "run_benchmark", "write_report"]


def run_benchmark(
    config: str | os.PathLike[str] | Mapping[str, Any] | Config,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> RunFolder:
    """Run or resume a benchmark, and write its report.

    Args:
        config: A YAML file's path, the same content as a dict, or a loaded config.
        out: The run folder. By default, `runs/<name>`.
        jobs: The most worker processes to use.
        scheduler: The address of a Dask scheduler, whose workers then run the cells.

    Returns:
        The run folder. Its `results` has a row for each cell, the failed ones included.
    """
    folder = experiments.run(config, out=out, jobs=jobs, scheduler=scheduler)
    write_report(folder)
    return folder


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
