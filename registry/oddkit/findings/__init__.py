"""From scores to findings: what is wrong with a table, with each cause told once."""

from oddkit.findings.finding import Finding, as_frame
from oddkit.findings.groups import Examiner
from oddkit.findings.rows import Batch, Departure, Excerpt, Rows, WholeTable
from oddkit.findings.scores import Scores
from oddkit.findings.search import find
from oddkit.findings.survey import EvenSample, Survey

__all__ = [
    "Batch",
    "Departure",
    "EvenSample",
    "Examiner",
    "Excerpt",
    "Finding",
    "Rows",
    "Scores",
    "Survey",
    "WholeTable",
    "as_frame",
    "find",
]
