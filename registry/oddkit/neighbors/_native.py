"""The only module that touches cffi."""

import numpy as np

from oddkit.neighbors._lib import ffi, lib


def _doubles(array):
    return ffi.NULL if array is None else ffi.from_buffer("double[]", array)


def nearest(threads, metric, rows, queries, k):
    m = len(rows if queries is None else queries)
    distances, indices = np.empty((m, k)), np.empty((m, k), np.intp)
    lib.odd_nearest(
        ffi.new("odd_options *", [threads]),
        metric,
        _doubles(rows),
        len(rows),
        _doubles(queries),
        m,
        rows.shape[1],
        k,
        _doubles(distances),
        ffi.from_buffer("int64_t[]", indices),
    )
    return distances, indices


def pairwise(threads, metric, x, y):
    out = np.empty((len(x), len(y)))
    lib.odd_pairwise(
        ffi.new("odd_options *", [threads]),
        metric,
        _doubles(x),
        len(x),
        _doubles(y),
        len(y),
        x.shape[1],
        _doubles(out),
    )
    return out
