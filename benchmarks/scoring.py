"""`oddkit score`, beside what an analyst would otherwise run."""

import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np

from benchmarks.harness import (
    duration,
    isolated,
    print_table,
    run_limited,
)
from benchmarks.planted_cells import mixed, plant

IMPORTS = "import sklearn.ensemble, pandas"
PLAIN_SCRIPT = """
import sys
import pandas as pd
from sklearn.ensemble import IsolationForest

table = pd.read_csv(sys.argv[1], parse_dates=["filed"])
X = pd.get_dummies(table.assign(filed=table.filed.astype("int64")))
X = X.fillna(X.median())
table["score"] = -IsolationForest(random_state=0).fit(X).score_samples(X)
print(table.nlargest(20, "score"))
if sys.argv[2:]:
    table.to_csv(sys.argv[2], index=False)
"""
ODDKIT = "from oddkit.cli.main import main; main(standalone_mode=False)"
PEAK = "\nfrom benchmarks.harness import peak_megabytes; print(peak_megabytes())"


def write_claims(path: str, rows: int) -> None:
    """Twelve mixed columns, with one cell in a hundred missing from two of them."""
    table, _ = plant(mixed, rows, 20, conditional=True, seed=0)
    for seed, name in enumerate(["parts", "channel"]):
        table[name] = table[name].mask(np.random.default_rng(seed).random(rows) < 0.01)
    table.to_csv(path, index=False, float_format="%.10g")


def measure(
    code: str, arguments: Sequence[str], repeats: int, timeout: float = 120
) -> tuple[float, float]:
    """The best time of a whole Python process, and its peak megabytes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        finished = run_limited([sys.executable, "-c", code + PEAK, *arguments], timeout)
        times.append(time.perf_counter() - start)
        if finished.returncode:
            raise click.ClickException(finished.stderr)
    return min(times), float(finished.stdout.split()[-1])


def commands(folder: Path, rows: int) -> Iterator[list[str]]:
    """Each way to run the command, beside its baseline."""
    table, out, model = (str(folder / name) for name in ("claims.csv", "out.csv", "model.oddkit"))
    isolated("benchmarks.scoring:write_claims", table, rows)
    small = rows <= 10_000
    repeats = 3 if small else 1
    if small:
        baselines = [("the imports alone", *measure(IMPORTS, [], repeats))] * 2
    else:
        baselines = [
            ("plain script", *measure(PLAIN_SCRIPT, [table], repeats)),
            ("plain script with to_csv", *measure(PLAIN_SCRIPT, [table, out], repeats)),
        ]
    for options in (
        [],
        ["--contamination", "0.1"],
        ["--contamination", "0.1", "--out", out],
        ["--report", str(folder / "page.html")],
        ["--save", model],
        ["--model", model],
    ):
        seconds, peak = measure(ODDKIT, ["score", table, *options], repeats)
        name, base_seconds, base_peak = baselines["--out" in options]
        yield [
            f"{rows:,}",
            " ".join(option for option in options if not option.startswith(str(folder))) or "none",
            f"{duration(seconds)}, {peak:,.0f} MB",
            f"{name}: {duration(base_seconds)}, {base_peak:,.0f} MB",
            f"{seconds / base_seconds:.2f}",
        ]


@click.command()
@click.option("--rows", "sizes", multiple=True, default=[1000, 1_000_000], show_default=True)
def main(sizes: Sequence[int]) -> None:
    """Time whole `oddkit score` processes on generated claims."""
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["rows", "options", "oddkit score", "baseline", "time ratio"],
            (line for rows in sizes for line in commands(Path(folder), rows)),
        )
