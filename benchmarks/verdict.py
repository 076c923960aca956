"""How often a clean table gets a finding that stands out, and how often a gross error does."""

from collections.abc import Callable, Sequence

import click
import numpy as np
import pandas as pd
from scipy import stats

import oddkit
from benchmarks.harness import print_table

WORDS = np.array(["north", "south", "east", "west", "alpha", "beta", "gamma", "red", "green"])

# Each turns standard normal values into a column. `clusters` has each row's, from 0 to 2.
Family = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def _category(normal: np.ndarray, _: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    weights = np.arange(1, rng.integers(3, len(WORDS) + 2)) ** -1.3
    return WORDS[np.searchsorted(weights.cumsum()[:-1] / weights.sum(), stats.norm.cdf(normal))]


FAMILIES: dict[str, Family] = {
    "normal": lambda z, _, rng: (50 + 10 * z).round(2),
    "log-normal": lambda z, _, rng: np.exp(5 + rng.uniform(0.3, 1.2) * z).round(2),
    "gamma": lambda z, _, rng: stats.gamma.ppf(stats.norm.cdf(z), rng.uniform(1, 4)).round(3),
    "counts": lambda z, _, rng: stats.poisson.ppf(stats.norm.cdf(z), rng.choice([0.5, 3, 20])),
    "mixtures": lambda z, clusters, rng: (z + rng.normal(0, 5, 3)[clusters]).round(3),
    "categories": _category,
}


def clean_table(family: str, rows: int, seed: int) -> pd.DataFrame:
    """Three to eight columns of one family, or of any if it is `mixed`; dependent for odd seeds."""
    rng = np.random.default_rng([seed, rows, len(family)])
    normal = rng.normal(size=(rows, rng.integers(3, 9)))
    if seed % 2:
        normal += 2 * rng.normal(size=(rows, 2)) @ rng.normal(size=(2, normal.shape[1]))
        normal /= normal.std(axis=0)
    clusters = rng.choice(3, rows, p=[0.6, 0.3, 0.1])
    families = rng.choice(list(FAMILIES) if family == "mixed" else [family], normal.shape[1])
    return pd.DataFrame(
        {f"c{at}": FAMILIES[each](normal[:, at], clusters, rng) for at, each in enumerate(families)}
    )


def outcomes(family: str, rows: int, seed: int, detector: str) -> tuple[bool, bool]:
    """Whether the clean table has a finding, and whether a tenfold total then stands out."""
    table, rng = clean_table(family, rows, seed), np.random.default_rng(seed)
    alarm = len(oddkit.score(table, detector, top=0).found) > 0
    table["size"] = rng.lognormal(3, 0.5, rows).round(2)
    table["total"] = (12 * table["size"] * rng.normal(1, 0.05, rows)).round(2)
    table.loc[0, "total"] *= 10
    return alarm, 0 in oddkit.score(table, detector, top=0).stands_out


@click.command()
@click.option("--detector", default="audit", show_default=True)
@click.option("--rows", "sizes", multiple=True, default=[200, 2000, 20_000], show_default=True)
@click.option("--seeds", default=10, show_default=True)
def main(detector: str, sizes: Sequence[int], seeds: int) -> None:
    """Of so many tables: clean ones with a finding / tenfold errors that stand out."""

    def counts(family: str, rows: int) -> str:
        alarms, hits = np.sum([outcomes(family, rows, s, detector) for s in range(seeds)], axis=0)
        return f"{alarms} / {hits}"

    print_table(
        ["columns", *(f"{rows:,} rows" for rows in sizes)],
        ([family, *(counts(family, rows) for rows in sizes)] for family in [*FAMILIES, "mixed"]),
    )
