"""Each command but `score` as a whole process, beside the imports that any PyOD script pays for."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.harness import duration, print_table
from benchmarks.scoring import ODDKIT, measure

CONFIG = "configs/quickstart.yaml"
BASELINE = "import pyod.models.knn"


def _rows(folder: Path) -> Iterator[list[str]]:
    base_seconds, base_peak = measure(BASELINE, [], 3)
    yield [f"`{BASELINE}`", duration(base_seconds), f"{base_peak:.0f} MB", "1.00"]
    run, manual = folder / "run", folder / "manual"
    for label, arguments, repeats in (
        ("--help", ["--help"], 3),
        ("list", ["list"], 3),
        ("info abod", ["info", "abod"], 3),
        ("schema", ["schema"], 3),
        ("validate", ["validate", CONFIG], 3),
        ("run (the quick start)", ["run", CONFIG, "--out", run], 1),
        ("run, with nothing left to do", ["run", CONFIG, "--out", run], 1),
        ("report", ["report", run], 1),
        ("new-plugin", ["new-plugin", "timed"], 1),
        ("check odin", ["check", "odin"], 1),
        ("docs", ["docs", "--out", manual], 1),
    ):
        code = ODDKIT
        if label == "new-plugin":  # It writes into the working folder.
            code = f"import os, benchmarks.harness; os.chdir({str(folder)!r}); {code}"
        seconds, peak = measure(code, list(map(str, arguments)), repeats)
        yield [label, duration(seconds), f"{peak:.0f} MB", f"{seconds / base_seconds:.2f}"]


@click.command()
def main() -> None:
    """Time every command from start to exit."""
    with tempfile.TemporaryDirectory() as folder:
        print_table(["command", "time", "main process", "time ratio"], _rows(Path(folder)))
