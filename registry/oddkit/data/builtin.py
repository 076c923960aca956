"""Data that needs no download: three real tables from scikit-learn, and three generated ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from oddkit.data.dataset import Dataset
from oddkit.data.sources import DataSource

Labelled = tuple[np.ndarray, np.ndarray]


def thinned(table: str, anomalous_class: int, anomalies: int, seed: int) -> Labelled:
    """A classification table in which only a few rows of one class are kept, as the anomalies."""
    from sklearn import datasets

    X, classes = getattr(datasets, f"load_{table}")(return_X_y=True)
    y = classes == anomalous_class
    kept = ~y
    kept[np.random.default_rng(seed).choice(np.flatnonzero(y), anomalies, replace=False)] = True
    return X[kept], y[kept]


def four_clusters(seed: int) -> Labelled:
    """Clusters of unlike size and density in a plane, one of them small, and three far rows."""
    rng = np.random.default_rng(seed)
    clusters = [  # Centre, spread along each axis, rows.
        ((0.0, 0.0), (1.0, 1.0), 200),
        ((9.0, 1.0), (0.3, 0.3), 150),
        ((3.0, 9.0), (1.6, 0.6), 100),
        ((11.0, 8.0), (0.4, 0.4), 25),
    ]
    normal = np.vstack([rng.normal(centre, spread, (n, 2)) for centre, spread, n in clusters])
    return _stack(normal, np.array([[-6.0, 7.0], [6.0, -5.5], [16.0, 3.5]]))


def masking(spread: float, anomalies: int, seed: int) -> Labelled:
    """300 standard normal rows in 50 columns, and a far group whose members may hide each other."""
    rng = np.random.default_rng(seed)
    return _stack(rng.normal(0, 1, (300, 50)), rng.normal(6, spread, (anomalies, 50)))


def mixture(columns: int, noise: int, seed: int) -> Labelled:
    """500 rows in five Gaussian clusters of unlike spread, of which 25 stray from theirs.

    Anomalies have 1.5 times their cluster's spread in each of `columns`. The `noise` further
    columns are standard normal for every row, and so say nothing.
    """
    rng = np.random.default_rng(seed)
    y = np.arange(500) >= 475
    cluster = np.arange(len(y)) % 5
    spread = np.linspace(0.8, 1.2, 5)[cluster] * np.where(y, 1.5, 1.0)
    informative = rng.normal(rng.normal(0, 2, (5, columns))[cluster], spread[:, None])
    return np.hstack([informative, rng.normal(size=(len(y), noise))]), y


def _stack(normal: np.ndarray, anomalous: np.ndarray) -> Labelled:
    X = np.vstack([normal, anomalous])
    return X, np.arange(len(X)) >= len(normal)


def _count(default: int, minimum: int, maximum: int) -> dict[str, Any]:
    return {"type": "integer", "default": default, "minimum": minimum, "maximum": maximum}


MAKERS: dict[str, Callable[..., Labelled]] = {
    "wdbc": partial(thinned, "breast_cancer", 0),  # Malignant tumours.
    "wine": partial(thinned, "wine", 0),  # The first cultivar.
    "digits": partial(thinned, "digits", 9),
    "four-clusters": four_clusters,
    "masking": masking,
    "mixture": mixture,
}
SEED = {"seed": _count(0, 0, 2**32 - 1)}
OPTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "wdbc": {"anomalies": _count(20, 1, 212), **SEED},
    "wine": {"anomalies": _count(10, 1, 59), **SEED},
    "digits": {"anomalies": _count(20, 1, 180), **SEED},
    "four-clusters": SEED,
    "masking": {
        "spread": {"type": "number", "default": 0.05, "minimum": 0, "maximum": 1e6},
        "anomalies": _count(15, 1, 300),
        **SEED,
    },
    "mixture": {"columns": _count(10, 1, 10_000), "noise": _count(0, 0, 10_000), **SEED},
}


def load(name: str, **options: float) -> Dataset:
    """Make one of the built-in data sets."""
    defaults = {option: schema["default"] for option, schema in OPTIONS[name].items()}
    return Dataset(name, *MAKERS[name](**defaults | options))


SOURCE = DataSource("builtin", load, "Small real and generated sets; no download.", OPTIONS)
