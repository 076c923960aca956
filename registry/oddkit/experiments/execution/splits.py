"""Protocols: which rows a detector is fitted on, and which it scores."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler

from oddkit.data import Dataset
from oddkit.errors import InputError
from oddkit.experiments.trials import SplitPlan
from oddkit.tables import Preparation

ADBENCH_FEWEST_ROWS = 1_000
ADBENCH_MOST_ROWS = 10_000

# Every split of a table has the same ones. Weak, so that a worker's last table can be freed.
_identifiers_of: WeakKeyDictionary[Dataset, list[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Split:
    """Prepared rows. Without `test` rows, the training rows are the ones scored."""

    train: np.ndarray
    test: np.ndarray | None
    y: np.ndarray

    def __post_init__(self) -> None:
        for rows in (self.train, self.test):
            if rows is not None:
                rows.flags.writeable = False  # Many detectors take their turn on these.

    def test_in_train(self) -> float:
        """The share of test rows that equal a training row."""
        if self.test is None:
            return 1.0
        seen = set(_row_bytes(self.train))
        return sum(row in seen for row in _row_bytes(self.test)) / len(self.test)


def make_split(dataset: Dataset, plan: SplitPlan) -> Split:
    """Choose the rows, and prepare them with what the training rows alone teach."""
    if plan.protocol == "all-rows":
        return Split(Preparation(scale=plan.scale).fit_transform(dataset.X), None, dataset.y)
    train_rows, test_rows = _choose_rows(dataset.y, plan)
    scale = "none" if plan.protocol == "adbench" else plan.scale
    preparation = Preparation(scale=scale, drop=_identifiers(dataset))
    train = preparation.fit_transform(dataset.X.take(train_rows, axis=0))
    test = preparation.transform(dataset.X.take(test_rows, axis=0))
    if plan.protocol == "adbench":
        # The published figures depend on how this very scaler rounds.
        scaler = MinMaxScaler().fit(train)
        train, test = scaler.transform(train), scaler.transform(test)
    return Split(train, test, dataset.y[test_rows])


def _identifiers(dataset: Dataset) -> list[str]:
    """Judged on all rows: a sample's row numbers pass for measurements, and may tell the labels."""
    if isinstance(dataset.X, np.ndarray):
        return []
    if dataset not in _identifiers_of:
        columns = Preparation(scale="none").fit(dataset.X).columns
        _identifiers_of[dataset] = [c.name for c in columns if c.kind in ("identifier", "text")]
    return _identifiers_of[dataset]


def _choose_rows(y: np.ndarray, plan: SplitPlan) -> tuple[np.ndarray, np.ndarray]:
    stream = np.random.RandomState(plan.seed)
    rows = np.arange(len(y))
    if plan.protocol == "adbench" and len(rows) < ADBENCH_FEWEST_ROWS:
        rows = stream.choice(rows, ADBENCH_FEWEST_ROWS, replace=True)
    elif plan.protocol == "adbench" and len(rows) > ADBENCH_MOST_ROWS:
        rows = stream.choice(rows, ADBENCH_MOST_ROWS, replace=False)
    counts = np.bincount(y[rows], minlength=2)
    if counts.min() >= 2:
        train, test = train_test_split(
            rows, test_size=plan.test_size, stratify=y[rows], random_state=stream
        )
        if y[test].min() != y[test].max():
            return (train[y[train] == 0] if plan.protocol == "novelty" else train), test
    raise InputError(
        f"With {counts[1]} anomalies and {counts[0]} normal rows, a stratified test part of "
        f"{plan.test_size:.0%} cannot hold both. Use `protocol: all-rows`."
    )


def _row_bytes(rows: np.ndarray) -> list[bytes]:
    without_negative_zero = np.ascontiguousarray(rows + 0.0)
    return without_negative_zero.view(f"V{8 * rows.shape[1]}").ravel().tolist()
