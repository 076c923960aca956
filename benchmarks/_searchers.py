"""Times one library's neighbour searches. Each library gets a process of its own, because
scikit-learn runs at half speed or less once faiss's thread pools have been at work beside it.
"""

import math
import os
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import best_time

Rows = NDArray[np.float64]
Search = Callable[[Rows, int], object]
Builder = Callable[[Rows, str], Search]
# Metric, k, and how many new rows query a fitted index (0 for all rows against all rows).
Job = tuple[str, int, int]

THREADS = int(os.environ.get("OMP_NUM_THREADS", "2"))
# One thread is timed by its CPU seconds, which a busy machine disturbs less.
_CLOCK = time.process_time if THREADS == 1 else time.perf_counter
HOPELESS = 2.5  # A peer this many times behind the best one on a sample is not run in full.


def _load(source: str, new_rows: int) -> tuple[Rows, Rows]:
    """Standardised rows to index, and the queries."""
    if source.endswith(".npz"):
        X = np.load(source)["X"].astype(np.float64)
    else:
        X = np.random.default_rng(0).normal(size=[int(size) for size in source.split("x")])
    spread = X.std(axis=0)
    X = np.ascontiguousarray((X - X.mean(axis=0)) / np.where(spread > 0, spread, 1))
    if not new_rows:
        return X, X
    shuffled = np.random.default_rng(1).permutation(X)
    return shuffled[new_rows:], shuffled[:new_rows]


def _best_of_several(action: Callable[[], object]) -> float:
    return min(best_time(action, budget=0.5, clock=_CLOCK) for _ in range(2))


def time_oddkit(source: str, jobs: list[Job]) -> list[tuple[float, str, tuple[int, ...]]]:
    """Each job's seconds, with the engine that ran it and the table's shape."""
    from oddkit.neighbors.search import Index, kneighbors

    results = []
    for metric, k, new_rows in jobs:
        X, queries = _load(source, new_rows)
        index = Index(X, metric)
        fitted, whole = partial(index.nearest, k, queries), partial(kneighbors, X, k, None, metric)
        results.append((_best_of_several(fitted if new_rows else whole), index.engine, X.shape))
    return results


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


def _builders(library: str, metric: str, columns: int) -> dict[str, Builder]:
    if library == "scikit-learn":
        return {f"{library} {name}": partial(_sklearn, name) for name in ("brute", "kd_tree")}
    if library == "pykdtree" and (metric != "euclidean" or columns > 127):
        return {}  # It accepts nothing else.
    return {library: {"cKDTree": _scipy, "pykdtree": _pykdtree, "faiss": _faiss}[library]}


def _estimate(search: Search, queries: Rows, k: int) -> float:
    """Scale up the time of a sample that is large enough to hide the cost of a call."""
    search(queries[:1], k)
    size = 64
    while True:
        sample = np.ascontiguousarray(queries[:: max(1, len(queries) // size)])
        seconds = best_time(partial(search, sample, k), most=1, clock=_CLOCK)
        if (seconds > 0.05 and size > 64) or seconds > 0.2 or len(sample) == len(queries):
            return seconds * len(queries) / len(sample)
        size *= 4


def _time_peer(library: str, source: str, job: Job, best: tuple[float, str]) -> tuple[float, str]:
    metric, k, new_rows = job
    X, queries = _load(source, new_rows)
    if metric == "cosine":  # Peers are fastest on unit rows, which they get for free.
        X, queries = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (X, queries))
        metric = "euclidean"
    k += not new_rows  # Peers count a row among its own neighbours.

    def build_and_search(build: Builder) -> None:
        build(X, metric)(queries, k)

    for name, build in _builders(library, metric, X.shape[1]).items():
        search = build(X, metric)
        if best[0] == math.inf or _estimate(search, queries, k) < HOPELESS * best[0]:
            action = partial(search, queries, k) if new_rows else partial(build_and_search, build)
            best = min(best, (_best_of_several(action), name))
    return best


def time_peer(
    library: str, source: str, jobs: list[Job], best: list[tuple[float, str]]
) -> list[tuple[float, str]]:
    """Each job's best seconds and the peer that took them, counting this library in."""
    return [
        _time_peer(library, source, job, (seconds, name))
        for job, (seconds, name) in zip(jobs, best, strict=True)
    ]
