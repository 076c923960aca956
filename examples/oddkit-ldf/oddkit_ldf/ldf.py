import numpy as np

from oddkit import GraphDetector, Reference, parameter
from oddkit.neighbors import NeighborGraph, Neighborhoods


class LDFDetector(GraphDetector):
    r"""Local density factor: LOF with a Gaussian kernel estimate of the density.

    ## Formula

    In $D$ columns, each neighbour $y$ adds a kernel whose width follows its own radius $r(y)$:

    $$p(x) = \text{mean}_{y \in N(x)} \frac{1}{r(y)^D}
    \exp\left(-\frac{\max(r(y), d(x, y))^2}{2 h^2 r(y)^2}\right)$$

    With $m(x)$ the mean of $p$ over $N(x)$, the score is $m(x) / (p(x) + c \, m(x))$.

    ## When to use it

    In a few columns, when clusters differ in density or follow curves.

    ## When it fails

    Scores level off at $1/c$, so far rows tie. With many columns, $r(y)^D$ drowns all else.
    """

    name = "ldf"
    capabilities = ("scores-new-rows", "neighbor-graph", "deterministic", "local-anomalies")
    complexity = "The neighbour search, then O(n k) time; O(n k) memory"
    references = (
        Reference(
            authors=("Longin Jan Latecki", "Aleksandar Lazarevic", "Dragoljub Pokrajac"),
            title="Outlier detection with kernel density functions",
            venue="Machine Learning and Data Mining in Pattern Recognition",
            year=2007,
            doi="10.1007/978-3-540-73499-4_6",
        ),
    )
    divides_by_distance = True
    neutral_score = 1.0

    h: float = parameter(1.0, "Kernel width, as a multiple of the radius.", exclusiveMinimum=0)
    c: float = parameter(0.1, "Caps the score at 1 / c.", exclusiveMinimum=0)

    def learn_graph(self, graph: NeighborGraph) -> np.ndarray:
        self.log_density_ = self._log_density(graph)
        return self.score_neighborhoods(graph)

    def score_neighborhoods(self, hoods: Neighborhoods) -> np.ndarray:
        edges = hoods.edges
        ratios = np.exp(self.log_density_[edges.indices] - edges.spread(self._log_density(hoods)))
        return 1 / (1 / edges.mean(ratios) + self.c)

    def _log_density(self, hoods: Neighborhoods) -> np.ndarray:
        """Logarithms, because a radius to the power of the columns soon overflows."""
        edges = hoods.edges
        radius = self.graph_.radius[edges.indices]
        reach = np.maximum(1, edges.distances / radius) / self.h
        terms = -(reach**2) / 2 - self.n_features_in_ * np.log(radius)
        totals = np.full(len(hoods), -np.inf)
        np.logaddexp.at(totals, edges.spread(np.arange(len(hoods))), terms)
        return totals - np.log(edges.sizes)
