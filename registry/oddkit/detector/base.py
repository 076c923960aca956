"""The base class of every detector: it keeps the contract, so that a subclass is only a formula."""

import copy
import dataclasses
import functools
import inspect
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.exceptions import NotFittedError

from oddkit.detector import inputs
from oddkit.detector.parameters import Schema, Validator, check_values, parameter, schema_of
from oddkit.detector.references import Reference
from oddkit.detector.threshold import Threshold
from oddkit.errors import InputError

_LARGEST = np.finfo(np.float64).max
_ALWAYS_SHOWN = ("n_neighbors", "contamination")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(parameter,))
@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class Detector(OutlierMixin, BaseEstimator):
    """A scikit-learn estimator whose scores are higher for more unusual rows.

    A subclass declares its metadata and parameters, and writes `learn` and `score_rows`.

    Attributes:
        name: Its name in the registry and in configs.
        capabilities: Names from `oddkit.CAPABILITIES`.
        complexity: How time and memory grow with n rows and d columns.
        references: The publications that define it.
        contract_exceptions: For a wrapper around another library, each part of the contract that
            it cannot keep, with the reason.
        requires: Modules that it imports only to fit. A benchmark imports them before it starts
            the clock, and redoes the cells when their package changes version.
        columns_: The training frame's column labels, of any type; None after an array.
        outlier_scores_: The training rows' scores.
        threshold_: The `contamination` quantile of the training rows' `decision_function`.
        X_train_: The detector's own float64 copy of the training rows.
    """

    name: ClassVar[str]
    capabilities: ClassVar[Sequence[str]] = ()
    complexity: ClassVar[str] = ""
    references: ClassVar[Sequence[Reference]] = ()
    contract_exceptions: ClassVar[Mapping[str, str]] = {}
    requires: ClassVar[Sequence[str]] = ()

    contamination: float = parameter(
        0.1, "Share of the training rows that `predict` flags.", exclusiveMinimum=0, maximum=0.5
    )

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # `name: str = "x"` is metadata like `name = "x"`, not a constructor argument.
        annotations = inspect.get_annotations(cls)
        cls.__annotations__ = {
            key: kind if isinstance(vars(cls).get(key), dataclasses.Field) else ClassVar
            for key, kind in annotations.items()
        }
        own_constructor, doc = "__init__" in vars(cls), cls.__doc__
        dataclasses.dataclass(cls, init=not own_constructor, kw_only=True, repr=False, eq=False)
        cls.__doc__ = doc  # `dataclass` makes one up when it is missing.

    # What a subclass writes.

    def learn(self, X: np.ndarray) -> np.ndarray:
        """Learn from the training rows (finite float64) and return their outlier scores."""
        return self.score_rows(X)

    def score_rows(self, X: np.ndarray) -> np.ndarray:
        """Return the outlier score of each row of X (finite float64), given what was learned."""
        raise NotImplementedError(f"{type(self).__name__} must define score_rows(X)")

    # What users call.

    def fit(self, X: Any, y: object = None) -> Self:
        """Fit on an array or data frame. Labels are ignored."""
        return self._fit(X, self.learn)

    def outlier_score(self, X: Any) -> np.ndarray:
        """Return the score of any rows: higher is more unusual."""
        return self._finite_scores(self.score_rows, self.checked_rows(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """Return minus the outlier score: lower is more unusual."""
        return -self.outlier_score(X)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return minus the outlier score, as `decision_function` does."""
        return self.decision_function(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return -1 for an outlier and 1 for any other row."""
        return self.label_scores(self.outlier_score(X))

    def fit_predict(self, X: Any, y: object = None) -> np.ndarray:
        """Fit, and label the training rows as `predict` would."""
        return self.label_scores(self.fit(X).outlier_scores_)

    def label_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return the labels that `predict` gives to rows with these outlier scores."""
        return np.where(self._threshold.flags(scores), -1, 1)

    def checked_rows(self, X: Any) -> np.ndarray:
        """Return X as `score_rows` gets it: finite float64, with the columns as at fit."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        names = inputs.column_names(X)
        rows = inputs.as_rows(X, names)
        if names is not None and self.columns_ is not None:
            return inputs.in_fitted_order(rows, names, self.columns_)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return rows

    # What a detector says about itself.

    @classmethod
    def get_parameter_schema(cls) -> dict[str, Schema]:
        """Return each parameter's JSON Schema: type, default, limits and description."""
        schema = copy.deepcopy(schema_of(cls))
        schema["contamination"] = schema.pop("contamination")  # The method's own come first.
        return schema

    @classmethod
    def get_capabilities(cls) -> list[str]:
        """Return the promises that it makes, as names from `oddkit.CAPABILITIES`."""
        return list(cls.capabilities)

    @classmethod
    def get_complexity(cls) -> str:
        """Return how its time and memory grow."""
        return cls.complexity

    @classmethod
    def get_references(cls) -> list[str]:
        """Return citations of the publications that define it."""
        return [str(reference) for reference in cls.references]

    @classmethod
    def check_parameters(cls, params: Mapping[str, Any]) -> None:
        """Raise `InputError` unless the schema allows every one of `params`."""
        check_values(getattr(cls, "name", cls.__name__), cls._validators(), params)

    @classmethod
    def check_declarations(cls) -> None:
        """Raise if the metadata is so malformed that it would break a listing or a config."""
        schema = cls.get_parameter_schema()
        json.dumps([schema, cls.get_capabilities(), cls.get_complexity(), cls.get_references()])
        Validator.check_schema({"properties": schema})

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        shown = [
            f"{name}={getattr(self, name, None)!r}"
            for name, schema in self.get_parameter_schema().items()
            if name in _ALWAYS_SHOWN
            or repr(getattr(self, name, None)) != repr(schema.get("default"))
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "threshold_")

    @classmethod
    @functools.cache
    def _validators(cls) -> dict[str, Any]:
        return {name: Validator(schema) for name, schema in cls.get_parameter_schema().items()}

    def _fit(
        self, X: Any, learn: Callable[[np.ndarray], np.ndarray], trusted: bool = False
    ) -> Self:
        self.check_parameters({name: getattr(self, name) for name in self._validators()})
        names = inputs.column_names(X)
        rows = X if trusted else inputs.as_rows(X, names).copy()
        # A fit that fails from here on must not leave half of the old model in use.
        for stale in ("threshold_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        self.X_train_, self.n_features_in_, self.columns_ = rows, rows.shape[1], names
        if names is not None and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        self.outlier_scores_ = self._finite_scores(learn, rows)
        if (rows[-1] == rows[0]).all() and (rows == rows[0]).all():
            warnings.warn("All rows are identical, so none is an outlier.", stacklevel=3)
        self._threshold = Threshold.of(self.outlier_scores_, self.contamination)
        self.threshold_ = -self._threshold.score
        return self

    def _finite_scores(
        self, compute: Callable[[np.ndarray], np.ndarray], rows: np.ndarray
    ) -> np.ndarray:
        with np.errstate(all="ignore"):
            scores = np.asarray(compute(rows), dtype=np.float64)
        if scores.shape != (len(rows),):
            raise RuntimeError(
                f"{type(self).__name__} gave scores of shape {scores.shape} for {len(rows)} rows."
            )
        if np.isfinite(scores).all():
            return scores
        if np.isnan(scores).any():
            raise RuntimeError(
                f"{type(self).__name__} gave NaN as the score of row {np.isnan(scores).argmax()}."
            )
        return scores.clip(-_LARGEST, _LARGEST)
