"""Preparing a split's rows for the detectors, with what the training rows alone teach."""

import functools
from typing import Any

import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from oddkit.data import Dataset
from oddkit.errors import InputError
from oddkit.experiments.perturbations import noise
from oddkit.experiments.splitting import choose_rows, rows_sha256, scored
from oddkit.experiments.trials import Labels, SplitPlan
from oddkit.tables import Encoder, Preparation

_PUBLISHED_SCALERS = {"minmax": MinMaxScaler, "standard": StandardScaler}


class Split:
    """Training rows and test rows. Without test rows, the training rows are the ones scored."""

    def __init__(self, dataset: Dataset, plan: SplitPlan) -> None:
        rows = train, test = choose_rows(dataset, plan.recipe)
        if rows_sha256(rows) != plan.rows_sha256:
            raise InputError(
                f"The protocol {plan.recipe.protocol} gave other rows the second time. It must "
                "draw its random numbers from the seed that it is given."
            )
        self.plan, self.y = plan, dataset.y[scored(rows)]
        X = _with_noise(dataset.X, train, plan) if plan.noise_columns else dataset.X
        drop, keep, kinds = plan.columns
        preparation = Preparation(plan.scale, drop, keep, dict(kinds))
        self.tables = (
            preparation.fit_typed(_take(X, train)),
            None if test is None else preparation.typed(_take(X, test)),
        )

    def inputs(self, takes: str) -> tuple[Any, Any]:
        """The training rows and the test rows, as a detector that `takes` this wants them."""
        return self.tables if takes == "table" else self.matrices

    @functools.cached_property
    def matrices(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The two parts as finite numbers, read-only since many detectors take their turn."""
        encoder = Encoder("none" if self.plan.as_published else self.plan.scale)
        train_table, test_table = self.tables
        parts = [encoder.fit_transform(train_table)]
        parts += [] if test_table is None else [encoder.transform(test_table)]
        if self.plan.as_published:
            parts = list(map(_PUBLISHED_SCALERS[self.plan.scale]().fit(parts[0]).transform, parts))
        for part in parts:
            part.flags.writeable = False
        return parts[0], None if test_table is None else parts[1]

    @functools.cached_property
    def labels(self) -> Labels:
        """What the run folder keeps of it."""
        return Labels(self.plan.key, self.y.astype(np.uint8), self._test_in_train())

    def _test_in_train(self) -> float:
        train, test = self.tables
        if test is None:
            return 1.0
        seen = set(_row_bytes(train.values))
        return sum(map(seen.__contains__, _row_bytes(test.values))) / len(test)


def _take(X: Any, rows: np.ndarray) -> Any:
    whole = len(rows) == len(X) and np.array_equal(rows, np.arange(len(X)))
    return X if whole else X.take(rows, axis=0)


def _with_noise(X: Any, train: np.ndarray, plan: SplitPlan) -> Any:
    if isinstance(X, np.ndarray):
        return np.hstack([X, noise(X, train, plan.noise_columns, plan.recipe.seed)])
    import pandas as pd

    numbers = X.select_dtypes("number").drop(columns=list(plan.columns.drop), errors="ignore")
    values = numbers.to_numpy(np.float64, na_value=np.nan)
    added = pd.DataFrame(noise(values, train, plan.noise_columns, plan.recipe.seed), X.index)
    return pd.concat([X, added.add_prefix("irrelevant measure ")], axis=1)


def _row_bytes(rows: np.ndarray) -> list[bytes]:
    without_negative_zero = np.ascontiguousarray(rows + 0.0)
    return without_negative_zero.view(f"V{8 * rows.shape[1]}").ravel().tolist()
