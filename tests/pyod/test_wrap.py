import pickle
import subprocess

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

import oddkit
import warm_python

X, NEW = np.split(np.random.default_rng(0).standard_t(4, size=(140, 3)), [100])


class Spread(BaseEstimator):
    """Distance from the median.

    Parameters
    ----------
    power : int or float, default=2
        The norm's power. Use 1 for city blocks.
    share : float in (0, 1), optional (default=0.5)
        The quantile, i.e. the centre.
    side : {'both', 'upper',
            'lower'}, default='both'
        Which tail counts.
    widths : list, default=[1, 2]
        Unused.
    helper : estimator, default=None
        Unused.
    """

    def __init__(self, power=2, share=0.5, side="both", widths=[1, 2], helper=None, extra=1):  # noqa: B006
        self.power, self.share, self.side = power, share, side
        self.widths, self.helper, self.extra = widths, helper, extra

    def fit(self, X, y=None):
        self.centre_ = np.quantile(X, self.share, axis=0)
        return self

    def decision_function(self, X):
        return -np.linalg.norm(X - self.centre_, self.power, axis=1)


def test_schemas_come_from_the_signature_and_the_docstring():
    schema = oddkit.wrap(Spread, name="spread").get_parameter_schema()
    del schema["contamination"]
    described = {key: about.pop("description") for key, about in schema.items()}
    assert schema == {
        "power": {"type": "number", "default": 2},
        "share": {"type": "number", "default": 0.5, "minimum": 0, "maximum": 1},
        "side": {"type": "string", "default": "both", "enum": ["both", "upper", "lower"]},
        "widths": {"type": ["array", "null"], "default": None},
        "extra": {"type": "number", "default": 1},
    }
    assert described["power"] == "The norm's power."
    assert described["share"] == "The quantile, i.e. the centre."


@pytest.mark.parametrize(
    "estimator", [IsolationForest, EllipticEnvelope, GaussianMixture, OneClassSVM]
)
def test_scores_are_minus_those_of_scikit_learn(estimator):
    ours = oddkit.wrap(estimator, name="some")().fit(X)
    theirs = estimator(**({} if estimator is OneClassSVM else {"random_state": 0})).fit(X)
    np.testing.assert_allclose(ours.outlier_scores_, -theirs.score_samples(X))
    np.testing.assert_allclose(ours.outlier_score(NEW), -theirs.score_samples(NEW))


def test_lof_scores_training_rows_without_themselves_and_new_rows_too():
    ours, own = oddkit.wrap(LocalOutlierFactor, name="some")().fit(X), oddkit.create("lof").fit(X)
    np.testing.assert_allclose(ours.outlier_scores_, own.outlier_scores_)
    np.testing.assert_allclose(ours.outlier_score(NEW), own.outlier_score(NEW))


def test_an_instance_gives_the_defaults_and_is_left_unfitted():
    given = IsolationForest(n_estimators=7, contamination=0.05, random_state=3)
    ours = oddkit.wrap(given, name="some")().fit(X)
    assert (len(ours.model_.estimators_), ours.random_state) == (7, 3)
    assert (ours.predict(X) == -1).sum() == 5
    assert not hasattr(given, "estimators_")


def test_the_seed_reaches_the_steps_of_a_pipeline():
    cls = oddkit.wrap(make_pipeline(StandardScaler(), IsolationForest(n_estimators=5)), name="some")
    first, again, other = (cls(random_state=seed).fit(X).outlier_scores_ for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_a_pipeline_that_ends_in_pyod_keeps_its_sign():
    knn = pytest.importorskip("pyod.models.knn").KNN()
    ours = oddkit.wrap(make_pipeline(StandardScaler(), knn), name="some")().fit(X)
    assert ours.outlier_score(np.vstack([NEW, [[50, 50, 50]]])).argmax() == len(NEW)


def test_a_dotted_path_is_read_as_the_class_is():
    by_path = oddkit.wrap("sklearn.ensemble._iforest.IsolationForest", name="some")
    by_class = oddkit.wrap(IsolationForest, name="some")
    assert by_path.get_parameter_schema() == by_class.get_parameter_schema()


def test_a_fitted_wrapper_can_be_pickled():
    fitted = oddkit.wrap(OneClassSVM, name="some")(nu=0.2).fit(X)
    loaded = pickle.loads(pickle.dumps(fitted))
    assert type(loaded) is type(fitted)
    assert (loaded.outlier_score(NEW) == fitted.outlier_score(NEW)).all()


@pytest.mark.parametrize("estimator", [LocalOutlierFactor, GaussianMixture, OneClassSVM])
def test_one_line_passes_the_checks(estimator):
    results = oddkit.check(oddkit.wrap(estimator, name="some"))
    assert [result for result in results if result.status == "failed"] == []


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (KMeans, "needs `fit`, and `score_samples`"),
        ("no_such_package.Model", "was not found"),
        ("sklearn.ensemble._iforest.Missing", "no class Missing"),
    ],
)
def test_what_cannot_be_wrapped_is_refused_with_the_cause(estimator, cause):
    with pytest.raises(oddkit.InputError, match=cause):
        oddkit.wrap(estimator, name="some")


def test_one_line_is_a_plugin(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import oddkit\nfrom sklearn.svm import OneClassSVM\n"
        "Svm = oddkit.wrap(OneClassSVM, name='svm')\n"
    )
    command = [*warm_python.PYTHON, "-m", "oddkit", "info", "svm", "--plugin", tmp_path / "mine.py"]
    assert "gamma" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
