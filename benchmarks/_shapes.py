"""Generated tables of the kinds that users bring."""

import numpy as np

SHAPES = ("clusters", "tall", "wide", "integer", "one-hot", "heavy-tailed", "repeats")


def generate(shape: str, rows: int, columns: int | None = None) -> np.ndarray:
    """Return a table of this kind. Any slice of its rows is a fair sample of it."""
    rng = np.random.default_rng(7)
    if shape == "integer":
        return rng.poisson(4, (rows, 8)).astype(float)
    if shape == "one-hot":
        return np.hstack(
            [np.eye(size)[rng.integers(size, size=rows)] for size in (3, 5, 8, 12, 20)]
        )
    if shape == "heavy-tailed":
        return rng.standard_t(1.5, (rows, 10))
    if shape == "repeats":
        return generate("clusters", rows // 20)[rng.integers(rows // 20, size=rows)]
    # Five clusters of unlike spread, each near a subspace of half the columns or fewer.
    columns = columns or {"clusters": 10, "tall": 3, "wide": 300}[shape]
    rank = min(20, columns // 2 + 1)
    centers, bases = rng.normal(0, 4, (5, columns)), rng.normal(size=(5, rank, columns))
    X, cluster = rng.normal(0, 0.1, (rows, columns)), rng.integers(5, size=rows)
    for which in range(5):
        members = cluster == which
        spread = rng.normal(0, (which + 2) / 6, (members.sum(), rank))
        X[members] += centers[which] + spread @ bases[which]
    return X


def embeddings(rows: int, columns: int, dimensions: int, clusters: int, apart: float) -> np.ndarray:
    """Clusters of unlike size and spread in a few dimensions, bent into float32 columns.

    A cluster's spread is 0.3 to 1, and that of the clusters' centres is `apart`.
    """
    rng = np.random.default_rng(7)
    sizes, spreads = rng.lognormal(size=clusters), rng.uniform(0.3, 1, (clusters, 1))
    centers = rng.normal(0, apart, (clusters, dimensions))
    bend = rng.normal(0, 1.5 / (1 + apart) / dimensions**0.5, (dimensions, columns))
    X = np.empty((rows, columns), np.float32)
    for part in np.array_split(X, -(-rows // 10_000)):
        cluster = rng.choice(clusters, len(part), p=sizes / sizes.sum())
        hidden = centers[cluster] + spreads[cluster] * rng.normal(size=(len(part), dimensions))
        np.tanh(hidden.astype(np.float32) @ bend.astype(np.float32), out=part)
        part += 0.03 * rng.standard_normal(part.shape, np.float32)
    return X
