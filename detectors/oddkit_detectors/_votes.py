"""The reason that the detectors which count votes give."""

import numpy as np

from oddkit.neighbors import NeighborGraph


def describe_votes(graph: NeighborGraph, rows: np.ndarray) -> list[str]:
    """Say, for each row, how many training rows count it among their nearest."""
    hoods, ones = graph.query(rows), np.ones(graph.k)
    voters = hoods.per_row(graph.votes(ones), hoods.votes(ones) if len(hoods) else np.empty(0))
    return [_sentence(int(count), graph.k) for count in np.ceil(voters)]


def _sentence(voters: int, k: int) -> str:
    if voters <= 1:
        return f"{'only 1' if voters else 'no'} other row counts this one among its {k} nearest"
    return f"{'only ' * (2 * voters < k)}{voters} other rows count this one among their {k} nearest"
