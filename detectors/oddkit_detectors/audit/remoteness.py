"""How far a row's numbers, taken together, lie from those of the ordinary rows."""

import functools

import numpy as np

from oddkit.neighbors import Index
from oddkit_detectors.auto.landmarks import evenly, ordinary_rows
from oddkit_detectors.auto.part import Part
from oddkit_detectors.auto.scales import Scales

_CENTERS = 128
_ROWS_PER_CENTER = 4


class Remoteness(Part):
    """The mean distance to the nearest tenth of some centres.

    Each centre is the mean of a few distinct ordinary rows, so no row is kept.
    """

    def __init__(self, sample: np.ndarray) -> None:
        self.scales = Scales(sample).to_state()
        points = self.points(sample)
        ordinary = points[ordinary_rows(points.T)]
        distinct = np.unique(ordinary, axis=0)
        seeds, count = evenly(ordinary, _CENTERS), min(_ROWS_PER_CENTER, len(distinct))
        self.centers = distinct[Index(distinct).nearest(count, seeds)[1]].mean(axis=1)

    def points(self, X: np.ndarray) -> np.ndarray:
        """Return rows on robust scales, with their tails compressed."""
        return np.ascontiguousarray(self._scales.compressed(self._scales.standard(X)).T)

    def of(self, X: np.ndarray) -> np.ndarray:
        """Return each row's remoteness."""
        nearest = max(1, len(self.centers) // 10)
        return self._index.nearest(nearest, self.points(X))[0].mean(axis=1)

    @functools.cached_property
    def _scales(self) -> Scales:
        return Scales.from_state(self.scales)

    @functools.cached_property
    def _index(self) -> Index:
        return Index(self.centers)
