import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oddkit import Detector, Reference, parameter
from oddkit.neighbors import in_parallel, slices
from oddkit_detectors._pieces import exactly_summable
from oddkit_detectors._tails import (
    Tails,
    is_skewed_left,
    levels_of,
    seem_to_have_few_values,
    tails_among,
    tails_within,
)


class ECODDetector(Detector):
    r"""ECOD: a row is unusual when its values lie in the tails of their columns.

    ## Formula

    $L_j$ is the share of column $j$'s training values at or below $x_j$, and $R_j$ the share at
    or above it; an empty tail counts as $1 / 2n$. $S_j$ is $L_j$ where the column is skewed to
    the left, and otherwise $R_j$.

    $$\text{score}(x) = \max\left(-\sum_j \log L_j, -\sum_j \log R_j, -\sum_j \log S_j\right)$$

    ## When to use it

    On large or wide tables whose anomalies are extreme in several columns. It needs no scaling
    and no tuning, and says which columns made the score.

    ## When it fails

    It sees one column at a time, so it misses odd combinations of ordinary values, and values in
    a gap between clusters. A value far past the end of a column counts little more than the end.

    ## Differences from other libraries

    PyOD sums each column's larger term, which is `variant: pyod`; for a column whose skewness is
    exactly 0 it adds both terms. It also pools new rows with the training rows, so a row's score
    depends on its batch. Here the tails are fixed at fit.
    """

    name = "ecod"
    capabilities = (
        "scores-new-rows",
        "deterministic",
        "column-scale-invariant",
        "explains-by-column",
        "stores-state",
    )
    state_holds_rows = False  # Each column is sorted on its own.
    complexity = "O(n d log n) time; O(n d) memory"
    references = (
        Reference(
            authors=(
                "Zheng Li",
                "Yue Zhao",
                "Xiyang Hu",
                "Nicola Botta",
                "Cezar Ionescu",
                "George H. Chen",
            ),
            title="ECOD: unsupervised outlier detection using empirical cumulative distribution "
            "functions",
            venue="IEEE Transactions on Knowledge and Data Engineering",
            year=2022,
            doi="10.1109/TKDE.2022.3159580",
        ),
    )

    variant: str = parameter(
        "paper",
        "`paper` takes the largest of three sums; `pyod` sums each column's larger term.",
        enum=["paper", "pyod"],
    )

    def learn(self, X: np.ndarray) -> np.ndarray:
        shares = np.arange(len(X) + 1).clip(min=0.5) / len(X)
        self.surprise_ = exactly_summable(-np.log(shares))
        self.sorted_, self.skewed_left_ = np.empty(X.T.shape), np.empty(X.shape[1], dtype=bool)

        few = seem_to_have_few_values(X)

        def learn_columns(columns: np.ndarray) -> list[np.ndarray]:
            values = np.ascontiguousarray(X.T[columns])
            if few[columns[0]] and (levels := levels_of(values)):
                self.sorted_[columns] = levels.ordered
                self.skewed_left_[columns] = is_skewed_left(levels.values, levels.counts)
                return [term.take(levels.places) for term in self._terms(levels.tails, columns)]
            ordered, tails = tails_within(values)
            self.sorted_[columns], self.skewed_left_[columns] = ordered, is_skewed_left(ordered)
            return self._terms(tails, columns)

        kinds = map(np.flatnonzero, (few, ~few))
        pieces = [kind[some] for kind in kinds for some in slices(len(kind), len(X))]
        return _largest_sum(learn_columns, pieces, len(X))

    def score_rows(self, X: np.ndarray) -> np.ndarray:
        def terms_of(columns: slice) -> list[np.ndarray]:
            return self._terms(tails_among(self.sorted_[columns], X.T[columns]), columns)

        return _largest_sum(terms_of, slices(X.shape[1], len(X)), len(X))

    def explain_columns(self, X: Any) -> np.ndarray:
        """Return each column's term in each row's score (n × d); a row's terms sum to its score."""
        rows = self.checked_rows(X)
        terms = np.stack(self._terms(tails_among(self.sorted_, rows.T), slice(None)))
        return terms[terms.sum(axis=1).argmax(axis=0), :, np.arange(len(rows))]

    def _terms(self, tails: Tails, columns: slice | np.ndarray) -> list[np.ndarray]:
        """The terms (columns × rows) of each of the sums that compete to be the score."""
        if self.variant == "pyod":
            return [self.surprise_.take(np.minimum(*tails))]
        left, right = map(self.surprise_.take, tails)
        return [left, right, np.where(self.skewed_left_[columns, None], left, right)]


def _largest_sum(
    terms_of: Callable[[Any], list[np.ndarray]], pieces: Sequence[Any], rows: int
) -> np.ndarray:
    sums, adding = np.zeros((3, rows)), threading.Lock()

    def add(columns: Any) -> None:
        for total, term in zip(sums, terms_of(columns), strict=False):
            part = term[0] if len(term) == 1 else term.sum(axis=0)
            with adding:
                total += part

    in_parallel(add, pieces)
    return sums.max(axis=0)
