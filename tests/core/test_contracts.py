"""What a detector takes, how it nests, and what it may declare."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.base import clone

import oddkit
from oddkit import InputError, Spec, registry
from oddkit.checks import samples
from oddkit.neighbors import Index, NeighborGraph
from oddkit.spec import SpecError
from oddkit.tables import Preparation
from oddkit_detectors import ABODDetector

X, NEW = np.split(np.random.default_rng(0).normal(size=(260, 3)) * [1, 10, 100], [200])
PLUGIN = '''
import numpy as np
import oddkit

class Gaps(oddkit.TableDetector):
    """Counts gaps and unseen levels, and adds how far the numbers are from their medians."""

    name = "gaps"
    capabilities = ("scores-new-rows", "stores-state", "explains-by-column")

    def learn(self, X):
        self.kinds_, self.median_ = X.kinds, np.nanmedian(X.values, axis=0)
        return self.score_rows(X)

    def score_rows(self, X):
        return self.terms(X).sum(axis=1)

    def explain_columns(self, X):
        return self.terms(self.checked_rows(X))

    def terms(self, X):
        return np.where(X.gaps, 50, np.abs(X.values - self.median_).clip(max=1e6))
'''


@pytest.fixture
def gaps(tmp_path):
    (tmp_path / "gaps.py").write_text(PLUGIN)
    registry.load_file(tmp_path / "gaps.py")
    yield oddkit.get("gaps")
    registry._plugins.cache_clear()
    registry.detectors.forget()


def test_a_typed_table_has_kinds_codes_and_gaps():
    table = pd.DataFrame(
        {
            "id": [f"row-{n}" for n in range(6)],
            "kg": [1.5, None, 3, np.inf, 5, 6],
            "size": ["S", "L", "l ", None, "S", "L"],
            "day": pd.to_datetime(["1970-01-02", "1970-01-04"] * 3),
        }
    )
    preparation = Preparation()
    typed = preparation.fit_typed(table)
    assert typed.kinds == ["number", "category", "date"]
    assert typed.columns[1].levels.labels == ["L", "S"]
    largest = np.finfo(float).max
    assert_array_equal(
        typed.values[:4], [[1.5, 1, 1], [np.nan, 0, 3], [3, 0, 1], [largest, np.nan, 3]]
    )
    assert np.argwhere(typed.gaps).tolist() == [[1, 0], [3, 1]]
    assert preparation.typed(table.assign(size="XL")).values[0, 1] == 2


def test_a_table_detector_gets_the_same_table_by_every_way(gaps, tmp_path):
    table = samples.mixed()
    table.to_csv(tmp_path / "table.csv", index=False)
    bare = gaps().fit(table)
    assert bare.kinds_ == ["category", "number", "number", "date"]
    oddkit.save(bare, tmp_path / "bare")
    ranking = oddkit.score(tmp_path / "table.csv", "gaps", save=tmp_path / "model")
    for scores in (
        ranking.scores,
        oddkit.score(table, "gaps").scores,
        oddkit.load(tmp_path / "bare").outlier_score(table[table.columns[::-1]]),
        oddkit.load(tmp_path / "model").outlier_score(table),
        oddkit.score(table, model=tmp_path / "bare").scores,
    ):
        assert_allclose(scores, bare.outlier_scores_)


def test_an_array_is_a_table_of_numbers_whose_nan_is_a_gap(gaps):
    fitted = gaps().fit([[1, 10], [2, np.nan], [4, 30]])
    assert (fitted.kinds_, fitted.outlier_scores_.tolist()) == (["number"] * 2, [11, 50, 12])


def test_check_knows_of_tables_and_states(gaps):
    class Blind(gaps):
        name = "blind"

        def score_rows(self, X):
            return np.abs(X.values - np.median(self.X_train_.values)).sum(axis=1)

    from oddkit.checks.runner import CHECKS
    from oddkit.checks.subject import Subject

    for check in ("typed-tables", "stores-state", "data-frames"):
        assert CHECKS[check].run(Subject(gaps)).status == "passed"
    for check in ("typed-tables", "stores-state"):
        assert CHECKS[check].run(Subject(Blind)).status == "failed"


@pytest.mark.parametrize("combine", ["mean", "max", "median"])
def test_an_ensemble_combines_its_members_standard_scores(combine):
    members = ["ecod", {"name": "knn", "params": {"n_neighbors": 5}}, "lof"]
    ensemble = oddkit.create("ensemble", members=members, combine=combine).fit(X)
    alone = [oddkit.create(member).fit(X) for member in members]
    new = [stats.zmap(each.outlier_score(NEW), each.outlier_scores_) for each in alone]
    assert_allclose(ensemble.outlier_score(NEW), getattr(np, combine)(new, axis=0), atol=1e-12)


def test_a_member_has_its_own_scaling():
    ensemble = oddkit.create("ensemble", members=[{"name": "knn", "scale": "minmax"}]).fit(X)
    scaled = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    expected = stats.zscore(oddkit.create("knn").fit(scaled).outlier_scores_)
    assert_allclose(ensemble.outlier_scores_, expected, atol=1e-12)


def test_the_seed_reaches_the_members_that_have_none():
    members = ["iforest", "iforest", {"name": "iforest", "params": {"random_state": 1}}]
    ensemble = oddkit.create("ensemble", members=members, random_state=7).fit(X)
    assert [member.random_state for member in ensemble.members_] == [7, 8, 1]


def test_graph_members_search_once_or_take_the_sweeps_graph():
    inner = {
        "name": "ensemble",
        "params": {"members": [{"name": "lof", "params": {"n_neighbors": 30}}]},
    }
    ensemble = oddkit.create("ensemble", members=["knn", "ecod", inner])
    assert ensemble.shared_search[:2] == ("euclidean", 30)
    graph = NeighborGraph(X, 40)
    with mock.patch.object(Index, "__init__", autospec=True, side_effect=Index.__init__) as built:
        own = clone(ensemble).fit(X).outlier_score(NEW)
        assert built.call_count == 1
        shared = ensemble.fit(X, graph=graph).outlier_score(NEW, neighborhoods=graph.query(NEW))
        assert built.call_count == 1
    assert_allclose(shared, own, atol=1e-12)


def test_an_ensemble_of_every_kind_comes_back_from_a_file(gaps, tmp_path):
    inner = {"name": "ensemble", "params": {"members": ["lof", "gaps"], "combine": "max"}}
    members = ["gaps", "auto", {"name": "knn", "scale": "robust"}, inner]
    table, later = samples.mixed(), samples.mixed(seed=1)
    ranking = oddkit.score(table, "ensemble", params={"members": members}, save=tmp_path / "model")
    loaded = oddkit.load(tmp_path / "model")
    assert_allclose(loaded.outlier_score(later), ranking.model.outlier_score(later), atol=1e-12)
    assert_allclose(loaded.outlier_score(table), ranking.scores, atol=1e-12)


@pytest.mark.parametrize(
    ("member", "path", "words"),
    [
        ("knnn", ("name",), "Did you mean 'knn'"),
        ({"name": "knn", "params": {"n_neighbors": 0}}, ("params", "n_neighbors"), "minimum"),
        ({"name": "knn", "n_neighbors": 5}, ("n_neighbors",), "under `params`"),
        ({"name": "knn", "scale": "minmx"}, ("scale",), "Did you mean 'minmax'"),
        (7, (), "a detector's name"),
    ],
)
def test_a_bad_member_is_refused_with_its_place(member, path, words):
    with pytest.raises(SpecError, match=words) as caught:
        oddkit.create("ensemble", members=["ecod", member])
    assert caught.value.path == ("params", "members", 1, *path)


def test_a_spec_that_holds_itself_is_refused():
    spec = {"name": "ensemble", "params": {"members": []}}
    spec["params"]["members"].append(spec)
    with pytest.raises(InputError, match="nested 10 deep"):
        Spec.parse(spec)


def test_a_spec_goes_to_json_and_back():
    members = [oddkit.create("knn", n_neighbors=np.int64(3)), {"name": "ecod", "label": "E"}]
    spec = Spec.parse({"name": "ensemble", "params": {"members": members}, "scale": "robust"})
    assert Spec.parse(spec.to_json()) == spec
    assert [each.name for each in spec.walk()] == ["ensemble", "knn", "ecod"]


def test_list_and_dict_defaults_are_each_detectors_own():
    class Layers(oddkit.Detector):
        sizes: list[int] = oddkit.parameter([4, 2], "Sizes.")
        options: dict = oddkit.parameter({"rate": 1}, "Options.")

    Layers().sizes.append(1)
    assert (Layers().sizes, clone(Layers()).options) == ([4, 2], {"rate": 1})
    assert Layers.get_parameter_schema()["sizes"]["default"] == [4, 2]
    assert repr(Layers()) == "Layers(contamination=0.1)"


def test_abod_takes_k_and_contamination_by_position():
    assert repr(clone(ABODDetector(12, 0.05))) == "ABODDetector(n_neighbors=12, contamination=0.05)"


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("decision_scores_", "outlier_scores_"),
        ("labels_", "fit_predict"),
        ("predict_proba", "p_values"),
    ],
)
def test_another_librarys_name_leads_to_ours(theirs, ours):
    with pytest.raises(AttributeError, match=ours):
        getattr(oddkit.create("ecod").fit(X), theirs)


def test_a_sparse_matrix_scores_as_its_dense_form_within_the_limit():
    dense = np.where(X > 0, X, 0)
    fitted = oddkit.create("knn").fit(sparse.csr_array(dense))
    assert_array_equal(fitted.outlier_scores_, oddkit.create("knn").fit(dense).outlier_scores_)
    with pytest.raises(InputError, match="the limit is"):
        fitted.fit(sparse.csr_array((10**6, 10**6)))
