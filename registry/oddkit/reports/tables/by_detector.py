"""Compact tables with a row for each detector."""

import numpy as np

from oddkit.reports import statistics, wording
from oddkit.reports.standings import Comparison
from oddkit.reports.tables.by_dataset import mean_cells, rank_cells
from oddkit.reports.tables.model import Cell, Table
from oddkit.reports.trends import Trend


def summary(comparison: Comparison) -> Table:
    """Each metric's mean over the data sets, and the mean rank by it."""
    titles, columns = [], []
    for metric in comparison.metrics:
        standings = comparison.mean(metric)
        titles += [wording.capital(wording.metric_title(metric)), "Rank"]
        columns += [mean_cells(standings), rank_cells(standings)]
    caption = wording.sentences(
        f"Each metric's mean over {wording.count(comparison.lead.block[0].sum(), 'data set')}, "
        "and the mean rank by it (1 is best).",
        wording.protocol(comparison),
        wording.grids(comparison),
        wording.scope(comparison, comparison.lead),
    )
    return _by_detector(caption, comparison.labels, titles, columns)


def costs(comparison: Comparison) -> Table:
    """The time to fit and to score, and peak memory if it was measured."""
    marks = [wording.SHARED if shares else "" for shares in comparison.shares_search]
    titles = ["Fit", "Score", "Both"]
    columns = [
        list(map(Cell, map(wording.duration, comparison.typical(measure)), marks))
        for measure in ("fit_seconds", "score_seconds", "seconds")
    ]
    if not np.isnan(peaks := comparison.typical("peak_mb")).all():
        titles.append("Peak MB")
        columns.append([Cell(wording.megabytes(peak)) for peak in peaks])
    caption = wording.sentences(
        f"The cost of a cell: the median over "
        f"{wording.count(comparison.lead.block[0].sum(), 'data set')}, or those that it finished.",
        wording.timing(comparison),
        wording.machine(comparison),
        wording.protocol(comparison),
    )
    return _by_detector(caption, comparison.labels, titles, columns)


def control(comparison: Comparison, metric: str) -> Table | None:
    """The control against each other detector."""
    if comparison.control is None:
        return None
    contest = comparison.mean(metric).contest
    duels = statistics.duels(contest, comparison.control)
    if not duels:
        return None
    rows = [
        (
            comparison.labels[duel.rival],
            [
                *(Cell(str(amount)) for amount in (duel.wins, duel.ties, duel.losses)),
                Cell("n/a" if np.isnan(duel.mean_difference) else f"{duel.mean_difference:+z.3f}"),
                Cell(wording.p_value(duel.p), leads=duel.p < statistics.ALPHA),
            ],
        )
        for duel in duels
    ]
    label, tested = comparison.labels[comparison.control], sum(not np.isnan(d.p) for d in duels)
    caption = wording.sentences(
        f"{label} against each other detector by {wording.metric_title(metric)}: its wins, ties "
        "and losses on the data sets where both ran, and the mean difference in its favour.",
        tested
        and "p is from Wilcoxon's two-sided signed-rank test, with Holm's correction over "
        f"{wording.count(tested, 'pair')}; bold is below {statistics.ALPHA}.",
        tested < len(duels) and f"A test needs {statistics.MIN_DATASETS} data sets.",
        np.isinf(contest).any() and "A failure counts as the largest loss.",
        wording.grids(comparison),
        wording.protocol(comparison),
    )
    titles = ["Wins", "Ties", "Losses", "Difference", "p (Holm)"]
    return Table(caption, f"{label} against", titles, rows)


def levels(trend: Trend, caption: str) -> Table:
    """A study's means at each of its levels."""
    means = trend.means
    rows = [(line, [Cell(wording.number(v)) for v in means.loc[line]]) for line in means.index]
    return Table(caption, "Detector", [f"{level:,.12g}" for level in means.columns], rows)


def _by_detector(
    caption: str, labels: list[str], titles: list[str], columns: list[list[Cell]]
) -> Table:
    rows = [(label, list(cells)) for label, *cells in zip(labels, *columns, strict=True)]
    return Table(caption, "Detector", titles, rows)
