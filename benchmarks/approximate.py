"""Approximate neighbour search beside pynndescent, faiss and usearch, at a recall of 0.95."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks._searchers import THREADS
from benchmarks._shapes import embeddings
from benchmarks.harness import duration, isolated, peak_megabytes, print_table
from benchmarks.neighbors import ENVIRONMENT, K

RECALL = 0.95
# Rows x columns x hidden dimensions x clusters x how far apart they are, and the metric.
TABLES = (
    *("200000x256x32x300x2", "200000x768x32x300x2:cosine", "200000x256x32x300x0.7"),
    *("200000x128x24x1x0", "200000x128x10x20x1:cosine"),
    *("1000000x128x32x300x2", "1000000x768x32x300x2:cosine"),
)
PEERS = ("pynndescent", "faiss IVF", "faiss HNSW", "usearch")
CHECKED, TIMED = 1000, 10_000  # A peer's index answers only so many rows, and that is scaled up.


class Table:
    """Rows, and the true neighbours of some of them."""

    def __init__(self, source: str, for_peer: bool) -> None:
        name, _, metric = source.partition(":")
        self.metric = metric or "euclidean"
        if name.endswith(".npy"):
            self.X = np.load(name).astype(np.float32, copy=False)
        else:
            *sizes, apart = name.split("x")
            rows, columns, dimensions, clusters = map(int, sizes)
            self.X = embeddings(rows, columns, dimensions, clusters, float(apart))
        if for_peer and metric == "cosine":  # Peers get unit rows for free.
            self.X /= np.sqrt(np.einsum("ij,ij->i", self.X, self.X))[:, None]
        self._truth: np.ndarray | None = None

    def recall(self, indices: np.ndarray) -> float:
        """Given the neighbours of the first rows, which may include the rows themselves."""
        from oddkit.neighbors import Index

        if self._truth is None:
            index = Index(self.X, self.metric, copy=False, recall=RECALL)
            self._truth = index.nearest(K + 1, self.X[:CHECKED], exact=True).indices[:, 1:]
        found = indices[:CHECKED, None, : K + 1] == self._truth[:, :, None]
        return float(found.any(axis=2).mean())


def _timed(action: Callable[[], Any]) -> tuple[np.ndarray, Any]:
    """Wall and CPU seconds, and the result."""
    start = np.array([time.perf_counter(), time.process_time()])
    result = action()
    return np.array([time.perf_counter(), time.process_time()]) - start, result


def time_oddkit(source: str) -> list[float]:
    """Wall and CPU seconds, the recall, and the memory beyond table and result, in tables."""
    from oddkit.neighbors import kneighbors

    table = Table(source, for_peer=False)
    before = peak_megabytes()
    seconds, found = _timed(partial(kneighbors, table.X, K, None, table.metric, recall=RECALL))
    extra = (peak_megabytes() - before) * 1e6 - sum(part.nbytes for part in found)
    return [*seconds, table.recall(found.indices), extra / table.X.nbytes]


def _pynndescent(table: Table) -> list[float] | None:
    """Its quickest setting that reaches the recall: fewer rounds, or failing that longer lists."""
    from pynndescent import NNDescent

    def attempt(X: np.ndarray, k: int, rounds: int | None) -> list[float] | None:
        build = partial(NNDescent, X, n_neighbors=k, n_iters=rounds, n_jobs=THREADS, random_state=0)
        seconds, (indices, _) = _timed(lambda: build().neighbor_graph)
        reached = table.recall(indices)
        return [*seconds, reached] if reached >= RECALL else None

    attempt(table.X[: 3 * CHECKED].copy(), K + 1, None)  # Compiles it.
    settings = [(K + 1, 2), (K + 1, 4), (K + 1, None), (30, None), (40, None), (60, None)]
    return next(filter(None, (attempt(table.X, *setting) for setting in settings)), None)


def _indexed(table: Table, peer: str) -> list[float] | None:
    """Build an index, and search it with the least effort that reaches the recall."""
    import faiss
    from usearch.index import Index

    X, columns = table.X, table.X.shape[1]

    def build() -> Any:
        if peer == "usearch":
            index = Index(ndim=columns, metric="l2sq", expansion_add=40)
            index.add(np.arange(len(X)), X, threads=THREADS)
            return index
        kind = "HNSW16" if peer == "faiss HNSW" else f"IVF{round(2 * len(X) ** 0.5)},Flat"
        flat = faiss.index_factory(columns, kind)
        flat.train(X[: 40 * round(2 * len(X) ** 0.5)])
        flat.add(X)
        return flat

    def search(rows: int, effort: int) -> np.ndarray:
        if peer == "usearch":
            index.expansion_search = K + 2 * effort
            return index.search(X[:rows], K + 1, threads=THREADS).keys
        if peer == "faiss HNSW":
            index.hnsw.efSearch = K + 2 * effort
        else:
            index.nprobe = effort
        return index.search(X[:rows], K + 1)[1]

    building, index = _timed(build)
    for effort in np.unique(np.geomspace(1, 1000, 30).astype(int)).tolist():
        if (reached := table.recall(search(CHECKED, effort))) >= RECALL:
            searching, _ = _timed(partial(search, TIMED, effort))
            return [*(building + searching * len(X) / TIMED), reached]
    return None


def time_peer(peer: str, sources: list[str]) -> list[list[float] | None]:
    """Wall and CPU seconds and the recall, for each table; None if the recall is not reached."""
    run = _pynndescent if peer == "pynndescent" else partial(_indexed, peer=peer)
    return [run(Table(source, for_peer=True)) for source in sources]


def _rows(sources: list[str], peers: tuple[str, ...], clock: int) -> Iterator[list[str]]:
    measure = partial(isolated, timeout=1800 * len(sources), env=ENVIRONMENT)
    theirs = [
        measure("benchmarks.approximate:time_peer", peer, sources) or [None] * len(sources)
        for peer in peers
    ]
    for source, *others in zip(sources, *theirs, strict=True):
        if (ours := measure("benchmarks.approximate:time_oddkit", source)) is None:
            raise click.ClickException(f"Could not measure {source}.")
        best = min((other[clock] for other in others if other), default=None)
        yield [
            Path(source).name,
            *(f"{duration(one[clock])} ({one[2]:.3f})" if one else "–" for one in (ours, *others)),
            f"{best / ours[clock]:.1f}x" if best else "–",
            f"{ours[3]:.2f}x",
        ]


@click.command()
@click.argument("tables", nargs=-1)
@click.option("--peer", "peers", type=click.Choice(PEERS), multiple=True, default=PEERS)
@click.option("--cpu", is_flag=True, help="Count CPU seconds, which a busy machine disturbs less.")
def main(tables: tuple[str, ...], peers: tuple[str, ...], cpu: bool) -> None:
    """Time approximate search, building included, beside its peers.

    A table is a .npy file of shuffled rows, or ROWSxCOLUMNSxDIMENSIONSxCLUSTERSxAPART. Add :cosine
    for that metric.
    """
    header = ["table", "oddkit", *peers, "lead", "memory"]
    print_table(header, _rows(list(tables or TABLES), peers, int(cpu)))
