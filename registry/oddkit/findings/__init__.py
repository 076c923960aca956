"""From scores to findings: what is wrong with a table, with each cause told once."""

from oddkit.findings.finding import Finding, as_frame
from oddkit.findings.rows import Batch, Departure, Excerpt, Rows, WholeTable
from oddkit.findings.scores import Scores
from oddkit.findings.search import Search
from oddkit.findings.survey import EvenSample, Survey

__all__ = [
    "Batch",
    "Departure",
    "EvenSample",
    "Excerpt",
    "Finding",
    "Rows",
    "Scores",
    "Search",
    "Survey",
    "WholeTable",
    "as_frame",
]
