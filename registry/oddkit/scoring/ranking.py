"""The result of scoring a table."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from oddkit.explaining import NO_CELL, Explainer, Reason
from oddkit.findings import (
    Batch,
    Examiner,
    Excerpt,
    Finding,
    Rows,
    Scores,
    Survey,
    WholeTable,
    as_frame,
    find,
)
from oddkit.findings.rows import is_among, union
from oddkit.findings.wording import BETWEEN_REASONS, with_names
from oddkit.gate import Gate
from oddkit.models import Model
from oddkit.scoring.flags import Flags, flag_rows, flag_share
from oddkit.scoring.listing import listing
from oddkit.scoring.source import Source
from oddkit.tables.words import counted

RESULT_COLUMNS = ("outlier_score", "outlier_rank", "is_outlier", "reason")
_SMALL_GROUP = 1000


@dataclass(repr=False, eq=False)
class Ranking:
    """A table's rows, scored. `findings`, `top` and `frame` are the usual ways to look at them.

    Attributes:
        source: The table; None if it was too large to keep.
        model: The fitted detector and preparation, for `oddkit.save`.
        found: All findings that stand out, and as many others as make `top`, the strangest first.
        listed: The first `top` of them.
        flags: Which rows are flagged, if a `contamination` was given.
        notes: What was done with the file and its columns, as sentences.
        rows: The table, a batch at a time.
        row_scores: The scores and ranks, by position.
        examiner: What has the findings' rows' cells and reasons.
        gate: Whether the table passed, if `fail_above` was given.
    """

    source: Source | None
    model: Model
    found: list[Finding]
    listed: list[Finding]
    flags: Flags | None
    notes: list[str]
    rows: Rows
    row_scores: Scores
    examiner: Examiner
    gate: Gate | None = None

    @property
    def scores(self) -> np.ndarray:
        """Each row's score: higher is more unusual."""
        return self.row_scores.array

    @property
    def ranks(self) -> np.ndarray:
        """Each row's rank, 1 for the highest score. Equal scores share their best rank."""
        return self.row_scores.rank_array

    @functools.cached_property
    def findings(self) -> pd.DataFrame:
        """`found` as a data frame."""
        return as_frame(self.found)

    @functools.cached_property
    def top_rows(self) -> np.ndarray:
        """The position of the oddest row of each of the first `top` findings."""
        return np.array([finding.row for finding in self.listed], np.intp)

    @functools.cached_property
    def stands_out(self) -> np.ndarray:
        """The positions of the rows of all findings that stand out, other than shifts."""
        return _standing_out(self.found)

    @property
    def verdict(self) -> str:
        """How many findings stand out, as a sentence."""
        standing = [finding for finding in self.found if finding.stands_out]
        table = counted(len(self), "row")
        if not standing:
            return f"Nothing stands out in {table}."
        count = counted(len(standing), "finding")
        if any(finding.kind == "more" for finding in standing):
            count = f"At least {count}"
        verb = "stands" if len(standing) == 1 else "stand"
        broken = sum(finding.kind == "shift" for finding in standing)
        places = [counted(broken, "whole column")] * bool(broken)
        places += [f"{len(self.stands_out):,} of {table}"] * bool(len(self.stands_out))
        return f"{count} {verb} out, in {' and '.join(places)}."

    @functools.cached_property
    def identifying(self) -> list[str]:
        """The columns by which a user knows a row: its IDs, or else a text or its date."""
        present = [c for c in self.model.preparation.columns if c.name in self.examiner.in_file]
        for kind, most in (("identifier", 3), ("text", 1), ("dropped", 1), ("date", 1)):
            if names := [
                self.examiner.in_file[column.name] for column in present if column.kind == kind
            ]:
                return names[:most]
        return []

    @functools.cached_property
    def top(self) -> pd.DataFrame:
        """The rows at `top_rows`, each with its finding as the reason."""
        rows = self.top_rows
        cells = self.source.values.iloc[rows] if self.source else self.examiner.excerpt.values(rows)
        return _beside(cells, self._results(rows, [finding.reason for finding in self.listed]))

    @functools.cached_property
    def frame(self) -> pd.DataFrame:
        """Every row in its order, with `outlier_score`, `outlier_rank` and `reason` added."""
        if self.source is not None:
            return _beside(self.source.values, self.results(next(self.rows.batches())))
        batches = self.rows.batches()
        frames = [_beside(batch.table.frame, self.results(batch)) for batch in batches]
        return pd.concat(frames, ignore_index=True)

    def reasons(self, rows: Sequence[int] | np.ndarray) -> list[list[Reason]]:
        """The reasons of any rows, given by position; each row's strongest comes first."""
        rows = np.asarray(rows, np.intp)
        rows = np.where(rows < 0, rows + len(self), rows)
        return self._with_findings(rows, self.examiner.reasons(rows))

    def results(self, batch: Batch) -> dict[str, Any]:
        """The columns to add to a batch.

        Flagged rows get a reason, as do `top_rows` and all rows of listed findings that stand out.
        """
        is_wanted = self.flags.of(batch.rows) if self.flags else np.zeros(len(batch.rows), bool)
        for finding in self.listed:
            rows = finding.rows if finding.stands_out else np.array([finding.row])
            is_wanted[batch.holding(rows)] |= finding.kind != "shift"
        said: dict[int, list[str]] = {at: [] for at in np.flatnonzero(is_wanted).tolist()}
        is_untold = is_wanted.copy()
        for finding in self.found:
            own = batch.holding(finding.rows)
            if finding.kind not in ("shift", "more") and len(own := own[is_wanted[own]]):
                is_first = batch.rows[own] == finding.row
                for at, first in zip(own.tolist(), is_first.tolist(), strict=True):
                    said[at].append(finding.reason if first else finding.of_others)
                # A member of a small group is worth a sentence of its own.
                is_small = finding.kind == "group" and len(finding.rows) <= _SMALL_GROUP
                is_untold[own] &= is_small & ~is_first
        if len(own := np.flatnonzero(is_untold)):
            explained = self.examiner.explainer.reasons(batch.typed.take(own))
            for at, reasons in zip(own.tolist(), explained, strict=True):
                named = with_names(reasons, functools.partial(self._written, batch, at))
                said[at][:0] = [reason.text for reason in named]
        lines = np.full(len(batch.rows), "", object)
        lines[list(said)] = list(map(BETWEEN_REASONS.join, said.values()))
        return self._results(batch.rows, lines)

    def _written(self, batch: Batch, at: int, column: str) -> str:
        return batch.table.text([at], self.examiner.in_file[column])[0]

    def _results(self, rows: np.ndarray, lines: Any) -> dict[str, Any]:
        flagged = self.flags.of(rows) if self.flags else None
        values = (self.row_scores[rows], self.row_scores.ranks(rows), flagged, lines)
        return {n: v for n, v in zip(RESULT_COLUMNS, values, strict=True) if v is not None}

    def _with_findings(self, rows: np.ndarray, reasons: list[list[Reason]]) -> list[list[Reason]]:
        """Put first what a finding knows of a row's cell, and the detector does not."""
        reasons = list(reasons)
        for finding in reversed(self.found):
            if known := finding.known:
                for at in np.flatnonzero(is_among(rows, finding.rows)).tolist():
                    others = [
                        r for r in reasons[at] if r.column != known.column and r is not NO_CELL
                    ]
                    reasons[at] = [known, *others]
        return reasons

    def __len__(self) -> int:
        return len(self.row_scores)

    def __repr__(self) -> str:
        return listing(self)


def rank(
    rows: Rows,
    model: Model,
    scores: Scores,
    survey: Survey,
    *,
    top: int,
    contamination: float | Literal["auto"] | None,
    notes: list[str],
    cutoff: float,
    source: Source | None = None,
    shifts: Sequence[Finding] = (),
    judged: Scores | None = None,
    is_habit: Callable[[Finding], bool] | None = None,
) -> Ranking:
    """Find what is wrong with a scored table.

    Args:
        rows: The table.
        model: What scored it.
        scores: Its rows' scores.
        survey: What was noted of its batches.
        top: How many findings to list.
        contamination: The share of the rows to flag, or `auto` for those that stand out.
        notes: What the user should know so far.
        cutoff: The score that a clean table of this size would hardly ever pass.
        source: The table as it was given, if it is in memory.
        shifts: The columns that have broken. They are listed first.
        judged: The scores without those columns, by which the findings go.
        is_habit: For a later table, whether the training rows had as many of such entries.
    """
    explainer = Explainer(
        model, rows.batch.typed if isinstance(rows, WholeTable) else survey.sample.table
    )
    judged = scores if judged is None else judged
    examiner = Examiner(Excerpt(rows), judged, survey, explainer, cutoff)
    found, flags = find(rows, examiner, top, shifts, is_habit), None
    if contamination == "auto":
        flags = flag_rows(_standing_out(found), len(rows))
    elif contamination is not None:
        flags = flag_share(scores, contamination)
    if flags:
        notes = [*notes, f"Contamination {contamination}: {flags}."]
    return Ranking(source, model, found, found[:top], flags, notes, rows, scores, examiner)


def names_beside(columns: Iterable[Any]) -> dict[str, str]:
    """New names for those of the user's columns that are in the way of the results."""
    columns, renamed = set(columns), {}
    for name in columns.intersection(RESULT_COLUMNS):
        renamed[name] = name
        while renamed[name] in columns:
            renamed[name] += "_original"
    return renamed


def _beside(cells: pd.DataFrame, results: dict[str, Any]) -> pd.DataFrame:
    return cells.rename(columns=names_beside(cells.columns)).assign(**results)


def _standing_out(found: Sequence[Finding]) -> np.ndarray:
    return union([each.rows for each in found if each.stands_out and each.kind != "shift"])
