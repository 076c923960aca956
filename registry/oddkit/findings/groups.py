"""Making findings of rows that score high, alone or as a group."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddkit.explaining import Explainer, Reason
from oddkit.findings import wording
from oddkit.findings.causes import Leads, Shared, Shares, causes
from oddkit.findings.members import highest_usual, strays
from oddkit.findings.order import Placed
from oddkit.findings.rows import Excerpt, is_among
from oddkit.findings.scores import Scores
from oddkit.findings.survey import Survey

_HIGHEST_JUDGED, _MOST_JUDGED = 200, 1000
_BEYOND_LUCK = 2


class Group(NamedTuple):
    """Rows with one cause, before they are judged against each other.

    Attributes:
        rows: Their positions, in ascending order.
        shared: The value that they have in common, if any.
        breach: Or else, how they break a relation.
        is_whole: Whether these are all rows with the value, and not only the leading ones.
        stuck: If the value is a stuck one, the end of the sentence that says so.
    """

    rows: np.ndarray
    shared: Shared | None
    breach: str = ""
    is_whole: bool = False
    stuck: str = ""


class Examiner:
    """Looks into single rows and groups of a scored table.

    Attributes:
        excerpt: The rows that were read.
        scores: All rows' scores.
        survey: What was noted while they were scored.
        explainer: What gives a row's reasons.
        cutoff: The score that a clean table of this size would hardly ever pass.
        shares: How common each value is.
    """

    def __init__(
        self, excerpt: Excerpt, scores: Scores, survey: Survey, explainer: Explainer, cutoff: float
    ) -> None:
        self.excerpt, self.scores, self.survey = excerpt, scores, survey
        self.explainer, self.cutoff = explainer, cutoff
        self.shares = Shares(survey.sample.table, len(scores))
        self._columns = {column.name: column for column in survey.sample.table.columns}
        self._known: dict[int, list[Reason]] = {}

    @functools.cached_property
    def in_file(self) -> dict[str, str]:
        """The table's own name for each of the model's columns that it has."""
        return self.survey.preparation.sources(self.excerpt.table)

    def reasons(self, rows: np.ndarray) -> list[list[Reason]]:
        """The detector's reasons for these rows."""
        if new := [row for row in dict.fromkeys(rows.tolist()) if row not in self._known]:
            reasons = self.explainer.reasons(self.excerpt.typed(np.array(new)))
            for row, own in zip(new, reasons, strict=True):
                self._known[row] = wording.with_names(own, functools.partial(self._written, row))
        return [self._known[row] for row in rows.tolist()]

    def leads(self, rows: np.ndarray) -> Leads:
        """These rows with their cells and reasons."""
        return Leads(rows, self.excerpt.typed(rows), self.reasons(rows))

    def judged(self, group: Group) -> np.ndarray:
        """The members to judge, the highest score first: of very many, the top and a sample."""
        rows = self._by_score(group.rows)
        step = math.ceil(len(rows) / _MOST_JUDGED)
        return np.append(rows[:_HIGHEST_JUDGED], rows[_HIGHEST_JUDGED::step])

    def findings(self, leads: Leads, large: list[Group]) -> Iterator[Placed]:
        """Those of the leads, and of the groups that were found before them."""
        groups, alone = self._split(leads)
        yield from self._alone(alone)
        released = []
        for group in [*large, *groups]:
            placed, rows = self._judge(group)
            yield from placed
            released += rows
        # Those who are odd within their groups may have a cause in common too.
        groups, alone = self._split(
            self.leads(self._by_score(np.unique(np.array(released, np.intp))))
        )
        yield from self._alone(alone)
        yield from (self._together(group, self.judged(group)) for group in groups)

    def _by_score(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(-self.scores[rows], kind="stable")]

    def _split(self, leads: Leads) -> tuple[list[Group], np.ndarray]:
        groups, is_alone = [], np.ones(len(leads.rows), bool)
        for cause in causes(leads, self.shares):
            groups.append(Group(np.sort(leads.rows[cause.leads]), cause.shared, cause.breach))
            is_alone[cause.leads] = False
        return groups, leads.rows[is_alone]

    def _alone(self, rows: np.ndarray) -> Iterator[Placed]:
        scores = self.scores[rows].tolist()
        for row, score, reasons in zip(rows.tolist(), scores, self.reasons(rows), strict=True):
            finding = wording.lone(row, reasons, self._columns, score > self.cutoff)
            if finding.column and finding.value is None:
                finding = replace(finding, value=self._written(row, finding.column) or None)
            yield Placed(score, finding)

    def _judge(self, group: Group) -> tuple[list[Placed], list[int]]:
        """The findings that come of a group, and the members to treat as any other lead."""
        judged, expectations = self.judged(group), self.explainer.expectations
        members, apart = self.excerpt.typed(judged), []
        if expectations and len(judged) > 2:
            outscoring = self.scores[judged] > highest_usual(self.scores[group.rows])
            blamed = self.reasons(judged[:1])[0][0].column or ""
            shared = group.shared.column if group.shared else list(self._columns).index(blamed)
            apart = strays(members, shared, outscoring, expectations)
        strayed = judged[[stray.member for stray in apart]]
        if len(rows := np.setdiff1d(group.rows, strayed)) < 2:
            return list(self._alone(judged)), []
        # A stuck reading is stuck in a stray's row as well.
        whole = group if group.stuck else group._replace(rows=rows)
        placed, released = [self._together(whole, judged[is_among(judged, rows)])], []
        gross = math.log10(len(self.scores) * len(self._columns)) + _BEYOND_LUCK
        for stray, (score, plain) in zip(apart, self._alone(strayed), strict=True):
            told = plain
            is_named = plain.column == members.columns[stray.column].name
            if group.shared and group.is_whole and not is_named:
                told = wording.beside_members(
                    plain, stray, members, self._cell(group.shared, plain.row)
                )
            if stray.surprise > gross and score < placed[0].score and not plain.stands_out:
                # A detector that finds all members odd may not see what is wrong with this one.
                score, told = (
                    placed[0].score,
                    replace(told, stands_out=placed[0].finding.stands_out),
                )
            if told is plain:
                released.append(plain.row)
            else:
                placed.append(Placed(score, told))
        return placed, released

    def _together(self, group: Group, highest: np.ndarray) -> Placed:
        """A group as one finding. `highest` is some of its rows, the oddest first."""
        score, oddest = next(self._alone(highest[:1]))
        shared = group.shared and self._cell(group.shared, oddest.row)
        own = [reason for reason in oddest.blamed if shared and reason.column == shared.column]
        if own and shared and not shared.is_level:  # Of its odd cells, the shared one is quoted.
            oddest = wording.lone(oddest.row, own, self._columns, oddest.stands_out)
        finding = wording.group(oddest, group.rows, shared, group.breach)
        if shared is None:
            return Placed(score, finding)
        if group.stuck:
            return Placed(score, wording.stuck(finding, shared, group.stuck))
        if shared.column != finding.blamed[0].column:  # An ordinary level has ordinary rows.
            is_past = self.scores[group.rows] > self.cutoff
            finding = replace(finding, stands_out=bool(is_past.mean() >= 0.5))
        is_plain = finding.blamed[0].column == shared.column and not shared.is_level
        if group.is_whole and not is_plain and finding.blamed[0].kind != "relation":
            members = self.excerpt.typed(highest)
            finding = wording.set_apart(finding, members, self.shares.usual, shared)
        return Placed(score, finding)

    def _cell(self, shared: Shared, row: int) -> wording.Cell:
        column = self.survey.sample.table.columns[shared.column]
        if math.isnan(shared.value):
            text = self._written(row, column.name)
            return wording.Cell(column.name, text, text, is_level=True)
        ends = [column.in_units(end) for end in (shared.value, shared.up_to) if end is not None]
        shown = " to ".join(dict.fromkeys(map(column.show, ends)))
        return wording.Cell(column.name, ends[0], shown, column.levels is not None)

    def _written(self, row: int, column: str) -> str:
        return self.excerpt.text(np.array([row]), self.in_file[column])[0]
