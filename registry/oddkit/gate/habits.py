"""Faults that the training rows had so often that they are no news in a later table."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from scipy.special import pdtrc

from oddkit.findings import Finding

_KINDS = ("code", "unreadable", "unit", "misspelling", "duplicate", "group")
_LEAST_SHARE, _FEWEST_ROWS = 0.01, 5
_LEEWAY = 1.5
_CHANCE = 0.001


def habits_of(findings: Iterable[Finding], rows: int) -> dict[str, float]:
    """The share of the training rows that has each common kind of fault in each column."""
    counts: Counter[str] = Counter()
    for finding in findings:
        counts[_name(finding)] += len(finding.rows) * (finding.kind in _KINDS)
    least = max(_LEAST_SHARE * rows, _FEWEST_ROWS)
    return {name: count / rows for name, count in counts.items() if count >= least}


def among(habits: Mapping[str, float], rows: int) -> Callable[[Finding], bool]:
    """A test of whether a finding, in a table of so many rows, is about as common as before."""

    def is_habit(finding: Finding) -> bool:
        expected = _LEEWAY * habits.get(_name(finding), 0) * rows
        return bool(expected and pdtrc(len(finding.rows) - 1, expected) > _CHANCE)

    return is_habit


def _name(finding: Finding) -> str:
    return f"{finding.kind} {finding.column or ''}"
