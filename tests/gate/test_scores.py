import numpy as np
import pytest
from scipy.stats import rankdata

from oddkit import sorting
from oddkit.detector.threshold import Threshold
from oddkit.findings import scores as module
from oddkit.findings.scores import Scores, SpooledScores


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(sorting, "RUN", 256)
    monkeypatch.setattr(module, "RUN", 256)


def draw(kind, rows):
    rng = np.random.default_rng(0)
    return {
        "distinct": rng.normal(size=rows),
        "tied": rng.integers(0, 5, rows).astype(float),
        "equal": np.ones(rows),
        "ascending": np.arange(rows) // 3.0,
    }[kind]


KINDS = ["distinct", "tied", "equal", "ascending"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [1, 200, 1500])
def test_the_sorter_is_a_stable_sort(kind, rows):
    keys, sorter = draw(kind, rows), sorting.Sorter()
    for piece in np.array_split(np.arange(rows), 13):
        sorter.add(keys[piece], piece)
    ordered, order = map(np.concatenate, zip(*sorter.pieces(), strict=True))
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()
    assert ordered.tolist() == sorted(keys)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [1, 1500])
@pytest.mark.parametrize("on_disk", [False, True])
def test_ranks_and_thresholds_are_those_of_the_array(kind, rows, on_disk):
    values, spool = draw(kind, rows), sorting.Spool(float)
    spool.append(values)
    scores = SpooledScores(spool) if on_disk else Scores(values)
    ranks, some = rankdata(-values, "min"), np.arange(rows)[::-97]
    assert scores.rank_array.tolist() == scores.ranks(np.arange(rows)).tolist() == ranks.tolist()
    assert scores.ranks(some).tolist() == ranks[some].tolist()
    assert scores[some].tolist() == scores.array[some].tolist() == values[some].tolist()
    assert scores.highest(400).tolist() == np.argsort(-values, kind="stable")[:400].tolist()
    assert scores.count_above(1) == (values > 1).sum()
    assert scores.count_from(1) == (values >= 1).sum()
    for share in (0.001, 0.05, 0.5):
        assert scores.threshold(share) == Threshold.of(values, share)
