"""Turning categories into a few numbers.

One-hot columns would make every two levels equally far apart, widen the matrix and leave an unseen
level nearer to all rows than any seen one. Here each level is a point instead. Levels whose rows
are alike in the other columns lie close together, so a level that doesn't suit the rest of its row
breaks a correlation. Rare and unseen levels lie far outside all the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddkit.tables.words import MISSING, PERHAPS_MISSING, category_key

MOST_AXES = 4
RARE = 0.1
ABSENT, UNSEEN = -1, -2
# Past this share, "none" or "unknown" is an answer like any other.
REAL_FROM = 0.1


@dataclass(frozen=True)
class Levels:
    """The distinct values of a category, most frequent first.

    Attributes:
        labels: Each level's most frequent spelling.
        counts: Its number of training rows.
    """

    labels: list[str]
    counts: np.ndarray

    def codes(self, cells: pd.Series) -> np.ndarray:
        """Each cell's level, or ABSENT, or UNSEEN."""
        known = dict.fromkeys(MISSING | PERHAPS_MISSING, ABSENT)
        known |= {category_key(label): code for code, label in enumerate(self.labels)}
        indices, spellings = pd.factorize(cells)
        found = [known.get(category_key(spelling), UNSEEN) for spelling in spellings.tolist()]
        return np.array([*found, ABSENT], np.int32)[indices]


def find_levels(cells: pd.Series) -> Levels:
    """Count the levels of a column, whatever their letter case and spacing."""
    tally = cells.value_counts(sort=False)
    spellings = zip(tally.tolist(), map(str, tally.index.tolist()), strict=True)
    labels: dict[str, str] = {}
    counts: dict[str, int] = {}
    for count, spelling in sorted(spellings, key=lambda pair: (-pair[0], pair[1])):
        if count and (key := category_key(spelling)) not in MISSING:
            labels.setdefault(key, spelling.strip())
            counts[key] = counts.get(key, 0) + count
    real = {key for key in PERHAPS_MISSING - {"na"} if counts.get(key, 0) >= REAL_FROM * len(cells)}
    if sum(len(label) == 2 and label.isupper() for label in labels.values()) >= 2:
        real |= {"na", "nd"}  # Among country, region or state codes
    keys = sorted(counts.keys() - (PERHAPS_MISSING - real), key=lambda key: (-counts[key], key))
    return Levels([labels[key] for key in keys], np.array([counts[key] for key in keys], np.int64))


def _distances_out(counts: np.ndarray) -> np.ndarray:
    """How far outside the others each level lies, and last an unseen one; 0 if it is not rare.

    A level is rare if it is much less frequent than a typical row's level, and if few rows have
    levels that infrequent. In a long tail of small levels, none is remarkable.
    """
    total = counts.sum()
    typical = counts[np.searchsorted(counts.cumsum(), total / 2)]
    ascending = counts[::-1]
    as_rare = ascending.cumsum()[np.searchsorted(ascending, counts, side="right") - 1]
    commonness = np.append(np.maximum(counts / typical, 2 * as_rare / total), 0.5 / typical)
    distances = np.where(commonness < RARE, 1.5 + 1.5 * np.log(RARE / commonness), 0)
    distances[-1] = max(distances.max() + 1, 5)
    return distances


def _standardised(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    points = points - np.average(points, axis=0, weights=weights)
    return points / (np.sqrt(np.average(points[:, 0] ** 2, weights=weights)) or 1)


def place_levels(counts: np.ndarray, codes: np.ndarray, context: np.ndarray) -> np.ndarray:
    """Give each level, and last an unseen one, a point.

    Args:
        counts: The training rows of each level, in descending order.
        codes: The levels of some training rows.
        context: The other columns of those rows, centred and with a variance of about 1.
    """
    distances = _distances_out(counts)
    weights = np.where(distances[:-1] > 0, 0, counts)
    points = (counts.cumsum() - counts / 2)[:, None]  # In order of frequency, failing all else
    if np.count_nonzero(weights) > 2 and context.size:
        bins = np.where(codes < 0, len(counts), codes)
        sizes = np.bincount(bins, minlength=len(counts) + 1)[:-1] * (weights > 0)
        sums = np.array([np.bincount(bins, each, len(counts) + 1)[:-1] for each in context.T]).T
        means = sums / np.maximum(sizes, 1)[:, None] * (sizes > 0)[:, None]
        rows = max(sizes.sum(), 1)
        means -= sizes @ means / rows
        _, strengths, axes = np.linalg.svd(means * np.sqrt(sizes / rows)[:, None], False)
        chance = (np.sqrt(np.count_nonzero(sizes)) + np.sqrt(context.shape[1]) + 1) ** 2 / rows
        if real := np.count_nonzero(strengths[:MOST_AXES] ** 2 > chance + 0.1):
            points = means @ axes[:real].T
            points *= np.where(points[0] > 0, -1, 1)  # The SVD leaves each sign open.
    points = _standardised(points, weights)
    points = np.vstack([points, np.zeros(points.shape[1])])
    rare = distances > 0
    points[rare] = 0
    points[rare, 0] = np.abs(points[:, 0]).max() + distances[rare]
    return points


def indicators(codes: np.ndarray, counts: np.ndarray, most: int = 12) -> np.ndarray:
    """A category as context for the others: a standardised 0/1 column for each main level."""
    shares = counts[: most if len(counts) > 2 else 1] / counts.sum()
    present = (codes[:, None] == np.arange(len(shares))) - shares
    return np.where(codes[:, None] < 0, 0, present) / np.sqrt(
        np.maximum(shares * (1 - shares), 0.02)
    )


def place_all(
    levels: Sequence[Levels], codes: Sequence[np.ndarray], numbers: np.ndarray
) -> list[np.ndarray]:
    """Place the levels of every category, given their codes and the numbers in the same rows."""
    blocks = [indicators(own, each.counts) for own, each in zip(codes, levels, strict=True)]
    context = np.asfortranarray(np.hstack([numbers, *blocks]))
    owner = np.repeat(range(-1, len(blocks)), [numbers.shape[1], *(b.shape[1] for b in blocks)])
    return [
        place_levels(each.counts, own, context[:, (owner != index) & (len(each.counts) > 2)])
        for index, (own, each) in enumerate(zip(codes, levels, strict=True))
    ]
