"""The score that ordinary rows hardly ever pass, judged from the upper tail of a set of scores.

The highest scores may be outliers', so they cannot set the scale. Instead a gap between two
neighbouring scores is judged by the scores below it, to which a generalised Pareto tail is fitted.
With the scores 9.0, 8.7, 2.6, 2.3, 2.2, 2.1, ..., that tail makes it very unlikely that two scores
which pass 2.6 both pass 8.7. So those two are set aside, and the cut-off is where the tail of the
rest runs out.
"""

import numpy as np
from scipy.special import logsumexp

FALSE_ALARMS = 0.02
"""The chance, if the tail's model holds, that a clean table has any score past the cut-off."""

_MOST_OUTLIERS = 0.06  # A larger share is a part of the table.
_TAIL_SHARE, _LONGEST_TAIL, _SHORTEST_TAIL = 0.25, 300, 5
_GAPS_TRIED = 12
# What is believed of the shape beforehand: 0 is an exponential tail, and above it heavier ones.
_SHAPE_MEAN, _SHAPE_SPREAD = 0.1, 0.2
_ROUNDING = 1e-9
_LARGEST = 1e300


def tail_cutoff(scores: np.ndarray, rows: int, limit: float = np.inf) -> float:
    """Return the score that none of `rows` ordinary rows is likely to pass.

    Args:
        scores: Scores of mostly ordinary rows.
        rows: How many rows will be held against the cut-off.
        limit: A bound that the scores approach as a row moves away, if there is one.
    """
    count, most = len(scores), max(1, int(_MOST_OUTLIERS * len(scores)))
    length = min(max(int(_TAIL_SHARE * count), _SHORTEST_TAIL), _LONGEST_TAIL)
    if count <= most + length:
        return float(min(limit, np.finfo(float).max))  # Too few scores to tell.
    top = -np.sort(np.partition(-scores, most + length)[: most + length + 1])
    values = _without_ties(_unbounded(top, limit))
    gaps = values[:-1] - values[1:]
    ranks = np.arange(1, len(gaps) + 1)
    # Times its rank, each gap of an exponential tail is alike. Try those that are widest for it.
    totals = np.append(0, (gaps * ranks)[::-1].cumsum())[::-1]
    below = np.maximum(totals[1 : most + 1] - totals[length + 1 :], 1 / _LARGEST)
    with np.errstate(over="ignore"):
        widest = np.argsort(-(gaps * ranks)[:most] / below, kind="stable")[:_GAPS_TRIED] + 1
    outliers, middle = 0, _unbounded(np.quantile(scores, 0.5, method="lower"), limit)
    for above in np.sort(widest[gaps[widest - 1] > 0])[::-1].tolist():
        # A step that is short beside the way up from the median only marks a lump in the tail.
        if above > 1 and gaps[above - 1] < (values[above] - middle) / 3:
            continue
        tail, distinct = _Tail(values[above : above + length + 1], above), len(set(top[:above]))
        # The shares 1/2, 1/6, 1/12, ... of the false alarms add up to 1.
        if tail.chance(values[above - 1], distinct) < FALSE_ALARMS / (above * (above + 1)):
            outliers = above
            break
    tail = _Tail(values[outliers : outliers + length + 1], 0)
    level = tail.level(FALSE_ALARMS * min(1, count / rows))
    cutoff = max(level if np.isinf(limit) else limit - np.exp(-level), top[outliers])
    if outliers and rows <= count:
        cutoff = min(cutoff, top[outliers - 1] / 2 + top[outliers] / 2)
    return float(cutoff)


def _unbounded(scores: np.ndarray, limit: float) -> np.ndarray:
    if np.isinf(limit):
        return scores.clip(-_LARGEST, _LARGEST)
    return -np.log(np.maximum(limit - scores, max(abs(limit) * 1e-16, 1 / _LARGEST)))


def _without_ties(descending: np.ndarray) -> np.ndarray:
    """Spread each run of equal scores over a step of the lattice that they seem to lie on.

    Otherwise the step from many scores of 1 to a few of 2 would look like a vast gap.
    """
    ascending = descending[::-1]
    opens = np.append(True, np.diff(ascending) > _ROUNDING * np.abs(ascending[1:]))
    starts = np.flatnonzero(opens)
    levels, sizes = ascending[starts], np.diff(starts, append=len(ascending))
    step_up = np.append(np.diff(levels), np.inf)
    # The lowest run has no step below it. The one above counts only if it too leads to a run.
    first = step_up[0] if len(sizes) > 1 and sizes[1] > 1 else 0
    steps = np.minimum(step_up, np.maximum.accumulate(np.append(first, np.diff(levels))))
    run = opens.cumsum() - 1
    return (levels[run] + steps[run] * (np.arange(len(run)) - starts[run]) / sizes[run])[::-1]


class _Tail:
    """A generalised Pareto tail, averaged over the shapes and scales that its scores allow.

    For a curvature c (shape ÷ scale), log(1 + c y) / c makes the excesses y exponential, and
    their unknown mean can then be integrated out.
    """

    def __init__(self, descending: np.ndarray, above: int) -> None:
        """`above` scores are known to lie above these."""
        self.base, self.range = descending[-1], descending[0] - descending[-1]
        self.count = len(descending) - 1
        if self.range == 0:
            return
        excesses = (descending[:-1] - self.base) / self.range
        self.curvature = np.expm1(np.linspace(-4, 8, 80))
        self.top = self._exponential(1.0)
        stretched = np.log1p(self.curvature[:, None] * excesses).sum(axis=1)
        self.total = stretched / self.curvature + above * self.top
        shape = self.curvature * self.total / self.count
        prior = np.log(np.abs(np.gradient(shape)) + 1e-300)
        prior -= ((shape - _SHAPE_MEAN) / _SHAPE_SPREAD) ** 2 / 2
        evidence = prior - stretched - self.count * np.log(self.total)
        self.weights = np.exp(evidence - logsumexp(evidence))

    def chance(self, value: float, rows: int) -> float:
        """The chance that `rows` scores which pass the highest of the tail all pass `value`."""
        if self.range == 0:
            return float(value <= self.base)
        with np.errstate(over="ignore"):
            return float(self._chances(np.array([(value - self.base) / self.range]), rows)[0])

    def level(self, chance: float) -> float:
        """The value that a score which passes the highest of the tail passes with this chance."""
        if self.range == 0:
            return self.base
        excesses = 1 + np.geomspace(1e-3, 1e6, 200)
        chances = np.log(np.maximum(self._chances(excesses, 1), 1e-300))
        excess = float(np.interp(-np.log(chance), -chances, excesses))
        return min(float(self.base) + float(self.range) * excess, _LARGEST)

    def _chances(self, excesses: np.ndarray, rows: int) -> np.ndarray:
        farther = rows * (self._exponential(excesses[:, None]) - self.top)
        return np.exp(-self.count * np.log1p(farther / self.total)) @ self.weights

    def _exponential(self, excess: np.ndarray | float) -> np.ndarray:
        with np.errstate(divide="ignore"):  # A bounded tail ends where this is infinite.
            return np.log1p(np.maximum(self.curvature * excess, -1)) / self.curvature
