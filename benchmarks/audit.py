"""`audit` beside `auto`: ROC AUC on labelled tables, time by width, and the cost of a reason."""

import tempfile
from pathlib import Path

import click
import numpy as np
from sklearn.metrics import roc_auc_score

import oddkit
from benchmarks.harness import best_time, duration, print_table
from benchmarks.planted_cells import mixed, plant
from oddkit.models import Model

NAMES = ("audit", "auto")
MOST_ROWS = 10_000


def roc_aucs(path: Path) -> list[float]:
    """Each detector's ROC AUC, on one draw from a table."""
    with np.load(path) as arrays:
        X, y = arrays["X"], arrays["y"]
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    return [roc_auc_score(y[rows], oddkit.create(n).fit(X[rows]).outlier_scores_) for n in NAMES]


def wide(columns: int, gaps: float) -> list[str]:
    """The time to fit and score 500 rows that mix five hidden factors."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 5)) @ rng.normal(size=(5, columns)) + rng.normal(size=(500, columns))
    X[rng.random(X.shape) < gaps] = np.nan
    seconds = best_time(lambda: oddkit.create("audit").fit(X))
    return [f"500 × {columns:,}", f"{gaps:.0%}", duration(seconds), duration(seconds / columns)]


def one_row() -> list[str]:
    """One wrong row from a loaded model: its score, and its score with its reason."""
    table, wrong = plant(mixed, 5000, 1, conditional=True, seed=0)
    row = table.loc[list(wrong)]
    with tempfile.TemporaryDirectory() as folder:
        oddkit.score(table, top=0, save=Path(folder, "model"))
        model = oddkit.load(Path(folder, "model"))
    assert isinstance(model, Model)
    alone = best_time(lambda: model.outlier_score(row))
    explained = best_time(lambda: oddkit.score(row, model=model).top.reason)
    return [duration(alone), duration(explained), f"{explained / alone:.1f}"]


@click.command()
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="ADBench's tables.")
def main(data: Path | None) -> None:
    """Time audit on wide tables and on one row; with --data, compare its ROC AUC with auto's."""
    shapes = [(columns, gaps) for columns in (500, 2000) for gaps in (0, 0.05)]
    print_table(["table", "gaps", "fit and score", "a column"], (wide(*each) for each in shapes))
    print_table(["score", "score and reason", "ratio"], [one_row()])
    if data:
        means = np.mean([roc_aucs(path) for path in sorted(data.glob("*.npz"))], axis=0)
        print_table(["", *NAMES], [["mean ROC AUC", *(f"{mean:.3f}" for mean in means)]])
