"""The training rows that can lend a value for one input column, and the way to the right ones."""

import numpy as np
from scipy.sparse import csr_array

from oddkit.neighbors.search import Index
from oddkit.tables.preparing.linear_model import LinearModel
from oddkit.tables.preparing.scaling import standard_ranks

NEAREST = 5
MOST_LEEWAY = 8
BINS = 16
CHANCE = 2.5 * BINS
MOST_CLUES = 16
BEST_CLUES = 3
# Each set of these that some row lacks needs a search of its own.
MAIN_INPUTS = 5
WHOLE_ROW = -1


class Bins:
    """Each column cut into bins of about equal size, to see which columns go together at all."""

    def __init__(self, rows: np.ndarray) -> None:
        count, width = rows.shape
        ranks = np.array([np.searchsorted(np.sort(column), column) for column in rows.T])
        bins = ranks * BINS // count
        places = ((bins + BINS * np.arange(width)[:, None]).ravel(), np.tile(range(count), width))
        self.members = csr_array((np.ones(bins.size), places), (width * BINS, count))
        self.bins = np.ascontiguousarray(bins.T, np.float64)
        self.squares = self.bins**2

    def explaining(self, known: np.ndarray, *targets: np.ndarray) -> np.ndarray:
        """The largest share of a target's variation that each column explains, beyond chance."""
        table = np.zeros((len(known), 1 + len(targets)))
        table[known] = np.column_stack([known[known], *map(standard_ranks, targets)])
        sums = (self.members @ table).reshape(-1, BINS, table.shape[1])
        between = (sums[..., 1:] ** 2 / np.maximum(sums[..., :1], 1)).sum(axis=1)
        return (between.max(axis=1) - CHANCE) / known.sum()

    def explained_by(self, known: np.ndarray, column: int) -> np.ndarray:
        """The same the other way round: x² says much about x, though nothing about its mean."""
        members, count = self.members[column * BINS : (column + 1) * BINS] * known, known.sum()
        sizes, sums = members.sum(axis=1)[:, None], members @ self.bins
        mean = sums.sum(axis=0) / count
        variance = np.maximum(known @ self.squares / count - mean**2, 1e-9)
        between = ((sums - sizes * mean) ** 2 / np.maximum(sizes, 1)).sum(axis=0) / variance
        return (between - CHANCE) / count


def _scatter(values: np.ndarray) -> float:
    return float(np.median(np.abs(values - np.median(values))))


def _dot(rows: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    # Not a matrix product, whose rounding depends on a row's place in its batch.
    return np.multiply(rows, slopes, order="C").sum(axis=-1)


class Donors:
    """Gives missing cells of one input column the middle value of a few similar rows.

    Rows are similar if they agree in the clues, the columns that this one depends on in any way,
    and in what a straight line through all the columns predicts. Where that line is close, a
    donor's value is moved along it to where the row is.

    Args:
        model: Fitted to the donor rows on a common scale.
        bins: Those of the model's rows.
        inputs: For each prepared column, the number of its input column.
        block: This column's positions.
        values: The donor rows' prepared values there; NaN if missing.
        step: One unit of the common scale in prepared units; 0 to lend values only as they are.
    """

    def __init__(
        self,
        model: LinearModel,
        bins: Bins,
        inputs: np.ndarray,
        block: range,
        values: np.ndarray,
        step: float,
    ) -> None:
        known = ~np.isnan(values[:, 0])
        self.model, self.target, self.values = model, block[0], values[known]
        # Middle values alone would make a gappy column so regular that its real cells look odd.
        leeway = int(MOST_LEEWAY * (1 - known.mean()) + 0.25)
        self.count = min(NEAREST + 2 * leeway, len(self.values))
        self.line, own = model.line_from_all(block), model.rows[known, self.target]
        # A line that explains nothing would only blur the clues.
        predicted = standard_ranks(_dot(model.real_rows[known], self.line))
        agreement = np.mean(standard_ranks(own) * predicted)
        self.trust = np.sqrt(max(agreement**2 - 2 * len(self.line) / len(own), 0))
        self.expected = _dot(model.rows[known], self.line)
        is_close = agreement > 0.5 and _scatter(own - self.expected) < _scatter(own) / 2
        self.step = step if is_close and len(np.unique(own)) > BINS else 0.0

        explained = bins.explaining(known, own, own - self.expected)
        explained = np.maximum(explained, bins.explained_by(known, self.target))
        explained[block] = 0
        best = np.argsort(-explained, kind="stable")[:MOST_CLUES]
        self.clues = best[explained[best] > 0.02]
        self.weights = np.sqrt(explained[self.clues])
        self.clue_values = model.rows[:, self.clues][known]
        main_inputs = list(dict.fromkeys(inputs[self.clues]))[:MAIN_INPUTS]
        self.bits = 1 << np.arange(len(self.clues))
        self.main = int(self.bits[np.isin(inputs[self.clues], main_inputs)].sum())
        self.indexes: dict[int, Index] = {}

    def _features(self, key: int, clue_values: np.ndarray, expected: np.ndarray) -> np.ndarray:
        weighted = clue_values * self.weights
        if key == WHOLE_ROW:
            return np.column_stack([expected * self.trust, weighted[:, :BEST_CLUES]])
        return weighted[:, self.bits & key > 0] if key else expected[:, None]

    def _nearest(self, key: int, clue_values: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """The nearest donors by the whole row, or by the clues in a bit mask."""
        if key not in self.indexes:
            features = self._features(key, self.clue_values, self.expected)
            self.indexes[key] = Index(features, "euclidean")
        return self.indexes[key].nearest(self.count, self._features(key, clue_values, expected))[1]

    def _places(self, rows: np.ndarray) -> np.ndarray:
        """Which of its sorted offers each row takes: as if by lot, but never the outer two."""
        leeway = max(0, (self.count - NEAREST) // 2)
        lots = _dot(rows, 1000 * np.cos(np.arange(rows.shape[1]))) % 1
        return self.count // 2 + np.rint((2 * lots - 1) * leeway).astype(np.intp)

    def lend(self, rows: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        """Values for rows on the common scale, whose `guessed` cells are no clue."""
        clue_values, expected = rows[:, self.clues], _dot(rows, self.line)
        real = ~guessed[:, self.clues] @ self.bits
        keys = np.where(real & self.main == self.main, WHOLE_ROW, real & self.main)
        nearest = np.empty((len(rows), self.count), np.intp)
        for key in np.unique(keys).tolist():
            some = keys == key
            nearest[some] = self._nearest(key, clue_values[some], expected[some])

        above = expected[:, None] - self.expected[nearest]
        if self.step and (partial := keys != WHOLE_ROW).any():
            masks, which = np.unique(real[partial], return_inverse=True)
            lines = self.model.lines_from(self.clues, masks[:, None] & self.bits > 0, self.target)
            offsets = clue_values[partial, None] - self.clue_values[nearest[partial]]
            above[partial] = _dot(offsets, lines[which, None])
        offers = self.values[nearest, 0] + self.step * above
        order = np.argsort(offers, axis=1, kind="stable")
        each = np.arange(len(rows))
        taken = each, order[each, self._places(rows)]
        lent = self.values[nearest[taken]]
        lent[:, 0] = offers[taken].clip(self.values[:, 0].min(), self.values[:, 0].max())
        return lent
