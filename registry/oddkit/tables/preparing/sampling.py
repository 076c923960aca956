"""The rows to learn from, where all of them would take too long."""

import numpy as np


def sample_rows(count: int, most: int) -> np.ndarray:
    """All positions up to `count`, or else `most` of them, the same ones every time."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
