"""Exact neighbour search and pairwise distances."""

import os

import numpy as np

from oddkit.errors import InputError
from oddkit.neighbors import _native

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine")


class TooManyEdges(InputError):
    """A range query found more pairs than its caller allowed."""


def thread_count() -> int:
    """Return the number of threads that a search may use."""
    return int(os.environ.get("ODDKIT_THREADS") or len(os.sched_getaffinity(0)))


def unit_rows(X):
    """Scale each row to length 1. Zero rows stay zero."""
    X = np.asarray(X, dtype=np.float64)
    largest = np.abs(X).max(axis=1, keepdims=True)
    X = X / np.where(largest > 0, largest, 1)
    return X / np.maximum(np.sqrt((X * X).sum(axis=1, keepdims=True)), 1)


def _prepare(X, metric):
    X = np.ascontiguousarray(X, dtype=np.float64)
    if X.ndim != 2 or not np.isfinite(X).all():
        raise InputError("Expected a table of finite numbers.")
    if metric == "cosine":
        X = np.ascontiguousarray(np.column_stack([unit_rows(X), ~X.any(axis=1)]))
    return X


class Index:
    """A table's rows, arranged for exact search."""

    def __init__(self, X, metric="euclidean"):
        self.metric = metric
        self._rows = _prepare(X, metric).copy()

    def nearest(self, k, queries=None):
        if not 1 <= k <= len(self._rows) - (queries is None):
            raise InputError(f"Too few rows for k={k}.")
        queries = None if queries is None else _prepare(queries, self.metric)
        return _native.nearest(thread_count(), METRICS.index(self.metric), self._rows, queries, k)

    def within(self, queries, radii, max_edges):
        radii = np.asarray(radii)
        return self._range(queries, lambda part: radii[part, None], max_edges)

    def balls(self, radii):
        return Balls(self, np.array(radii))

    def _range(self, queries, radii, max_edges):
        queries = _prepare(queries, self.metric)
        starts, indices, distances, edges = [[0]], [np.empty(0, np.intp)], [np.empty(0)], 0
        step = max(1, 2**20 // len(self._rows))
        for first in range(0, len(queries), step):
            part = slice(first, first + step)
            D = _native.pairwise(1, METRICS.index(self.metric), queries[part], self._rows)
            i, j = np.nonzero(radii(part) >= D)
            order = np.lexsort((D[i, j], i))
            edges += len(i)
            if edges > max_edges:
                raise TooManyEdges(f"More than {max_edges:,} pairs are within reach.")
            starts.append(np.bincount(i, minlength=len(D)))
            indices.append(j[order])
            distances.append(D[i, j][order])
        return np.cumsum(np.concatenate(starts)), np.concatenate(indices), np.concatenate(distances)


class Balls:
    """A ball around each indexed row."""

    def __init__(self, index, radii):
        self._index, self._radii = index, radii

    def containing(self, queries, max_edges):
        return self._index._range(queries, lambda part: self._radii, max_edges)


def kneighbors(X, k, queries=None, metric="euclidean"):
    """Find each row's k nearest rows."""
    return Index(X, metric).nearest(k, queries)


def pairwise_distances(X, Y=None, metric="euclidean"):
    """Return the distance from each row of X to each row of Y."""
    X = _prepare(X, metric)
    Y = X if Y is None else _prepare(Y, metric)
    return _native.pairwise(thread_count(), METRICS.index(metric), X, Y)
