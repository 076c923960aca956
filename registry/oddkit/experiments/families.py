"""Telling which data sets are variants of one table, and so no independent evidence."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

SKETCH_ROWS = 64
LEAST_SHARED = 4


def sketch(X: Any) -> str:
    """The smallest hashes of a table's distinct rows: the same sample in any table that has them.

    Numbers are rounded to float32, so that a table matches itself in another format.
    """
    from pandas import unique
    from pandas.util import hash_array

    hashes = np.zeros(len(X), np.uint64)
    for column in X.T if isinstance(X, np.ndarray) else (values for _, values in X.items()):
        if column.dtype.kind in "biuf":
            with np.errstate(over="ignore"):
                hashed = hash_array(np.asarray(column.astype(np.float32)) + 0)
        else:
            codes, texts = column.astype(str).factorize(use_na_sentinel=False)
            hashed = hash_array(texts.to_numpy(object), categorize=bool(texts.hasnans))[codes]
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + hashed
    return np.sort(unique(hashes))[:SKETCH_ROWS].astype(">u8").tobytes().hex()


def families(datasets: Sequence[Mapping[str, Any]]) -> np.ndarray:
    """Number the family of each data set of a manifest.

    Two are related if they have the same values, the same origin, or most rows in common. Of those
    that were given a family by name, shared rows are not asked.
    """
    from scipy.sparse import coo_array, csgraph

    holders = defaultdict(list)
    rows = [np.frombuffer(bytes.fromhex(each["sketch"]), ">u8") for each in datasets]
    for number, facts in enumerate(datasets):
        is_named = facts["origin"].startswith("family:")
        for key in (facts["sha256"], facts["origin"], *([] if is_named else rows[number].tolist())):
            holders[key].append(number)
    links = [(group[0], n) for key, group in holders.items() if isinstance(key, str) for n in group]
    hashed = Counter(tuple(group) for key, group in holders.items() if isinstance(key, int))
    shared: Counter[tuple[int, int]] = Counter()
    for group, count in hashed.items():
        shared.update(dict.fromkeys(itertools.combinations(group, 2), count))
    for (first, second), count in shared.items():
        # Above the end of either sketch, it cannot tell whether its table has a row.
        end = min(rows[first][-1], rows[second][-1])
        comparable = min((rows[first] <= end).sum(), (rows[second] <= end).sum())
        if count >= LEAST_SHARED and 2 * count > comparable:
            links.append((first, second))
    graph = coo_array((np.ones(len(links)), np.transpose(links)), (len(datasets),) * 2)
    return csgraph.connected_components(graph, directed=False)[1]
