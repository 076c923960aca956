"""Studies of robustness and growth: each changes a split by a level."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddkit.errors import InputError, TooFewRows
from oddkit.protocols import Rows


class Variant(NamedTuple):
    """One level of one study. The default is the data as it is."""

    perturbation: str = ""
    level: float | None = None


@dataclass(frozen=True)
class Perturbation:
    """A key of a config's `perturb`.

    Attributes:
        axis: What a figure's axis says.
        description: Sentences for captions and the schema.
        level: The JSON Schema of a level.
        change_rows: Takes a split's rows, the labels, the level and a generator.
        neutral: The highest level that changes nothing, if there is one.
        mildest: Picks the level that is nearest to the data as it is.
    """

    axis: str
    description: str
    level: Mapping[str, Any]
    change_rows: Callable[[Rows, np.ndarray, Any, np.random.Generator], Rows]
    neutral: float | None = None
    mildest: Callable[[Sequence[float]], float] = min

    def is_neutral(self, level: float) -> bool:
        """Whether this level leaves the data as it is."""
        return self.neutral is not None and level <= self.neutral


def variants(perturb: Mapping[str, Sequence[float]]) -> list[Variant]:
    """The studies' levels, one study at a time. They share the data as it is."""
    found = [
        Variant() if PERTURBATIONS[name].is_neutral(level) else Variant(name, level)
        for name, levels in perturb.items()
        for level in levels
    ]
    return list(dict.fromkeys(found)) or [Variant()]


def baseline(perturb: Mapping[str, Sequence[float]]) -> Variant:
    """The variant for tables and tests: the data as it is, or the first study's mildest level."""
    if Variant() in variants(perturb):
        return Variant()
    name, levels = next(iter(perturb.items()))
    return Variant(name, PERTURBATIONS[name].mildest(levels))


def level_in(study: str, levels: Sequence[float], variant: Variant) -> float | None:
    """What a study's column of the results says of a variant."""
    if variant.perturbation == study:
        return variant.level
    return next(filter(PERTURBATIONS[study].is_neutral, levels), PERTURBATIONS[study].neutral)


def noise(numbers: np.ndarray, train: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Columns that are each uniform over the training range of one of `numbers`' columns.

    A higher count only adds columns, so the levels of a study differ in nothing else.
    """
    finite = np.where(np.isfinite(seen := numbers[train]), seen, np.nan)
    lows, highs = np.fmin.reduce(finite, axis=0), np.fmax.reduce(finite, axis=0)
    ranges = [(low, high) for low, high in zip(lows, highs, strict=True) if low < high] or [(0, 1)]
    generator = np.random.default_rng([seed, 2])
    columns = np.empty((len(numbers), count))
    for column in columns.T:
        low, high = ranges[generator.integers(len(ranges))]
        share = generator.random(len(numbers))
        column[:] = low * (1 - share) + high * share
    return columns


def _duplicate_anomalies(rows: Rows, y: np.ndarray, times: int, _: np.random.Generator) -> Rows:
    def repeat(part: np.ndarray) -> np.ndarray:
        return part.repeat(np.where(y[part] == 1, times, 1))

    train, test = rows
    return repeat(train), None if test is None else repeat(test)


def _contaminate(rows: Rows, y: np.ndarray, share: float, generator: np.random.Generator) -> Rows:
    train, test = rows
    if test is None:
        raise InputError(
            "train_contamination needs a protocol with a test part, such as `one-class`."
        )
    normal, own = train[y[train] == 0], train[y[train] == 1]
    wanted = round(len(normal) * share / (1 - share))
    if wanted == len(own):
        return rows
    tested = np.unique(test[y[test] == 1])
    unused = np.setdiff1d(np.flatnonzero(y), np.append(own, tested))
    own, unused, tested = map(generator.permutation, (own, unused, tested))
    moved = tested[: np.clip(wanted - len(own) - len(unused), 0, len(tested) // 2)]
    available = np.concatenate([own, unused, moved])
    if not len(available):
        raise TooFewRows("Its only anomaly is needed for the test.")
    # As large a share of the normal rows leaves the test, or precision would fall with the level.
    stays = ~np.isin(test, moved)
    gone = np.mean(~stays[y[test] == 1])
    test_normal = generator.permutation(np.flatnonzero(y[test] == 0))
    stays[test_normal[: int(gone * len(test_normal))]] = False
    return generator.permutation(np.append(normal, np.resize(available, wanted))), test[stays]


def _thin(rows: Rows, y: np.ndarray, count: int, generator: np.random.Generator) -> Rows:
    def sample(part: np.ndarray, size: int) -> np.ndarray:
        order = generator.permutation(len(part))
        normal, anomalies = order[y[part[order]] == 0], order[y[part[order]] == 1]
        kept = min(max(round(size * len(anomalies) / len(part)), 1), len(anomalies), size)
        return part[np.sort(np.append(normal[: size - kept], anomalies[:kept]))]

    train, test = rows
    total = len(train) + (0 if test is None else len(test))
    if count > total:
        raise TooFewRows(f"It has {total:,} rows to split, fewer than the level of {count:,}.")
    for_training = round(count * len(train) / total)
    return sample(train, for_training), None if test is None else sample(test, count - for_training)


PERTURBATIONS = {
    "noise_columns": Perturbation(
        "Irrelevant columns per real column",
        "Columns are added, each uniform over the range of a real one.",
        {"type": "number", "minimum": 0, "maximum": 100},
        lambda rows, *_: rows,
        neutral=0,
    ),
    "duplicated_anomalies": Perturbation(
        "Times that each anomaly occurs",
        "Each anomaly is repeated within its own part of the split.",
        {"type": "integer", "minimum": 0, "maximum": 100},
        _duplicate_anomalies,
        neutral=1,
    ),
    "train_contamination": Perturbation(
        "Share of anomalies in the training rows",
        "Anomalies are added to the training rows, or removed. Up to half of the test's are moved "
        "there, and repeated if they are too few; the test keeps its share of anomalies.",
        {"type": "number", "minimum": 0, "maximum": 0.5},
        _contaminate,
    ),
    "rows": Perturbation(
        "Rows",
        "The training and test rows together are thinned at random, keeping their proportions.",
        {"type": "integer", "minimum": 4},
        _thin,
        mildest=max,
    ),
}
