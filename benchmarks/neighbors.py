"""Exact neighbour search beside the fastest of scikit-learn, SciPy, pykdtree and faiss."""

import math
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from benchmarks._searchers import THREADS, Job
from benchmarks.harness import duration, isolated, peak_megabytes, print_table

K = 20
ENVIRONMENT = dict.fromkeys(
    ("ODDKIT_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(THREADS)
)
TABLES = (
    *("cardio", "annthyroid", "smtp", "shuttle", "cover", "ALOI", "campaign", "mnist"),
    *("optdigits", "InternetAds", "CIFAR10_0"),
)
GAUSSIAN = ("200000x3", "30000x32", "20000x128")
VARIANTS: dict[str, Job] = {
    "new rows, k = 1": ("euclidean", 1, 2000),
    "new rows, k = 20": ("euclidean", 20, 2000),
    "new rows, k = 200": ("euclidean", 200, 2000),
    "one new row": ("euclidean", K, 1),
    "all rows, k = 1": ("euclidean", 1, 0),
    "all rows, k = 200": ("euclidean", 200, 0),
    "manhattan": ("manhattan", K, 0),
    "chebyshev": ("chebyshev", K, 0),
    "cosine": ("cosine", K, 0),
}
VARIANT_TABLES = ("smtp", "shuttle", "mnist")
VARIANT_GAUSSIAN = ("50000x3", "5000x64")


class Result(NamedTuple):
    seconds: float
    engine: str
    shape: list[int]
    peer_seconds: float
    peer: str

    @property
    def lead(self) -> float:
        return self.peer_seconds / self.seconds


def extra_memory(rows: int, columns: int) -> float:
    """The peak memory of a search beyond its table and its result, in tables."""
    from oddkit.neighbors.search import kneighbors

    X = np.random.default_rng(0).normal(size=(rows, columns))
    before = peak_megabytes()
    result = sum(array.nbytes for array in kneighbors(X, K))
    return ((peak_megabytes() - before) * 1e6 - result) / X.nbytes


def _measured(target: str, *arguments: object, isa: str = "avx512") -> Any:
    env = ENVIRONMENT | {"ODDKIT_ISA": isa}
    result = isolated(f"benchmarks.{target}", *arguments, timeout=600, env=env)
    if result is None:
        raise click.ClickException(f"Could not measure {arguments}.")
    return result


def _compare(source: str, jobs: list[Job]) -> list[Result]:
    ours = _measured("_searchers:time_oddkit", source, jobs)
    # The likely winner goes first, so that a sample can rule the others out.
    trees, scans = ["pykdtree", "cKDTree"], ["faiss", "scikit-learn"]
    best = [(math.inf, "")] * len(jobs)
    for library in trees + scans if ours[0][1] == "tree" else scans + trees:
        best = _measured("_searchers:time_peer", library, source, jobs, best)
    return [Result._make([*own, *peer]) for own, peer in zip(ours, best, strict=True)]


def _sources(data: Path | None, tables: tuple[str, ...]) -> dict[str, str]:
    if data is None:
        return {}
    found = {}
    for name in tables:
        if paths := [*data.rglob(f"*{name}.npz"), *data.resolve().parent.glob(f"*/{name}.npz")]:
            found[name] = str(paths[0].resolve())
        else:
            click.echo(f"Leaving out {name}: no such .npz file in or beside {data}.", err=True)
    return found


def _all_rows(sources: list[tuple[str, str]]) -> Iterator[list[str]]:
    jobs, leads = [("euclidean", K, 0)], []
    for name, source in sources:
        ((avx2_seconds, *_),) = _measured("_searchers:time_oddkit", source, jobs, isa="avx2")
        (result,) = _compare(source, jobs)
        leads.append((result.lead, result.peer_seconds / avx2_seconds))
        yield [
            name,
            "{:,} × {:,}".format(*result.shape),
            result.engine,
            duration(result.seconds),
            f"{result.peer}, {duration(result.peer_seconds)}",
            *(f"{lead:.1f}x" for lead in leads[-1]),
        ]
    means = [statistics.geometric_mean(column) for column in zip(*leads, strict=True)]
    yield ["geometric mean", "", "", "", "", *(f"**{mean:.1f}x**" for mean in means)]


def _variants(sources: dict[str, str]) -> Iterator[list[str]]:
    columns = [_compare(source, list(VARIANTS.values())) for source in sources.values()]
    for variant, *results in zip(VARIANTS, *columns, strict=True):
        yield [variant, *(f"{duration(result.seconds)}, {result.lead:.1f}x" for result in results)]


@click.command()
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of ADBench's tables. Without it, only generated tables are used.",
)
@click.option("--part", type=click.Choice(["shapes", "variants", "memory"]), help="Just one table.")
def main(data: Path | None, part: str | None) -> None:
    """Time exact neighbour search beside the fastest peer."""
    if part in (None, "shapes"):
        sources = [*_sources(data, TABLES).items(), *(("Gaussian", shape) for shape in GAUSSIAN)]
        header = ["table", "shape", "engine", "oddkit", "fastest peer", "lead", "lead on AVX2"]
        print_table(header, _all_rows(sources))
    if part in (None, "variants"):
        tables = _sources(data, VARIANT_TABLES) or {f"Gaussian {s}": s for s in VARIANT_GAUSSIAN}
        print_table(["search", *tables], _variants(tables))
    if part in (None, "memory"):
        shapes = ((2_000_000, 2), (2_000_000, 8), (50_000, 32), (20_000, 512))
        rows = (
            [f"{n:,} × {d}", f"{_measured('neighbors:extra_memory', n, d):.1f}x"] for n, d in shapes
        )
        print_table(["shape", "peak memory beyond table and result, in tables"], rows)
