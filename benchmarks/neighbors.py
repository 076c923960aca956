"""Exact neighbour search beside the fastest of scikit-learn, SciPy, pykdtree and faiss."""

import math
import os
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import best_time, duration, isolated, peak_megabytes, print_table

Rows = NDArray[np.float64]
Search = Callable[[Rows, int], object]

K = 20
THREADS = 2
TURNS = 2
ENVIRONMENT = dict.fromkeys(
    ("ODDKIT_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(THREADS)
)
TABLES = (
    *("cardio", "annthyroid", "smtp", "shuttle", "cover", "ALOI", "campaign", "mnist"),
    *("optdigits", "InternetAds", "CIFAR10_0"),
)
GAUSSIAN = ("200000x3", "30000x32", "20000x128")
# Metric, k, and how many new rows query a fitted index (0 for all rows against all rows).
VARIANTS = {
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
HOPELESS = 2.5  # A peer this many times behind the best one on a sample is not run in full.


def _load(source: str) -> Rows:
    if source.endswith(".npz"):
        X = np.load(source)["X"].astype(np.float64)
    else:
        X = np.random.default_rng(0).normal(size=[int(size) for size in source.split("x")])
    spread = X.std(axis=0)
    return np.ascontiguousarray((X - X.mean(axis=0)) / np.where(spread > 0, spread, 1))


def _sklearn(algorithm: str, X: Rows, metric: str) -> Search:
    from sklearn.neighbors import NearestNeighbors

    model = NearestNeighbors(algorithm=algorithm, metric=metric, n_jobs=THREADS).fit(X)
    return model.kneighbors


def _scipy(X: Rows, metric: str) -> Search:
    from scipy.spatial import cKDTree

    tree, p = cKDTree(X), {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[metric]
    return lambda queries, k: tree.query(queries, k, p=p, workers=min(THREADS, len(queries)))


def _pykdtree(X: Rows, metric: str) -> Search:
    from pykdtree.kdtree import KDTree

    return KDTree(X).query


def _faiss(X: Rows, metric: str) -> Search:
    import faiss

    name = {"euclidean": "L2", "manhattan": "L1", "chebyshev": "Linf"}[metric]
    index = faiss.IndexFlat(X.shape[1], getattr(faiss, f"METRIC_{name}"))
    index.add(X.astype(np.float32))
    return lambda queries, k: index.search(queries.astype(np.float32), k)


def _peers(metric: str, columns: int) -> dict[str, Callable[[Rows, str], Search]]:
    peers: dict[str, Callable[[Rows, str], Search]] = {
        "scikit-learn brute": partial(_sklearn, "brute"),
        "scikit-learn kd_tree": partial(_sklearn, "kd_tree"),
        "cKDTree": _scipy,
        "faiss": _faiss,
    }
    if metric == "euclidean" and columns <= 127:  # All that pykdtree accepts.
        peers["pykdtree"] = _pykdtree
    return peers


def _estimate(search: Search, queries: Rows, k: int) -> float:
    """Scale up the time of a sample that is large enough to hide the cost of a call."""
    search(queries[:1], k)
    size = 64
    while True:
        sample = np.ascontiguousarray(queries[:: max(1, len(queries) // size)])
        seconds = best_time(partial(search, sample, k), most=1)
        if (seconds > 0.05 and size > 64) or seconds > 0.2 or len(sample) == len(queries):
            return seconds * len(queries) / len(sample)
        size *= 4


def _hopeful_peers(
    X: Rows, queries: Rows | None, k: int, metric: str
) -> dict[str, Callable[[], object]]:
    """The whole job, for each peer that a sample does not rule out."""
    if metric == "cosine":  # Peers are fastest on unit rows, which they get for free.
        return _hopeful_peers(X / np.linalg.norm(X, axis=1, keepdims=True), None, k, "euclidean")
    peers = _peers(metric, X.shape[1])
    fitted = {name: build(X, metric) for name, build in peers.items()}
    asked = (X, k + 1) if queries is None else (queries, k)
    estimates = {name: _estimate(search, *asked) for name, search in fitted.items()}

    def run(name: str) -> None:
        (peers[name](X, metric) if queries is None else fitted[name])(*asked)

    bar = HOPELESS * min(estimates.values())
    return {name: partial(run, name) for name in peers if estimates[name] < bar}


def compare(source: str, metric: str, k: int, new_rows: int) -> dict[str, Any]:
    """Time one search: oddkit at its best, oddkit on AVX2 at most, and the fastest peer."""
    from oddkit.neighbors.search import Index, kneighbors

    X, queries = _load(source), None
    if new_rows:
        shuffled = np.random.default_rng(1).permutation(X)
        X, queries = shuffled[new_rows:], shuffled[:new_rows]
    index = Index(X, metric)
    budget = 0.1 if new_rows else 0.3

    def ours(isa: str) -> float:
        os.environ["ODDKIT_ISA"] = isa
        if new_rows:
            return best_time(lambda: index.nearest(k, queries), budget)
        return best_time(lambda: kneighbors(X, k, metric=metric), budget)

    # Turns alternate, because the speed of a shared machine drifts.
    peers = _hopeful_peers(X, queries, k, metric)
    best = avx2 = peer = math.inf
    for _ in range(TURNS):
        best, avx2 = min(best, ours("avx512")), min(avx2, ours("avx2"))
        seconds, name = min((best_time(job, budget), name) for name, job in peers.items())
        peer, peers = min(peer, seconds), {name: peers[name]}
    found = {"shape": X.shape, "engine": index.engine, "seconds": best, "name": name}
    return found | {"peer": peer, "ratio": peer / best, "avx2": peer / avx2}


def extra_memory(rows: int, columns: int) -> float:
    """The peak memory of a search beyond its table and its result, in tables."""
    from oddkit.neighbors.search import kneighbors

    X = np.random.default_rng(0).normal(size=(rows, columns))
    before = peak_megabytes()
    result = sum(array.nbytes for array in kneighbors(X, K))
    return ((peak_megabytes() - before) * 1e6 - result) / X.nbytes


def _measured(function: str, *arguments: object) -> Any:
    result = isolated(f"{__name__}:{function}", *arguments, timeout=300, env=ENVIRONMENT)
    if result is None:
        raise click.ClickException(f"Could not measure {arguments}.")
    return result


def _sources(data: Path | None, tables: tuple[str, ...]) -> dict[str, str]:
    found = {}
    for name in tables if data else ():
        assert data is not None
        if path := next(data.rglob(f"*{name}.npz"), None) or next(
            data.parent.glob(f"*/{name}.npz"), None
        ):
            found[name] = str(path.resolve())
        else:
            click.echo(f"Leaving out {name}: no such .npz file in or beside {data}.", err=True)
    return found


def _all_rows(sources: list[tuple[str, str]]) -> Iterator[list[str]]:
    results = []
    for name, source in sources:
        result = _measured("compare", source, "euclidean", K, 0)
        results.append(result)
        yield [
            name,
            "{:,} × {:,}".format(*result["shape"]),
            result["engine"],
            duration(result["seconds"]),
            f"{result['name']}, {duration(result['peer'])}",
            *(f"{result[key]:.1f}x" for key in ("ratio", "avx2")),
        ]
    means = [statistics.geometric_mean(r[key] for r in results) for key in ("ratio", "avx2")]
    yield ["geometric mean", "", "", "", "", *(f"**{mean:.1f}x**" for mean in means)]


def _variants(sources: dict[str, str]) -> Iterator[list[str]]:
    for variant, search in VARIANTS.items():
        results = [_measured("compare", source, *search) for source in sources.values()]
        yield [variant, *(f"{duration(r['seconds'])}, {r['ratio']:.1f}x" for r in results)]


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
        rows = ([f"{n:,} × {d}", f"{_measured('extra_memory', n, d):.1f}x"] for n, d in shapes)
        print_table(["shape", "peak memory beyond table and result, in tables"], rows)
