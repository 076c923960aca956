"""Choosing a split's rows. Planning does it to key and size the trials, and a worker again."""

import hashlib
from typing import NamedTuple

import numpy as np

from oddkit import registry
from oddkit.data import Dataset
from oddkit.errors import InputError, TooFewRows
from oddkit.experiments.perturbations import PERTURBATIONS, Variant
from oddkit.protocols import Rows


class Recipe(NamedTuple):
    """All that chooses the rows of a data set."""

    protocol: str
    test_size: float
    seed: int
    variant: Variant = Variant()


def choose_rows(dataset: Dataset, recipe: Recipe) -> Rows:
    """Split by the protocol, and then perturb."""
    protocol = registry.protocols.get(recipe.protocol)
    share = () if protocol.test_size is None else (recipe.test_size,)
    train, test = protocol.split(dataset, recipe.seed, *share)
    rows = _checked(
        (_positions(train, dataset), None if test is None else _positions(test, dataset)), dataset
    )
    if name := recipe.variant.perturbation:
        generator = np.random.default_rng([recipe.seed, 1])
        changed = PERTURBATIONS[name].change_rows(rows, dataset.y, recipe.variant.level, generator)
        return _checked(changed, dataset)
    return rows


def scored(rows: Rows) -> np.ndarray:
    """The rows whose scores are measured."""
    return rows[0] if rows[1] is None else rows[1]


def rows_sha256(rows: Rows) -> str:
    """Hash the choice itself, so that seeds which choose alike share their searches."""
    train, test = rows
    positions = train if test is None else np.concatenate([train, [-1], test])
    return hashlib.sha256(positions.astype("<i8").tobytes()).hexdigest()


def _positions(chosen: object, dataset: Dataset) -> np.ndarray:
    try:
        return np.arange(len(dataset.y))[np.ravel(chosen)]  # type: ignore[call-overload]
    except IndexError as error:
        raise InputError(f"a split must be positions of rows: {error}.") from None


def _checked(rows: Rows, dataset: Dataset) -> Rows:
    y = dataset.y[scored(rows)]
    if len(rows[0]) < 2 or not 0 < y.sum() < len(y):
        raise TooFewRows(
            f"The split leaves {len(rows[0]):,} rows for training, and {y.sum():,} anomalies among "
            f"{len(y):,} for the test."
        )
    return rows
