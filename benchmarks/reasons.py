"""How often the first reason names the cell that was made wrong."""

from collections.abc import Sequence

import click
import numpy as np

import oddkit
from benchmarks.harness import print_table
from benchmarks.planted_cells import AMBIGUOUS, KINDS, Maker, plant

CASES = [(make, False) for make in KINDS]
CASES += [(make, True) for make, determined in (KINDS | AMBIGUOUS).items() if determined]
ANOMALY_SHARE = 0.02


def hit_rates(detector: str, make: Maker, conditional: bool, rows: int, seeds: range) -> str:
    """How often the wrong cell is named first, is named at all, and puts its row at the top.

    Every anomaly counts, whether or not the detector ranked it high.
    """
    hits = []
    anomalies = int(rows * ANOMALY_SHARE)
    for seed in seeds:
        table, wrong = plant(make, rows, anomalies, conditional, seed)
        ranking = oddkit.score(table, detector, top=anomalies)
        for (row, name), reasons in zip(wrong.items(), ranking.reasons(list(wrong)), strict=True):
            named = [reason.column for reason in reasons]
            hits.append((named[0] == name, name in named, ranking.ranks[row] <= anomalies))
    return " / ".join(f"{100 * share:.0f}" for share in np.mean(hits, axis=0))


@click.command()
@click.option("--detector", "detectors", multiple=True, default=["audit", "auto", "knn"])
@click.option("--rows", default=1000, show_default=True)
@click.option("--seeds", nargs=2, default=(100, 103), show_default=True, help="First and stop.")
def main(detectors: Sequence[str], rows: int, seeds: tuple[int, int]) -> None:
    """Percent of anomalies: wrong cell named first / named at all / row ranked in the top 2%."""
    print_table(
        ["table", "wrong cell", *detectors],
        (
            [make.__name__, "odd given the others" if conditional else "extreme"]
            + [hit_rates(name, make, conditional, rows, range(*seeds)) for name in detectors]
            for make, conditional in CASES
        ),
    )
