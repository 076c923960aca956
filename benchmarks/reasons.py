"""How often the first reason names the cell that was made wrong."""

import operator
from collections.abc import Sequence

import click
import numpy as np

import oddkit
from benchmarks.harness import print_table
from benchmarks.planted_cells import KINDS, Maker, plant

CASES = [(make, False) for make in KINDS] + [(make, True) for make in KINDS if KINDS[make]]
ANOMALY_SHARE = 0.02


def hit_rate(
    detector: str, make: Maker, conditional: bool, rows: int, seeds: Sequence[int]
) -> tuple[float, float]:
    """The share of anomalies whose first reason is right, and the share that rank at the top.

    Every anomaly counts in the first, whether or not the detector ranked it high.
    """
    named: list[bool] = []
    found = []
    anomalies = int(rows * ANOMALY_SHARE)
    for seed in seeds:
        table, wrong = plant(make, rows, anomalies, conditional, seed)
        ranking = oddkit.score(table, detector, top=anomalies)
        found += [row in ranking.top_rows for row in wrong]
        firsts = [reasons[0].column for reasons in ranking.reasons(list(wrong))]
        named += map(operator.eq, firsts, wrong.values())
    return float(np.mean(named)), float(np.mean(found))


@click.command()
@click.option("--detector", "detectors", multiple=True, default=["auto", "knn", "lof", "iforest"])
@click.option("--rows", default=1000, show_default=True)
@click.option("--seeds", nargs=2, default=(100, 110), show_default=True, help="First and stop.")
def main(detectors: Sequence[str], rows: int, seeds: tuple[int, int]) -> None:
    """Right first reasons, and in brackets how many anomalies rank in the top 2%."""
    print_table(
        ["table", "wrong cell", *detectors],
        (
            [make.__name__, "odd given the others" if conditional else "extreme"]
            + [
                "{:.0%} ({:.0%})".format(*hit_rate(name, make, conditional, rows, range(*seeds)))
                for name in detectors
            ]
            for make, conditional in CASES
        ),
    )
