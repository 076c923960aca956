"""What `oddkit run` costs, start-up and report included: a sweep, tiny cells, and whole tables."""

import contextlib
import csv
import importlib
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

import click
import psutil

from benchmarks.harness import duration, isolated, print_table, run_limited

SWEPT = ("odin", "knn", "lof", "loop", "inflo")
K_VALUES = list(range(5, 101, 5))
PARTS = ("sweep", "tiny", "many", "tables")
_TIMEOUT = 3600


class Run(NamedTuple):
    """A finished `oddkit run`."""

    seconds: float
    cells: list[dict[str, str]]

    @property
    def in_detectors(self) -> float:
        """The seconds of the cells' own fitting and scoring."""
        return sum(float(cell["fit_seconds"]) + float(cell["score_seconds"]) for cell in self.cells)


@click.command()
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="ADBench's tables.")
@click.option(
    "--only", type=click.Choice(PARTS), help="Run one part. `tiny` and `many` need no data."
)
@click.option("--every", default=1, help="Time the sweep's baselines at every Nth k, and scale up.")
def main(data: Path | None, only: str | None, every: int) -> None:
    """Time `oddkit run` on a sweep over k, on tiny cells, on 200 tables and on whole tables."""
    if data and only in (None, "sweep"):
        _sweep(data.resolve() / "campaign.npz", every)
    if only in (None, "tiny"):
        _tiny()
    if only in (None, "many"):
        _many()
    if data and only in (None, "tables"):
        _tables(data.resolve())


def separate_fits(library: str, file: str, k_values: list[int]) -> float:
    """Seconds to fit each detector at each k from scratch, imports and loading aside."""
    import numpy as np
    from sklearn.preprocessing import scale

    import oddkit

    X = scale(np.load(file)["X"])
    if library == "oddkit":
        classes: list[Any] = [oddkit.get(name) for name in SWEPT]
    else:
        modules = {name: importlib.import_module(f"pyod.models.{name}") for name in ("knn", "lof")}
        classes = [getattr(module, name.upper()) for name, module in modules.items()]
    start = time.perf_counter()
    for detector in classes:
        for k in k_values:
            detector(n_neighbors=k).fit(X)
    return time.perf_counter() - start


def _sweep(file: Path, every: int) -> None:
    detectors = [{"name": name, "grid": {"n_neighbors": K_VALUES}} for name in SWEPT]
    run = _run({"datasets": [str(file)], "detectors": detectors})
    work = run.in_detectors + max(float(cell["shared_seconds"]) for cell in run.cells)
    sample = K_VALUES[every // 2 :: every]
    rows = [("`oddkit run`, 100 cells", duration(run.seconds), "", "")]
    rows.append(("its search and fits alone", duration(work), "", ""))
    for library, label in [
        ("oddkit", "100 separate fits"),
        ("pyod", "PyOD's KNN and LOF, 40 fits"),
    ]:
        target = "benchmarks.sweeps:separate_fits"
        if seconds := isolated(target, library, str(file), sample, timeout=_TIMEOUT):
            seconds *= len(K_VALUES) / len(sample)
            ratios = f"{seconds / run.seconds:.1f}x", f"{seconds / work:.1f}x"
            rows.append((label, duration(seconds), *ratios))
    print_table([f"sweep on {file.stem}", "time", "÷ the command", "÷ its search and fits"], rows)


def _tiny() -> None:
    grid = {"n_neighbors": list(range(3, 28))}
    swept = [{"name": name, "grid": grid} for name in ("odin", "abod", "knn", "lof")]
    configs: dict[str, dict[str, Any]] = {
        "one cell": {"detectors": ["knn"]},
        "10,000 cells, one graph": {"detectors": swept, "seeds": list(range(100))},
        "10,000 cells, 100 splits": {
            "detectors": swept,
            "seeds": list(range(100)),
            "protocol": "holdout",
        },
    }
    rows = []
    for label, config in configs.items():
        run = _run(config | {"datasets": ["builtin:wine"]}, "--jobs", "1")
        own = run.in_detectors
        rows.append((label, duration(run.seconds), duration(own), f"{own / run.seconds:.0%}"))
    print_table(["builtin:wine, one worker", "time", "in detectors", "share"], rows)


def _many() -> None:
    tables = {
        "source": "builtin:mixture",
        "params": {"columns": 20},
        "grid": {"seed": list(range(200))},
    }
    own = ["knn", "lof", "odin", "loop", "abod", "ecod", "iforest", "hbos", "pca", "auto"]
    mixed = [*own[:5], *(f"pyod.{name}" for name in ("iforest", "copod", "loda", "pca", "ocsvm"))]
    rows = []
    for label, detectors in {"ten of oddkit's": own, "five, and five of PyOD's": mixed}.items():
        run = _run({"datasets": [tables], "detectors": detectors}, "--jobs", "1")
        work = run.in_detectors + sum({float(cell["shared_seconds"]) for cell in run.cells})
        rows.append((label, duration(run.seconds), duration(work), f"{work / run.seconds:.0%}"))
    print_table(["200 tables, one worker", "time", "in detectors", "share"], rows)


def _tables(folder: Path) -> None:
    config = {"datasets": [f"{folder}/*.npz"], "detectors": ["odin", "abod", "knn", "ecod"]}
    with ThreadPoolExecutor() as threads:
        job, peak = threads.submit(_run, config), 0
        while wait([job], timeout=0.02).not_done:
            with contextlib.suppress(psutil.NoSuchProcess):
                tree = psutil.Process().children(recursive=True)
                peak = max(peak, sum(process.memory_info().rss for process in tree))
    row = (len(job.result().cells), duration(job.result().seconds), f"{peak / 1e6:.0f} MB")
    print_table(["cells on whole tables", "time", "peak memory of all processes"], [row])


def _run(config: dict[str, Any], *options: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config.yaml")
        path.write_text(json.dumps(config))
        oddkit = Path(sys.executable).with_name("oddkit")
        start = time.perf_counter()
        finished = run_limited([oddkit, "run", path, "--out", folder, *options], _TIMEOUT)
        seconds = time.perf_counter() - start
        if finished.returncode:
            raise click.ClickException(finished.stderr)
        with Path(folder, "results.csv").open() as file:
            return Run(seconds, list(csv.DictReader(file)))
