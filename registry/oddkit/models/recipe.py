"""A detector is stored as what refits it, with scores that show whether the refit is the same."""

import json
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from oddkit import registry
from oddkit.detector.base import Detector
from oddkit.errors import InputError

TOLERANCE = 1e-9  # What the contract allows between thread counts and instruction sets.
_PROBES = 16


def describe(detector: Detector) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return a fitted detector's recipe, and the arrays that go with it."""
    if not detector.__sklearn_is_fitted__():
        raise InputError(f"this {type(detector).__name__} is not fitted yet: call fit first.")
    recipe = {
        "name": getattr(detector, "name", None),
        "package": _package(detector),
        "params": _as_json(detector.get_params(deep=False)),
        "columns": _as_json(detector.columns_),
    }
    # Rows that it has not seen: a change may leave the training scores as they were.
    rows = detector.X_train_
    count = len(rows) if "batch-independence" in detector.contract_exceptions else _PROBES
    some = rows[np.linspace(0, len(rows) - 1, count + 1).astype(int)]
    probes = some[1:] * 0.25 + some[:-1] * 0.75
    arrays = {"rows": rows, "scores": detector.outlier_scores_, "probes": probes}
    try:
        arrays["probe_scores"] = detector.outlier_score(probes)
    except NotImplementedError as error:
        raise InputError(f"a model that scores no new rows is of no use: {error}.") from error
    seeded = isinstance(recipe["params"].get("random_state"), int)
    if not seeded and "deterministic" not in detector.get_capabilities():
        again = type(detector)(**recipe["params"]).fit(rows)
        if difference(again, arrays):
            raise InputError(
                f"{recipe['name']} gives other scores each time it is fitted, so it could not be "
                "loaded again. Give it an integer `random_state`."
            )
    return recipe, arrays


def unfitted(recipe: Mapping[str, Any]) -> Detector:
    """Create the recipe's detector. Only one that is already installed can be named."""
    name = recipe["name"]
    if name not in registry.names():
        raise InputError(
            f"it needs the detector {name!r}, which is not installed. Install the plugin that "
            f"provides it ({recipe['package']}), or give its file with --plugin."
        )
    return registry.create(name, **recipe["params"])


def training_rows(recipe: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Any:
    """The rows as they were given to `fit`: with their column names, if they had any."""
    if recipe["columns"] is None:
        return arrays["rows"]
    import pandas as pd

    names = [tuple(name) if isinstance(name, list) else name for name in recipe["columns"]]
    return pd.DataFrame(arrays["rows"], columns=names, copy=False)


def difference(detector: Detector, arrays: Mapping[str, np.ndarray]) -> str:
    """Say how a refitted detector's scores differ from the saved ones; "" if they do not."""
    saved = np.concatenate([arrays["scores"], arrays["probe_scores"]])
    now = np.concatenate([detector.outlier_scores_, detector.outlier_score(arrays["probes"])])
    # A score near zero may be what is left of a subtraction, and carry its rounding.
    floor = TOLERANCE * np.quantile(np.abs(saved), 0.75, method="lower")
    changed = np.flatnonzero(~np.isclose(now, saved, rtol=TOLERANCE, atol=floor))
    if not len(changed):
        return ""
    return (
        f"{len(changed):,} of {len(saved):,} saved scores differ, "
        f"such as {now[changed[0]]:.10g} for {saved[changed[0]]:.10g}"
    )


def _package(detector: Detector) -> str:
    own_class, name = type(detector), getattr(detector, "name", None)
    if name is not None and name not in registry.names():
        warnings.warn(
            f"No installed plugin provides {name!r}. To load the model, install one, or give "
            "its file to --plugin or oddkit.registry.load_file.",
            stacklevel=4,
        )
        return own_class.__module__
    if name is None or registry.get(name).__name__ != own_class.__name__:
        raise InputError(f"{own_class.__name__} needs a `name` of its own to be loaded by.")
    return str(registry.detectors.origin(name))


def _as_json(value: Any) -> Any:
    def plain_number(item: object) -> object:
        if isinstance(item, np.number | np.bool_):
            return item.item()
        raise InputError(f"{item!r} cannot be stored: parameters and column names must be JSON.")

    return json.loads(json.dumps(value, default=plain_number))
