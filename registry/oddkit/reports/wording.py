"""Figures and captions in words."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from oddkit.reports.escaping import without_folders
from oddkit.reports.standings import Comparison, Standings

METRIC_TITLES = {"roc_auc": "ROC AUC", "adjusted_roc_auc": "adjusted ROC AUC", "f1": "F1"}
INCOMPLETE = "†"
SHARED = "‡"
MOST_NAMED = 6
MAIN_PACKAGES = ("python", "oddkit", "numpy", "scipy", "scikit-learn", "pandas", "pyod", "torch")


def metric_title(metric: str) -> str:
    """A metric's name for a reader."""
    return METRIC_TITLES.get(metric, metric.replace("_", " "))


def capital(text: str) -> str:
    """The text, fit to begin a sentence."""
    return text[:1].upper() + text[1:]


def number(value: float, decimals: int = 3) -> str:
    """A metric or a rank."""
    return "n/a" if math.isnan(value) else f"{value:z.{decimals}f}"


def three_digits(value: float) -> str:
    """A cost, to three significant digits and with no exponent."""
    if math.isnan(value) or value <= 0:
        return "n/a" if math.isnan(value) else "0"
    return f"{value:,.{min(3, max(0, 2 - math.floor(math.log10(value))))}f}"


def megabytes(value: float) -> str:
    """Memory, which is not measured finely enough for more digits."""
    return "n/a" if math.isnan(value) else f"{value:,.{int(value < 99.95)}f}"


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    if np.isnan(seconds):
        return "n/a"
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def p_value(p: float) -> str:
    """A p-value."""
    return "n/a" if math.isnan(p) else f"{p:.3g}" if p >= 0.001 else f"{p:.1e}"


def count(amount: int, noun: str) -> str:
    """An amount of something, as in "2 seeds"."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """Some names, and how many more there are."""
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def sentences(*parts: object) -> str:
    """The parts that are not empty or false, as a paragraph."""
    return " ".join(str(part) for part in parts if part)


def protocol(comparison: Comparison, sizes: bool = True) -> str:
    """The protocol, with the sizes of its parts and the number of seeds."""
    about, cells = comparison.pool.protocol, comparison.cells
    seeds = cells.groupby(["column", "row"])["seed"].nunique()
    parts = {"train_rows": "training rows", "test_rows": "test rows"}
    if about["name"] == "all-rows":
        parts = {"train_rows": "rows"}
    facts = [
        f"{_span(cells[column].dropna())} {part}"
        for column, part in parts.items()
        if sizes and cells[column].notna().any()
    ]
    facts.append(f"{_span(seeds)} seed{'s' * int(seeds.max() != 1)}")
    return f"Protocol {about['name']} ({', '.join(facts)}). {about['description']}".rstrip()


def scope(comparison: Comparison, standings: Standings, marks: bool = True) -> str:
    """What means and ranks leave out, and why."""
    rows, columns = standings.block
    unranked = [label for label, kept in zip(comparison.labels, columns, strict=True) if not kept]
    return sentences(
        rows.any()
        and not rows.all()
        and f"Means and ranks are over the {rows.sum():,} of {len(rows):,} data sets on which "
        "every ranked detector ran.",
        unranked and f"Not ranked, having run on too few data sets or none: {listed(unranked)}.",
        marks
        and (standings.lost.any() or (~standings.whole & ~np.isnan(standings.means)).any())
        and f"{INCOMPLETE} marks a mean over only the cells that finished.",
        np.isinf(standings.contest).any()
        and "A detector ranks last on a data set where a cell failed or timed out.",
    )


def grids(comparison: Comparison) -> str:
    """How a grid becomes one figure, if there is one."""
    return "A grid counts as the mean of its settings." * comparison.has_grid


def timing(comparison: Comparison) -> str:
    """What a time is true of."""
    if comparison.pool.isolated:
        return "Each fit was timed by itself, after a warm-up, with its own neighbour search."
    return sentences(
        comparison.shares_search.any()
        and f"{SHARED} leaves out the neighbour search, which detectors shared.",
        "Cells ran in company, so these times are rough; timing: isolated measures each alone.",
    )


def machine(comparison: Comparison) -> str:
    """The processors and the threads that a fit had, as far as they were recorded."""
    described = dict.fromkeys(
        f"{about['processor']}, with at most {count(about['threads'], 'thread')} a fit"
        for about in comparison.pool.recorded("machine")
        if about["processor"] and about["threads"]
    )
    return f"Run on {'; '.join(described)}." if described else "The processor was not recorded."


def software(comparison: Comparison) -> str:
    """The versions of the main packages. The manifest has those that they depend on."""
    own = {d["package"] for each in comparison.pool.recorded("detectors") for d in each.values()}
    versions = dict.fromkeys(
        f"{without_folders(name)} {version}"
        for packages in comparison.pool.recorded("packages")
        for name, version in packages.items()
        if name in own or name in MAIN_PACKAGES
    )
    return f"Software: {', '.join(versions)}."


def _span(values: Iterable[float]) -> str:
    low, high = min(values), max(values)
    return f"{low:,.0f}" if low == high else f"{low:,.0f} to {high:,.0f}"
