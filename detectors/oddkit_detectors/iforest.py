import numpy as np

from oddkit import Detector, Reference, parameter


class IsolationForestDetector(Detector):
    r"""Isolation Forest: a row is unusual when few random cuts separate it from the rest.

    ## Formula

    Each tree cuts a sample of $m$ rows at random until they are alone. With $h(x)$ the depth at
    which $x$ ends, and $c(m)$ the depth expected of an ordinary row,

    $$\text{score}(x) = 2^{-\text{mean } h(x) / c(m)}$$

    ## When to use it

    On large tables with unscaled columns, where anomalies are extreme in several of them.

    ## When it fails

    Cuts follow the axes, so it misses rows that only break a correlation, and local outliers.
    Any value beyond a column's training range counts like the end of that range.

    ## Differences from other libraries

    This is scikit-learn's `IsolationForest`, with its `score_samples` negated. Columns are first
    scaled to $[0, 1]$ in float64, because scikit-learn's cast to float32 would flatten a column
    with a large offset or tiny values. The default seed is 0, not a random one.
    """

    name = "iforest"
    capabilities = ("scores-new-rows", "column-scale-invariant")
    complexity = "O(n t log m) time for t trees of m rows; O(n d) memory"
    references = (
        Reference(
            authors=("Fei Tony Liu", "Kai Ming Ting", "Zhi-Hua Zhou"),
            title="Isolation forest",
            venue="IEEE International Conference on Data Mining",
            year=2008,
            doi="10.1109/ICDM.2008.17",
        ),
    )
    requires = ("sklearn.ensemble",)

    n_estimators: int = parameter(100, "Number of trees.", minimum=1)
    max_samples: int = parameter(256, "Rows drawn for each tree, if there are as many.", minimum=2)
    random_state: int = parameter(0, "Seed of the draws and cuts.", minimum=0, maximum=2**32 - 1)

    def learn(self, X: np.ndarray) -> np.ndarray:
        from sklearn.ensemble import IsolationForest

        # Halves, so that the range of any finite column is finite.
        self.half_low_ = X.min(axis=0) / 2
        half_range = X.max(axis=0) / 2 - self.half_low_
        self.half_range_ = np.where(half_range > 0, half_range, 1)
        scaled = self._scaled(X)
        self.forest_ = IsolationForest(
            n_estimators=self.n_estimators,
            max_samples=min(self.max_samples, len(X)),
            random_state=self.random_state,
        ).fit(scaled)
        return -self.forest_.score_samples(scaled)

    def score_rows(self, X: np.ndarray) -> np.ndarray:
        return -self.forest_.score_samples(self._scaled(X))

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        scaled = X / 2
        scaled -= self.half_low_
        scaled /= self.half_range_
        return scaled.clip(-1, 2, out=scaled).astype(np.float32)
