"""Slow, literal versions of the formulas, which share no code with the detectors."""

import functools
import itertools
import math
import statistics
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chi2, gamma, skew

COUNT_COPIES = ("ecod", "knn", "l1depth", "odin", "rknn")


@functools.lru_cache(maxsize=2**17)
def distance(x, y, metric):
    gaps = [abs(a - b) for a, b in zip(x, y, strict=True)]
    if metric == "cosine":
        if x == y:
            return 0.0
        return math.hypot(*gaps) ** 2 / 2 if any(x) and any(y) else 1.0
    return {"euclidean": math.hypot(*gaps), "manhattan": sum(gaps), "chebyshev": max(gaps)}[metric]


def tied(a, b):
    return abs(a - b) <= 1e-12 * max(a, b)


def mean(values):
    values = list(values)
    return math.fsum(values) / len(values)


class Literal:
    """Scores of rows given as tuples; `scores(name, rows)` applies the rules that all share."""

    def __init__(self, X, n_neighbors=20, metric="euclidean", **params):
        self.k, self.metric, self.params = n_neighbors, metric, params
        self.rows = self.tuples(X)
        self.counts = Counter(self.rows)
        self.memo = {}

    def tuples(self, X):
        X = np.asarray(X, dtype=float)
        if self.metric == "cosine":
            X = [row / np.abs(row).max() if row.any() else row for row in X]
            X = [row / (math.hypot(*row) or 1) for row in X]
        return [tuple(map(float, row)) for row in X]

    def scores(self, name, X):
        formula = getattr(self, name)
        if name in COUNT_COPIES:
            return [formula(x) for x in self.tuples(X)]
        if self.has_too_few_locations(formula):
            limits = {
                "abod": 0,
                "cop": 1,
                "kdeos": 1,
                "loop": 1,
                "ldf": 1 / self.params.get("c", 0.1),
            }
            formula = functools.partial(self.steps, limits.get(name))
        lowest = min(map(formula, self.counts))
        return [lowest if self.counts[x] > self.k else formula(x) for x in self.tuples(X)]

    def row_distance(self, x):
        k = min(self.k, max(1, len(self.rows) // 2))
        return sorted(self.d(x, y) for y in self.other_rows(x))[k - 1]

    def step(self):
        if len(self.counts) == 1:
            return max(map(abs, self.rows[0])) or 1
        return statistics.median_low(
            max(self.row_distance(x), min(self.d(x, y) for y in self.counts if y != x))
            for x in self.rows
        )

    def steps(self, limit, x):
        steps = 1 + self.row_distance(x) / self.once(self.step)
        return steps if limit is None else limit - 1 / steps

    def has_too_few_locations(self, formula):
        if len(self.counts) > 2 * self.k + 1:
            return False
        if len(self.counts) <= 2 < len(self.rows):
            return True
        score = {x: formula(x) for x in self.counts}
        far = {x for x in score if self.row_distance(x) > 3 * self.once(self.step)}
        lone = {x for x in score if self.counts[x] <= self.k}
        return any(
            score[x] < score[y] or math.isclose(score[x], score[y], rel_tol=1e-12)
            for chosen in (far, lone)
            for x in chosen
            for y in score.keys() - chosen
        )

    def once(self, function, *arguments):
        key = (function.__name__, *arguments)
        if key not in self.memo:
            self.memo[key] = function(*arguments)
        return self.memo[key]

    def d(self, x, y):
        return distance(x, y, self.metric)

    def other_rows(self, x):
        rows = list(self.rows)
        if x in rows:
            rows.remove(x)
        return rows

    def radius(self, x):
        return sorted(self.d(x, y) for y in self.counts if y != x)[: self.k][-1]

    def r(self, x):
        return self.once(self.radius, x)

    def reaches(self, x, y):
        return x != y and (self.d(x, y) <= self.r(x) or tied(self.d(x, y), self.r(x)))

    def N(self, x):
        return [y for y in self.counts if self.reaches(x, y)]

    def knn(self, x):
        nearest = sorted(self.d(x, y) for y in self.other_rows(x))[: self.k]
        methods = {"largest": max, "mean": mean, "median": np.median}
        return methods[self.params.get("method", "largest")](nearest)

    def votes(self, x, weighting):
        others, total = self.other_rows(x), 0
        for place, voter in enumerate(others):
            ballot = [self.d(voter, y) for y in [*others[:place], *others[place + 1 :], x]]
            spanned = [i for i, d in enumerate(sorted(ballot)) if tied(d, ballot[-1])]
            total += mean(
                (i < self.k) * (self.k - i if weighting == "rank" else 1) for i in spanned
            )
        return total

    def odin(self, x):
        weighting = self.params.get("weighting", "rank")
        training = [self.once(self.votes, y, weighting) for y in self.counts]
        spread = max(training) - min(training)
        return (max(training) - self.once(self.votes, x, weighting)) / (
            spread if spread > 1e-9 else 1
        )

    def rknn(self, x):
        return 1 / (1 + self.votes(x, "uniform"))

    def lrd(self, x):
        return 1 / mean(max(self.r(y), self.d(x, y)) for y in self.N(x))

    def lof(self, x):
        return mean(self.once(self.lrd, y) / self.once(self.lrd, x) for y in self.N(x))

    def ac(self, x):
        path, left, total = [x], self.N(x), 0
        k = len(left)
        for i in range(1, k + 1):
            gaps = {y: min(self.d(y, z) for z in path) for y in left}
            best = [y for y in left if tied(gaps[y], min(gaps.values()))]
            nearest = min(self.d(x, y) for y in best)
            chosen = min(y for y in best if tied(self.d(x, y), nearest))
            total += gaps[chosen] * 2 * (k + 1 - i) / (k * (k + 1))
            path.append(chosen)
            left.remove(chosen)
        return total

    def cof(self, x):
        return self.once(self.ac, x) / mean(self.once(self.ac, y) for y in self.N(x))

    def sigma(self, x):
        return math.sqrt(mean(self.d(x, y) ** 2 for y in self.N(x)))

    def plof(self, x):
        ratio = self.sigma(x) / mean(self.once(self.sigma, y) for y in self.N(x))
        return 0 if tied(ratio, 1) else ratio - 1

    def loop(self, x):
        scale = math.sqrt(mean(max(self.once(self.plof, y), 0) ** 2 for y in self.counts))
        scale *= self.params.get("extent", 3) * math.sqrt(2)
        return max(0, math.erf(self.plof(x) / scale)) if scale else float(self.plof(x) > 0)

    def inflo(self, x):
        space = [y for y in self.counts if self.reaches(x, y) or self.reaches(y, x)]
        return self.r(x) * mean(1 / self.r(y) for y in space)

    def ldof(self, x):
        inner = [self.d(y, z) for y, z in itertools.combinations(self.N(x), 2)]
        return mean(self.d(x, y) for y in self.N(x)) / mean(inner) if inner else 1

    def slof(self, x):
        def spacing(y):
            return mean(self.d(y, z) for z in self.N(y))

        return mean(spacing(x) / self.once(spacing, y) for y in self.N(x))

    def lde(self, x):
        width = {y: self.params.get("h", 1) * self.r(y) for y in self.N(x)}
        return mean(
            math.exp(-((max(self.r(y), self.d(x, y)) / h) ** 2) / 2) / h ** len(x)
            for y, h in width.items()
        )

    def ldf(self, x):
        around = mean(self.once(self.lde, y) for y in self.N(x))
        return around / (self.lde(x) + self.params.get("c", 0.1) * around)

    def ascending(self, x):
        return sorted(self.d(x, y) for y in self.counts if y != x)[: self.k]

    def nearest(self, x, count):
        return [y for y in self.N(x) if self.d(x, y) <= self.ascending(x)[:count][-1] * (1 + 1e-12)]

    def kde(self, x, size):
        total = 0
        for y in [x, *(y for y in self.counts if self.reaches(y, x))]:
            h = mean([0, *self.once(self.ascending, y)][:size]) * self.params.get("bandwidth", 0.5)
            h /= (4 * math.pi) ** 0.1
            total += math.exp(-((self.d(x, y) / h) ** 2) / 2) / h ** self.params.get(
                "dimension", len(x)
            )
        return total

    def kdeos(self, x):
        z = []
        for size in range(self.params.get("min_neighbors", self.k), self.k + 1):
            group = [self.once(self.kde, y, size) for y in [x, *self.nearest(x, self.k - 1)]]
            deviation = statistics.stdev(group)
            z.append((mean(group) - group[0]) / deviation if deviation > 1e-9 * max(group) else 0)
        return statistics.NormalDist().cdf(mean(z))

    def hill(self, x):
        *nearer, r = self.ascending(x)
        if not nearer or tied(nearer[0], r):
            return max(1, r / mean(map(self.r, self.N(x))))
        return 1 / mean(math.log(r / d) for d in nearer)

    def idos(self, x):
        reference = self.nearest(x, self.params.get("reference_size", self.k) - 1)
        return mean(self.hill(x) / self.once(self.hill, y) for y in reference)

    def dao(self, x):
        logs = (math.log(self.r(x) / self.r(y)) * self.once(self.hill, y) for y in self.N(x))
        return mean(min(math.exp(min(each, 700)), 1e290) for each in logs)

    def cop(self, x):
        near, tails = np.array(self.N(x)), []
        _, lengths, axes = np.linalg.svd(near - near.mean(axis=0))
        for m in range(1, 1 + (len(x) if len(x) < self.k - 1 else self.k // 3)):
            along = (np.vstack([x, near]) - near.mean(axis=0)) @ axes[:m].T
            own, *theirs = (along**2 / (lengths[:m] ** 2 / len(near))).sum(axis=1)
            fitted = gamma.fit(sorted(theirs)[: int(0.85 * len(near))], floc=0)
            tails.append(
                chi2.sf(own, m) if "distribution" in self.params else gamma.sf(own, *fitted)
            )
        share = self.params.get("expected_share", 0.001)
        return share * (1 - min(tails)) / (share + min(tails))

    def abod(self, x):
        exact = self.params.get("method") == "exact"
        others = [y for y in self.counts if y != x] if exact else self.N(x)
        if len(others) < 2:
            return 0
        offsets = np.array(others, dtype=np.longdouble) - x
        a, b = offsets[np.array(np.triu_indices(len(others), 1))]
        squares = (a * a).sum(axis=1) * (b * b).sum(axis=1)
        w = (a * b).sum(axis=1) / squares
        weights = squares**-0.5 if self.params.get("variance") == "weighted" else None
        return -float(np.average((w - np.average(w, weights=weights)) ** 2, weights=weights))

    def l1depth(self, x):
        others = self.other_rows(x)
        pull = sum(np.subtract(y, x) / math.dist(x, y) for y in others if y != x)
        return max(0, np.linalg.norm(pull) - others.count(x)) / len(others)

    def ecod(self, x):
        X, n = np.array(self.rows), len(self.rows)
        left = -np.log(np.maximum((x >= X).sum(axis=0), 0.5) / n)
        right = -np.log(np.maximum((x <= X).sum(axis=0), 0.5) / n)
        if self.params.get("variant") == "pyod":
            return np.maximum(left, right).sum()
        leans_left = [np.ptp(column) > 0 and skew(column) <= -1e-9 for column in X.T]
        return max(left.sum(), right.sum(), np.where(leans_left, left, right).sum())


@pytest.fixture(scope="session")
def literal():
    return Literal
