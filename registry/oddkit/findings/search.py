"""Going down the ranking until there are enough findings."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from oddkit.findings import wording
from oddkit.findings.causes import Leads, Shared
from oddkit.findings.finding import Finding
from oddkit.findings.groups import Examiner, Group
from oddkit.findings.minorities import holders_of, minorities
from oddkit.findings.order import Placed, in_order
from oddkit.findings.rows import Rows, is_among, union
from oddkit.findings.scores import Scores
from oddkit.findings.stuck import spikes
from oddkit.tables.words import counted

_LEADING_SHARE = 0.05
_FEWEST_LEADS, _ENOUGH_LEADS = 40, 200
_MOST_STANDING_OUT = 1000  # Rows past the cut-off that are looked into, beyond those asked for.
_MOST_FURTHER = 5000  # Rows that are looked into because groups have taken those before.
_MOST_ROUNDS = 8
_NO_ROWS = np.empty(0, np.intp)


def find(
    rows: Rows,
    examiner: Examiner,
    top: int,
    shifts: Sequence[Finding] = (),
    is_habit: Callable[[Finding], bool] | None = None,
) -> list[Finding]:
    """All findings that stand out, and as many others as make `top`; the strangest first.

    Only the cells of the leading rows and of groups' members are read.

    Args:
        rows: The table.
        examiner: What looks into its rows.
        top: How many findings are wanted.
        shifts: Findings to put first.
        is_habit: For a later table, whether the training rows had as many of such entries.
    """
    scores, survey, excerpt = examiner.scores, examiner.survey, examiner.excerpt
    facts, depth = survey.entries.findings(), _depth(examiner, top)
    departed = [fact.rows for fact in facts if fact.kind == "cell"]
    shown = [*(each.row for each in (*shifts, *facts)), *(run.start for run in survey.runs.stuck())]
    excerpt.fetch(_highest(scores, depth, union(departed)), shown, survey.duplicates.wanted())
    facts += survey.duplicates.findings(survey.sample.table, excerpt)
    facts = [wording.as_habit(fact) if is_habit and is_habit(fact) else fact for fact in facts]
    # A model knows whether a spike is new.
    large = _distinct([*(() if is_habit else _spikes(rows, examiner)), *_runs(examiner)])
    deepest = depth + _MOST_FURTHER
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        taken = union([*departed, *(group.rows for group in large)])
        highest = _highest(scores, depth, taken)
        excerpt.fetch(highest, *map(examiner.judged, large))
        leads, told = _without_told(examiner.leads(highest), facts, scores)
        if rounds_left and (more := list(_minorities(leads, taken, rows, examiner))):
            large += more
            continue
        placed = list(examiner.findings(leads, large))
        if len(placed) + len(facts) >= top or len(highest) < depth or depth >= deepest:
            break
        depth = min(3 * depth, deepest)
    for at, (score, finding) in enumerate(placed):
        if finding.is_stuck and is_habit and is_habit(finding):
            placed[at] = Placed(score, wording.as_habit(finding))
    ordered = [*shifts, *in_order(placed, facts, told)]
    if rest := _rest(examiner, np.append(highest, taken)):
        ordered.insert(sum(finding.stands_out for finding in ordered), rest)
    return [each for at, each in enumerate(ordered) if at < top or each.stands_out]


def _depth(examiner: Examiner, top: int) -> int:
    """How many rows to look into first. Causes show among many, however few findings are wanted."""
    standing = min(examiner.scores.count_above(examiner.cutoff), _MOST_STANDING_OUT)
    least = math.ceil(_LEADING_SHARE * len(examiner.scores))
    least = min(max(least, _FEWEST_LEADS), _ENOUGH_LEADS)
    return max(2 * top, standing, least) if top or standing else 0


def _highest(scores: Scores, count: int, taken: np.ndarray) -> np.ndarray:
    rows = scores.highest(count + len(taken))
    return rows[~is_among(rows, taken)][:count]


def _spikes(rows: Rows, examiner: Examiner) -> Iterator[Group]:
    far, endings = [], []
    for at in examiner.survey.runs.columns:
        column = examiner.survey.sample.table.columns[at]
        for value, low, high in spikes(examiner.shares.ordered[:, at]):
            far.append(Shared(at, value, _NO_ROWS))
            endings.append(f"; most other rows have {wording.span(column, low, high)}")
    for holders, shared, ending in zip(holders_of(far, rows), far, endings, strict=True):
        yield Group(holders, shared, stuck=ending)


def _runs(examiner: Examiner) -> Iterator[Group]:
    for run in sorted(examiner.survey.runs.stuck(), key=lambda run: (-run.length, run.column)):
        rows = np.arange(run.start, run.start + run.length)
        ending = (
            f" running, from {examiner.excerpt.places(rows[:1])[0]}; elsewhere it keeps changing"
        )
        yield Group(rows, Shared(run.column, run.value, _NO_ROWS), stuck=ending)


def _distinct(groups: list[Group]) -> list[Group]:
    """Of columns that are stuck together, only the first."""
    kept: list[Group] = []
    for group in groups:
        if not any(is_among(group.rows, other.rows).mean() > 0.5 for other in kept):
            kept.append(group)
    return kept


def _without_told(
    leads: Leads, facts: list[Finding], scores: Scores
) -> tuple[Leads, dict[Finding, float]]:
    """Leave out the leads that a fact accounts for. It gets their highest score instead."""
    is_left, told = np.ones(len(leads.rows), bool), {}
    blamed = np.array([reasons[0].column for reasons in leads.reasons], object)
    for fact in facts:
        own = is_among(leads.rows, fact.rows) & (blamed == fact.column)
        if fact.column is not None and own.any():
            told[fact] = float(scores[leads.rows[own][:1]][0])
            is_left &= ~own
    return leads.take(np.flatnonzero(is_left)), told


def _minorities(leads: Leads, taken: np.ndarray, rows: Rows, examiner: Examiner) -> Iterator[Group]:
    found = minorities(
        leads, examiner.shares, rows, examiner.scores, examiner.survey.sample, len(taken)
    )
    for holders, shared in found:
        free = np.count_nonzero(~is_among(leads.rows[shared.leads], taken))
        if free >= max(min(3, len(shared.leads)), len(shared.leads) / 2):
            yield Group(np.setdiff1d(holders, taken, assume_unique=True), shared, is_whole=True)
            taken = np.union1d(taken, holders)


def _rest(examiner: Examiner, examined: np.ndarray) -> Finding | None:
    """One finding for the rows past the cut-off that were too many to look into."""
    rows = examiner.scores.highest(examiner.scores.count_above(examiner.cutoff))
    if not len(rows := rows[~np.isin(rows, examined)]):
        return None
    reason = f"{counted(len(rows), 'more row')} past the cut-off; a higher --top looks into them"
    return Finding(
        row=int(rows[0]), rows=np.sort(rows), kind="more", reason=reason, stands_out=True
    )
