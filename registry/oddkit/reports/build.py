"""Putting the report together."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from oddkit import pages
from oddkit.experiments import RunFolder
from oddkit.reports import figures, statistics
from oddkit.reports.bibliography import citations
from oddkit.reports.canvas import MOST_LINES, MOST_PANELS
from oddkit.reports.outputs import Outputs
from oddkit.reports.rank_diagram import rank_diagram
from oddkit.reports.score_table import metric_title, score_table
from oddkit.reports.standings import Comparison

PAGE = "report.html"
MOST_REMARKS = 200


def build(folder: RunFolder) -> Path:
    """Write every file of the report; returns the page's path."""
    comparison, outputs = Comparison(folder), Outputs(folder.path)
    with pages.figure_style():
        sections = [_metric_section(comparison, name, outputs) for name in comparison.metrics]
        drawn = _figures(comparison, outputs)
    cited = citations(folder.manifest["detectors"])
    results = comparison.results
    outputs.render("references.bib", "references.bib", citations=cited)
    outputs.render(
        "report.html",
        PAGE,
        manifest=folder.manifest,
        config=comparison.config,
        entries=comparison.entries,
        datasets=comparison.datasets,
        counts=results["status"].value_counts().to_dict(),
        unfinished=_remarks(results[results["status"] != "ok"]),
        warned=_remarks(results[(results["status"] == "ok") & (results["message"] != "")]),
        overlap=results.groupby("dataset")["test_in_train"].mean().dropna().to_dict(),
        sections=sections,
        figures=drawn,
        citations=cited,
        most={"lines": MOST_LINES, "panels": MOST_PANELS, "remarks": MOST_REMARKS},
        alpha=statistics.ALPHA,
    )
    outputs.remove_stale()
    return folder.path / PAGE


def _metric_section(comparison: Comparison, metric: str, outputs: Outputs) -> dict[str, Any]:
    standings = comparison.mean(metric)
    tables = {metric: score_table(comparison, standings)}
    if comparison.has_grid:
        tables[f"{metric}-best"] = score_table(comparison, comparison.best(metric))
    labels, order = tables[metric].columns, standings.order
    untested = statistics.why_untested(len(comparison.datasets), len(labels))
    tests = None if untested else statistics.compare(standings.contest[:, order])
    diagram = None
    # Untested ranks are drawn for the first metric alone: they add little to the table.
    wanted = tests or (metric == comparison.metrics[0] and len(comparison.datasets) > 1)
    if wanted and 1 < len(labels) <= statistics.MAX_DETECTORS:
        groups = statistics.groups(tests.differ) if tests else [(0, len(labels) - 1)]
        figure = rank_diagram(labels, standings.mean_ranks[order].tolist(), groups)
        description = f"Critical-difference diagram of {metric_title(metric)}"
        diagram = outputs.figure(f"critical-difference-{metric}", figure, description)
    return {
        "title": metric_title(metric),
        "tables": [(table, outputs.table(name, table)) for name, table in tables.items()],
        "labels": labels,
        "untested": untested,
        "tests": tests,
        "powerless": tests and _powerless(len(comparison.datasets), len(labels)),
        "diagram": diagram,
    }


def _powerless(datasets: int, detectors: int) -> bool:
    """Whether Holm's correction outweighs even a win on every data set."""
    return detectors * (detectors - 1) * np.exp2(-datasets) >= statistics.ALPHA


def _figures(comparison: Comparison, outputs: Outputs) -> dict[str, Markup]:
    roc, precision_recall = figures.curves(comparison) or (None, None)
    made = {
        "quality-against-k": figures.quality_by_k(comparison),
        "roc-curves": roc,
        "precision-recall-curves": precision_recall,
        "time-against-quality": figures.time_and_quality(comparison),
    }
    return {
        name: outputs.figure(name, figure, name.replace("-", " "))
        for name, figure in made.items()
        if figure is not None
    }


def _remarks(cells: pd.DataFrame) -> list[dict[str, Any]]:
    """The cells' messages, each once a data set and detector, with skips last."""
    grouped = cells.groupby(["status", "dataset", "detector", "message"], sort=False)
    remarks = grouped.agg(
        cells=("seed", "size"), params=("params", "first"), seed=("seed", "first")
    )
    ordered = remarks.reset_index().sort_values(
        "status", key=lambda status: status == "skipped", kind="stable"
    )
    return ordered.head(MOST_REMARKS + 1).to_dict("records")
