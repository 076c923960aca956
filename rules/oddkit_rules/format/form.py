"""What one column keeps to, and the cells that do not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddkit import Batch
from oddkit.tables import Column
from oddkit_rules._text.written import has_written_dates, spread, unreadable, written
from oddkit_rules.format.marks import MARKS, matches, may_be_marked
from oddkit_rules.format.shapes import FAR, SLIP, VIEWS, Pattern, find_pattern

UNREADABLE = "unreadable"
_SAMPLED = 2000
_CODE_LIKE, _MOSTLY = r"\d|^[A-Z]{1,4}$|^[A-Z]+[-_./][A-Z]+$", 0.7
_NO_VALUE = r"(?i)^(na|none|nil|unknown|nd|tbd|empty)$"
_WITH_SUFFIX = r"^\d+[A-Fa-f]$"  # As 65a and 65b follow 65


@dataclass(frozen=True)
class Form:
    """The `MARKS` that are out of place in a column, and its pattern in each view.

    Attributes:
        is_read: Whether the detector reads it, so that another rule tells its unreadable cells.
    """

    marks: list[str]
    patterns: dict[str, Pattern]
    is_read: bool

    def faults(self, batch: Batch, name: str) -> Iterator[tuple[str, np.ndarray]]:
        """Each mark or view by which some cells are wrong, and their places. A cell has one."""
        if not (self.marks or self.patterns or len(unreadable(batch, name))):
            return
        column, found = written(batch, name), {}
        if self.marks:
            codes = may_be_marked(column.labels, self.marks)
            suspects = column.labels.take(codes)
            found = {mark: codes[MARKS[mark].places(suspects)] for mark in self.marks}
        if not self.is_read:
            codes = column.codes[unreadable(batch, name)]
            found[UNREADABLE] = codes[~matches(column.labels.take(codes), _WITH_SUFFIX)]
        found |= {view: pattern.breaks(column.labels) for view, pattern in self.patterns.items()}
        is_told = np.zeros(len(column.labels) + 1, bool)
        is_told[column.codes[unreadable(batch, name)]] = self.is_read
        for fault, codes in found.items():
            codes = codes[~is_told[codes] & ~matches(column.labels.take(codes), _NO_VALUE)]
            if len(codes):
                is_told[codes] = True
                yield fault, np.flatnonzero(np.isin(column.codes, codes))


def find_form(training: Batch, column: Column) -> Form:
    """A column's form, by a sample of its distinct values."""
    kind = column.format.kind
    is_code = column.role in ("key", "code")
    if kind != "text" and not is_code and not has_written_dates(training, column):
        return Form([], {}, column.is_used)
    own = written(training, column.name)
    codes = spread(len(own.labels), _SAMPLED)
    some = own.labels.take(codes)
    marks = [n for n in (MARKS if kind == "text" else ["exponent"]) if MARKS[n].applies(some)]
    is_plain = ~matches(some, _NO_VALUE) & ~_have_lost_zeros(some)
    for name in marks:
        is_plain[MARKS[name].places(some)] = False
    some, counts = some.filter(is_plain), own.counts[codes[is_plain]]
    if matches(some, _CODE_LIKE).sum() <= _MOSTLY * len(some):
        return Form(marks, {}, column.is_used)
    # A level with about as many rows as the others is one of them, whatever its shape.
    typical = np.median(counts)
    established = some.filter((counts >= typical / 5) & (counts > 2) & (typical > 2))
    views, patterns = list(VIEWS) if kind == "text" else ["exact"], {}
    if 2 * matches(some, r"[\pL]{3} .*[\pL]{3}").sum() > len(some):  # Addresses have any words.
        views = [view for view in views if view != "runs"]
    for view in views:
        if pattern := find_pattern(some, established, view):
            if kind == "date":  # A date may be written in any way that can be read.
                pattern = replace(pattern, wrong=[way for way in pattern.wrong if way != FAR])
            patterns[view] = pattern
            if view == "exact" and {FAR, SLIP} <= set(pattern.wrong):
                break  # The looser views could add nothing.
    return Form(marks, patterns, column.is_used)


def _have_lost_zeros(texts: pa.Array) -> np.ndarray:
    """Which are numbers that are shorter than others, all of one length, that begin with 0."""
    lengths = np.asarray(pc.utf8_length(texts))
    padded = lengths[matches(texts, r"^0\d{3,}$")]
    if len(padded) < 2 or padded.min() < lengths.max():
        return np.zeros(len(texts), bool)
    return matches(texts, r"^\d+$") & (lengths < padded[0])
