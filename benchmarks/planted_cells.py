"""Generated tables in which each anomaly is an ordinary row with one wrong cell."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator

Maker = Callable[[Generator, int], pd.DataFrame]


def independent(rng: Generator, rows: int) -> pd.DataFrame:
    """Ten unrelated columns: bell-shaped, flat, skewed and counted."""
    draws = (rng.normal, rng.uniform, lambda size: rng.gamma(4, size=size))
    values = [draws[index % 3](size=rows) * 10 ** (index % 4) for index in range(9)]
    return _numbered(np.column_stack([*values, rng.poisson(6, rows)]))


def correlated(rng: Generator, rows: int) -> pd.DataFrame:
    """Ten columns that all mix the same three hidden factors."""
    loadings = rng.normal(size=(3, 10))
    loadings /= np.linalg.norm(loadings, axis=0)
    return _numbered(rng.normal(size=(rows, 3)) @ loadings + rng.normal(0, 0.15, (rows, 10)))


def curved(rng: Generator, rows: int) -> pd.DataFrame:
    """Five columns along one bent line, and three of noise."""
    t = rng.uniform(-1, 1, rows)
    line = np.column_stack([t, t**2, np.sin(3 * t), np.cos(4 * t), np.exp(t)])
    noise = rng.normal(size=(rows, 3))
    return _numbered(np.hstack([line + rng.normal(0, 0.04, line.shape), noise]))


def clustered(rng: Generator, rows: int) -> pd.DataFrame:
    """Five clusters of different sizes in eight columns."""
    cluster = rng.choice(5, rows, p=[0.35, 0.25, 0.2, 0.12, 0.08])
    return _numbered(rng.normal(0, 5, (5, 8))[cluster] + rng.normal(size=(rows, 8)))


def categorical(rng: Generator, rows: int) -> pd.DataFrame:
    """Four category columns that follow from one hidden group, and two that do not."""
    group = rng.integers(0, 6, rows)
    codes = [rng.permutation(6)[group] % size for size in (6, 6, 5, 4)]
    codes += [rng.integers(0, size, rows) for size in (2, 3)]
    return _numbered(np.array(list("ABCDEF"))[np.column_stack(codes)])


def mixed(rng: Generator, rows: int) -> pd.DataFrame:
    """Insurance claims: twelve columns of numbers, categories and dates, partly related."""
    cover = rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    size = rng.normal(size=rows)
    hours = np.array([2.0, 6, 14, 30])[cover] * np.exp(0.2 * size + rng.normal(0, 0.04, rows))
    parts = np.array([150, 400, 1100, 2500])[cover] * np.exp(0.2 * size + rng.normal(0, 0.06, rows))
    age = rng.integers(19, 80, rows)
    licensed = np.maximum(0, age - 18 - rng.poisson(2, rows))
    return pd.DataFrame(
        {
            "filed": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D"),
            "region": rng.choice(["North", "East", "South", "West"], rows),
            "channel": rng.choice(["app", "phone", "broker"], rows, p=[0.5, 0.3, 0.2]),
            "damage": np.array(["glass", "dent", "collision", "flood"])[cover],
            "workshop": np.array(["mobile", "body shop", "dealer", "dealer"])[cover],
            "driver_age": age,
            "years_licensed": licensed,
            "years_insured": np.maximum(0, licensed - rng.poisson(2, rows)),
            "labour_hours": hours.round(1),
            "parts": parts.round(2),
            "amount": (parts + 70 * hours * rng.normal(1, 0.05, rows)).round(2),
            "days_to_settle": rng.poisson(12, rows),
        }
    )


def product(rng: Generator, rows: int) -> pd.DataFrame:
    """Quantity, price and their product, and three columns of noise."""
    quantity, price = rng.integers(1, 20, rows), rng.lognormal(3, 0.5, rows)
    return _numbered(np.c_[quantity, price, quantity * price, rng.normal(size=(rows, 3))])


def pair(rng: Generator, rows: int) -> pd.DataFrame:
    """Two columns that follow each other, and four of noise."""
    values = rng.normal(size=(rows, 6))
    values[:, 1] = values[:, 0] + 0.15 * values[:, 1]
    return _numbered(values)


# For each kind of table, the columns that the others determine.
KINDS: dict[Maker, list[str]] = {
    independent: [],
    correlated: [f"c{index}" for index in range(10)],
    curved: [f"c{index}" for index in range(5)],
    clustered: [f"c{index}" for index in range(8)],
    categorical: [f"c{index}" for index in range(4)],
    mixed: [
        *("damage", "workshop", "driver_age", "years_licensed", "years_insured"),
        *("labour_hours", "parts", "amount"),
    ],
}
# Here a wrong row can be mended in more than one cell, and nothing in it tells which was wrong.
AMBIGUOUS: dict[Maker, list[str]] = {product: ["c0", "c1", "c2"], pair: ["c0", "c1"]}


def plant(
    make: Maker, rows: int, anomalies: int, conditional: bool, seed: int
) -> tuple[pd.DataFrame, dict[int, str]]:
    """Return a table, and the wrong column of each anomalous row.

    A wrong cell is either extreme (far outside its column, or a new category) or, if
    `conditional`, another row's everyday value that does not fit this row.
    """
    rng = np.random.default_rng(seed)
    clean = make(rng, rows)
    table = clean.astype(dict.fromkeys(clean.select_dtypes("integer"), float))
    names = (KINDS | AMBIGUOUS)[make] if conditional else list(clean)
    wrong = {int(row): str(rng.choice(names)) for row in rng.choice(rows, anomalies, replace=False)}
    for row, name in wrong.items():
        spoil = _misplaced if conditional else _extreme
        table.loc[row, name] = spoil(rng, clean[name], row)
    return table, wrong


def _extreme(rng: Generator, column: pd.Series, row: int) -> object:
    if pd.api.types.is_string_dtype(column):
        return f"Z{row}"
    value = column.mean() + rng.choice([-1, 1]) * rng.uniform(5, 8) * column.std()
    return value.floor("D") if isinstance(value, pd.Timestamp) else round(value, 2)


def _misplaced(rng: Generator, column: pd.Series, row: int) -> object:
    if pd.api.types.is_string_dtype(column):
        return rng.choice(column[column != column[row]].unique())
    ends = column.quantile([0.05, 0.95], interpolation="nearest")
    return max(ends, key=lambda end: abs(end - column[row]))


def _numbered(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values, columns=[f"c{index}" for index in range(values.shape[1])])
