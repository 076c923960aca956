"""The sentence that sets a cell beside its crowd."""

import functools

import numpy as np
import pandas as pd

from oddkit.explaining.crowds import AMONG
from oddkit.explaining.peers import EVERYONE, Peers
from oddkit.tables.preparing.categories import UNSEEN

_RARE = 0.01


class Wording:
    """The sentences about one column."""

    def __init__(self, peers: Peers) -> None:
        self.peers = peers
        self._comparison = functools.cache(self._compare)

    def sentences(self, cells: pd.Series, X: np.ndarray, crowds: np.ndarray) -> list[str]:
        """Say "amount 9,800; similar rows have 120 to 340" of each cell. X holds their rows."""
        places = self.peers.values.place(X[:, self.peers.positions], crowds)
        which, values = pd.factorize(cells, use_na_sentinel=False)
        name, shown = self.peers.column.name, self._shown(pd.Series(values))
        name = f"column {name}" if name.isdigit() else name
        return [
            f"{name} {shown[value]}; {self._comparison(crowd, place)}"
            for value, crowd, place in np.c_[which, crowds, places].tolist()
        ]

    def _shown(self, values: pd.Series) -> list[str]:
        column = self.peers.column
        shown = list(map(column.show, values.tolist()))
        if column.levels is None:
            return shown
        counts, total = column.levels.counts, column.levels.counts.sum()
        for at, code in enumerate(column.levels.codes(values)):
            if code == UNSEEN:
                shown[at] += " (not in the training rows)"
            elif code >= 0:
                rarity = f" ({counts[code]:,} of {total:,} rows)"
                shown[at] = column.levels.labels[code] + rarity * int(counts[code] < _RARE * total)
        return shown

    def _compare(self, crowd: int, place: int) -> str:
        usual = self.peers.values.usual(crowd, place)
        if place == AMONG:
            return f"a typical {'row' if crowd == EVERYONE else 'similar row'} has {usual}"
        return f"{'most' if crowd == EVERYONE else 'similar'} rows have {usual}"
