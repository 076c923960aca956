"""Going down the ranking until there are enough findings."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddkit.explaining import Explainer, Reason
from oddkit.findings import wording
from oddkit.findings.causes import Leads, Shared, Shares, causes
from oddkit.findings.finding import Finding, in_units
from oddkit.findings.members import highest_usual, strays
from oddkit.findings.minorities import holders_of, minorities
from oddkit.findings.order import Placed, in_order
from oddkit.findings.rows import Excerpt, Rows, is_among, union
from oddkit.findings.scores import Scores
from oddkit.findings.stuck import spikes
from oddkit.findings.survey import Survey
from oddkit.tables.words import counted

_LEADING_SHARE = 0.05
_FEWEST_LEADS, _ENOUGH_LEADS = 40, 200
_MOST_STANDING_OUT = 1000  # Rows past the cut-off that are looked into, beyond those asked for.
_MOST_FURTHER = 5000  # Rows that are looked into because groups have taken those before.
_MOST_ROUNDS = 8
_MOST_JUDGED = 1000
_BEYOND_LUCK = 2
_NO_ROWS = np.empty(0, np.intp)

Habit = Callable[[Finding], bool]


class Group(NamedTuple):
    """Rows with one cause, before they are judged against each other.

    It `is_whole` if it has every row with the shared value, and not only the leading ones. If
    that value is `stuck`, this ends the sentence that says so.
    """

    rows: np.ndarray
    shared: Shared | None
    breach: str = ""
    is_whole: bool = False
    stuck: str = ""


class Search:
    """Finds what is wrong with a scored table, reading the cells of few rows.

    Args:
        rows: The table.
        scores: Its rows' scores.
        survey: What was noted while they were scored.
        explainer: What gives a row's reasons.
        cutoff: The score that a clean table of this size would hardly ever pass.

    Attributes:
        excerpt: The rows that were read, among them each finding's `row`.
    """

    def __init__(
        self, rows: Rows, scores: Scores, survey: Survey, explainer: Explainer, cutoff: float
    ) -> None:
        self._rows, self._scores, self.survey = rows, scores, survey
        self.explainer, self.cutoff = explainer, cutoff
        self._columns = {column.name: column for column in survey.sample.table.columns}
        self._shares = Shares(survey.sample.table, len(rows))
        self._known: dict[int, list[Reason]] = {}
        self.excerpt = Excerpt(rows)

    def findings(
        self, top: int, shifts: Sequence[Finding] = (), is_habit: Habit | None = None
    ) -> list[Finding]:
        """All that stand out, and as many others as make `top`; the strangest first.

        Args:
            top: How many are wanted.
            shifts: Findings to put first.
            is_habit: For a later table, whether the training rows had as many of such entries.
        """
        facts = self.survey.entries.findings()
        depth = 2 * top and max(2 * top, self._least_depth)
        depth = max(depth, min(self._scores.count_above(self.cutoff), _MOST_STANDING_OUT))
        shown = [finding.row for finding in (*shifts, *facts)]
        shown += [run.start for run in self.survey.runs.stuck()]
        departed = [fact.rows for fact in facts if fact.kind == "cell"]
        highest = self._highest(depth, union(departed))
        self.excerpt.fetch(highest, shown, self.survey.duplicates.wanted())
        facts += self.survey.duplicates.findings(self.survey.sample.table, self.excerpt)
        facts = [wording.as_habit(fact) if is_habit and is_habit(fact) else fact for fact in facts]
        large = self._stuck(with_spikes=is_habit is None)  # A model knows whether a spike is new.
        deepest = depth + _MOST_FURTHER
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            taken = union([*departed, *(group.rows for group in large)])
            highest = self._highest(depth, taken)
            self.excerpt.fetch(highest, *map(self._judged, large))
            leads, told = self._without_told(self._leads(highest), facts)
            if rounds_left and (more := list(self._minorities(leads, taken))):
                large += more
                continue
            placed = list(self._placed(leads, large))
            if len(placed) + len(facts) >= top or len(highest) < depth or depth >= deepest:
                break
            depth = min(3 * depth, deepest)
        ordered = [*shifts, *in_order(placed, facts, told)]
        if rest := self._rest(np.append(highest, taken)):
            ordered.insert(sum(finding.stands_out for finding in ordered), rest)
        return [each for at, each in enumerate(ordered) if at < top or each.stands_out]

    def reasons(self, rows: np.ndarray) -> list[list[Reason]]:
        """The detector's reasons for these rows."""
        if new := [row for row in dict.fromkeys(rows.tolist()) if row not in self._known]:
            reasons = self.explainer.reasons(self.excerpt.typed(np.array(new)))
            for row, own in zip(new, reasons, strict=True):
                self._known[row] = wording.with_names(own, functools.partial(self._written, row))
        return [self._known[row] for row in rows.tolist()]

    @functools.cached_property
    def in_file(self) -> dict[str, str]:
        """The table's own name for each of the model's columns that it has."""
        return self.survey.preparation.sources(self.excerpt.table)

    def _written(self, row: int, column: str) -> str:
        return self.excerpt.text(np.array([row]), self.in_file[column])[0]

    @property
    def _least_depth(self) -> int:
        """Causes show among many rows, however few findings are wanted."""
        return min(max(math.ceil(_LEADING_SHARE * len(self._rows)), _FEWEST_LEADS), _ENOUGH_LEADS)

    def _stuck(self, with_spikes: bool) -> list[Group]:
        """A group for each spike and run; but of columns that are stuck together, for the first."""
        far, found = [], []
        for at, column in enumerate(self._columns.values()):
            if with_spikes and column.kind == "number":
                for value, low, high in spikes(self._shares.ordered[:, at]):
                    far.append(Shared(at, value, _NO_ROWS))
                    found.append(f"; most other rows have {wording.span(column, low, high)}")
        holders = holders_of(far, self._rows)
        groups = [Group(*each[:2], stuck=each[2]) for each in zip(holders, far, found, strict=True)]
        for run in sorted(self.survey.runs.stuck(), key=lambda run: (-run.length, run.column)):
            rows = np.arange(run.start, run.start + run.length)
            start = (
                f" running, from {self.excerpt.places(rows[:1])[0]}; elsewhere it keeps changing"
            )
            groups.append(Group(rows, Shared(run.column, run.value, _NO_ROWS), stuck=start))
        kept: list[Group] = []
        for group in groups:
            if not any(is_among(group.rows, other.rows).mean() > 0.5 for other in kept):
                kept.append(group)
        return kept

    def _highest(self, count: int, taken: np.ndarray) -> np.ndarray:
        rows = self._scores.highest(count + len(taken))
        return rows[~is_among(rows, taken)][:count]

    def _leads(self, rows: np.ndarray) -> Leads:
        return Leads(rows, self.excerpt.typed(rows), self.reasons(rows))

    def _without_told(
        self, leads: Leads, facts: list[Finding]
    ) -> tuple[Leads, dict[Finding, float]]:
        """Leave out the leads that a fact accounts for. It gets their highest score instead."""
        is_left, told = np.ones(len(leads.rows), bool), {}
        blamed = np.array([reasons[0].column for reasons in leads.reasons], object)
        for fact in facts:
            own = is_among(leads.rows, fact.rows) & (blamed == fact.column)
            if fact.column is not None and own.any():
                told[fact] = float(self._scores[leads.rows[own][:1]][0])
                is_left &= ~own
        return leads.take(np.flatnonzero(is_left)), told

    def _minorities(self, leads: Leads, taken: np.ndarray) -> Iterator[Group]:
        for rows, shared in minorities(
            leads, self._shares, self._rows, self._scores, self.survey.sample
        ):
            free = np.count_nonzero(~is_among(leads.rows[shared.leads], taken))
            if free >= max(min(3, len(shared.leads)), len(shared.leads) / 2):
                yield Group(np.setdiff1d(rows, taken, assume_unique=True), shared, is_whole=True)
                taken = np.union1d(taken, rows)

    def _placed(self, leads: Leads, large: list[Group]) -> Iterator[Placed]:
        groups, is_alone = list(large), np.ones(len(leads.rows), bool)
        for cause in causes(leads, self._shares):
            groups.append(Group(np.sort(leads.rows[cause.leads]), cause.shared, cause.breach))
            is_alone[cause.leads] = False
        for group in groups:
            yield from self._told(group)
        yield from self._alone(leads.rows[is_alone])

    def _alone(self, rows: np.ndarray) -> Iterator[Placed]:
        scores = self._scores[rows].tolist()
        for row, score, reasons in zip(rows.tolist(), scores, self.reasons(rows), strict=True):
            finding = wording.lone(row, reasons, self._columns, score > self.cutoff)
            if finding.column and finding.value is None:
                finding = replace(finding, value=self._written(row, finding.column) or None)
            yield Placed(score, finding)

    def _judged(self, group: Group) -> np.ndarray:
        """The members to judge, the highest score first: of very many, the top and a sample."""
        rows = group.rows[np.argsort(-self._scores[group.rows], kind="stable")]
        step = math.ceil(len(rows) / _MOST_JUDGED)
        return np.append(rows[:_ENOUGH_LEADS], rows[_ENOUGH_LEADS::step])

    def _told(self, group: Group) -> Iterator[Placed]:
        """A group's finding, and those of the members that are odd even within it."""
        judged = self._judged(group)
        shared = group.shared and self._cell(group.shared, judged[0])
        members, expectations = self.excerpt.typed(judged), self.explainer.expectations
        outscoring = self._scores[judged] > highest_usual(self._scores[group.rows])
        apart = []
        if expectations and len(judged) > 2:
            apart = strays(members, group.shared and group.shared.column, outscoring, expectations)
        strayed = judged[[stray.member for stray in apart]]
        if len(rows := np.setdiff1d(group.rows, strayed)) < 2:
            yield from self._alone(judged)
            return
        is_left = is_among(judged, rows)
        score, oddest = next(self._alone(judged[is_left][:1]))
        finding = wording.group(oddest, rows, shared, group.breach)
        if shared and shared.column != oddest.column:  # An ordinary level has ordinary rows.
            is_past = self._scores[rows] > self.cutoff
            finding = replace(finding, stands_out=bool(is_past.mean() >= 0.5))
        if shared and group.is_whole and (shared.column != oddest.column or shared.is_level):
            finding = wording.set_apart(finding, members.take(is_left), self._shares.usual, shared)
        if shared and group.stuck:
            finding = wording.stuck(finding, len(group.rows), shared, group.stuck)
        yield Placed(score, finding)
        gross = math.log10(len(self._rows) * len(self._columns)) + _BEYOND_LUCK
        for stray, (own_score, alone) in zip(apart, self._alone(strayed), strict=True):
            if shared and group.is_whole and alone.column != members.columns[stray.column].name:
                alone = wording.beside_members(alone, stray, members, shared)
            if stray.surprise > gross:  # A detector that finds all members odd may not see it.
                own_score, alone = max(own_score, score), replace(alone, stands_out=True)
            yield Placed(own_score, alone)

    def _cell(self, shared: Shared, row: int) -> wording.Cell:
        column = self.survey.sample.table.columns[shared.column]
        if math.isnan(shared.value):
            text = self._written(row, column.name)
            return wording.Cell(column.name, text, text, is_level=True)
        ends = [in_units(column, end) for end in (shared.value, shared.up_to) if end is not None]
        shown = " to ".join(dict.fromkeys(map(column.show, ends)))
        return wording.Cell(column.name, ends[0], shown, column.levels is not None)

    def _rest(self, examined: np.ndarray) -> Finding | None:
        """One finding for the rows past the cut-off that were too many to look into."""
        rows = self._scores.highest(self._scores.count_above(self.cutoff))
        if not len(rows := rows[~np.isin(rows, examined)]):
            return None
        reason = (
            f"{counted(len(rows), 'more row')} past the cut-off; a higher --top looks into them"
        )
        return Finding(
            row=int(rows[0]), rows=np.sort(rows), kind="more", reason=reason, stands_out=True
        )
