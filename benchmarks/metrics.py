"""Each metric, beside the function that a PyOD user would call."""

from collections.abc import Callable

import click
import numpy as np

from benchmarks.harness import best_time, duration, isolated, print_table

NAMES = ("roc_auc", "average_precision", "precision_at_n")


def measure(rows: int, tied: bool) -> dict[str, tuple[float, float]]:
    """Our time and the peer's for each metric, with 5% anomalies."""
    from pyod.utils.utility import precision_n_scores
    from sklearn.metrics import average_precision_score, roc_auc_score

    from oddkit import registry

    rng = np.random.default_rng(0)
    y = (rng.permutation(rows) < rows // 20).astype(int)
    scores = rng.normal(y).round(1 if tied else 15)

    def seconds(compute: Callable[..., float]) -> float:
        return best_time(lambda: compute(y, scores), budget=0.2)

    peers = (roc_auc_score, average_precision_score, precision_n_scores)
    return {
        name: (seconds(registry.metrics.get(name).compute), seconds(peer))
        for name, peer in zip(NAMES, peers, strict=True)
    }


@click.command()
def main() -> None:
    """Time the metrics beside scikit-learn's, and precision at n beside PyOD's."""
    print_table(
        ["metric", "rows", "scores", "oddkit", "peer", "times as fast"],
        (
            [name, f"{rows:,}", kind, duration(ours), duration(peer), f"{peer / ours:.1f}"]
            for rows, kind in [(100, "real"), (40_000, "real"), (40_000, "tied"), (10**6, "real")]
            for name, (ours, peer) in (
                isolated("benchmarks.metrics:measure", rows, kind == "tied") or {}
            ).items()
        ),
    )
