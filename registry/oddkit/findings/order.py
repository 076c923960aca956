"""One order for findings that have a score and for facts, which need none."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from oddkit.findings.finding import Finding

# The first finding of such a kind comes after this many scored ones at most. The detector saw a
# gap where a cell was unreadable or a code, so their rows' scores say nothing.
_DUE = {"unreadable": 0, "unit": 0, "code": 0, "cell": 0, "misspelling": 8, "duplicate": 8}


class Placed(NamedTuple):
    """A finding, and the score by which it is placed."""

    score: float
    finding: Finding


def in_order(
    scored: Sequence[Placed], facts: Sequence[Finding], told: Mapping[Finding, float]
) -> list[Finding]:
    """What stands out, and then the rest, each from the highest score down.

    A fact whose rows were `told` a high score is placed by it. Others that stand out are let in
    between, each kind taking turns with the scored findings, so that neither crowds the other out.
    """
    placed = [*scored, *(Placed(told.get(fact, -float("inf")), fact) for fact in facts)]
    placed.sort(key=lambda each: (not each.finding.stands_out, -each.score))
    places = {finding: float(at) for at, (_, finding) in enumerate(placed)}
    earlier: Counter[str] = Counter()
    for fact in sorted((fact for fact in facts if fact.stands_out), key=places.__getitem__):
        places[fact] = min(places[fact], _DUE[fact.kind] + earlier[fact.kind] - 0.5)
        earlier[fact.kind] += 1
    return sorted(places, key=places.__getitem__)
