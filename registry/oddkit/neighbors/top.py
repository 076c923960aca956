"""Making the top of a ranking exact after an approximate search.

A missed neighbour gives way to a farther row. So a score that never falls as a distance grows is
only ever too high, and a row whose score is below `TOP` exact ones is not among the top.
"""

from collections.abc import Callable

import numpy as np

from oddkit.neighbors.neighborhoods import Neighborhoods

TOP = 100
_FIRST_BATCH = 192

Summary = Callable[[np.ndarray], np.ndarray]
"""From the `row_distances` of some points to their scores."""


def with_exact_top(hoods: Neighborhoods, summary: Summary) -> np.ndarray:
    """Return the points' scores, of which the highest `TOP` are those of an exact search."""
    scores = np.array(summary(hoods.row_distances()))
    if hoods.nearest.is_exact:
        return scores
    order = np.argsort(-scores, kind="stable")
    settled, bar = 0, -np.inf
    while settled < len(order) and scores[order[settled]] >= bar:
        batch = order[settled : settled + max(_FIRST_BATCH, settled)]
        batch = batch[scores[batch] >= bar]
        scores[batch] = summary(hoods.row_distances(exactly_for=batch))
        settled += len(batch)
        bar = np.sort(scores[order[:settled]])[-TOP:][0]
    return scores


def exact_from(bar: float, hoods: Neighborhoods, summary: Summary) -> np.ndarray:
    """Return the points' scores, of which all that reach `bar` are those of an exact search."""
    scores = np.array(summary(hoods.row_distances()))
    if not hoods.nearest.is_exact and len(high := (scores >= bar).nonzero()[0]):
        scores[high] = summary(hoods.row_distances(exactly_for=high))
    return scores
