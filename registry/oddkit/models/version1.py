"""Migrating a model of format version 1, which holds the rows that its detector was fitted on."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oddkit.detector.inputs import Intake
from oddkit.models.stored_detector import Reader
from oddkit.tables.preparing.scaling import Scaling

_UNSCALED = Scaling(unit=1, origin=0, center=0, spread=1, low=0, high=0)


def migrate(
    manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray], reader: Reader
) -> dict[str, Any]:
    """Return the state that today's format would have given."""
    old = manifest["detector"]
    record = {
        "package": old["package"],
        "spec": {"name": old["name"], "params": old["params"]},
        "revision": 1,
        "libraries": {},
        "intake": Intake(old["columns"], arrays["rows"].shape[1]).to_state(),
        **{name: arrays[name] for name in ("rows", "scores", "probes", "probe_scores")},
    }
    preparation = manifest["preparation"] and _preparation(manifest["preparation"], arrays)
    return {"detector": reader.restore(record), "preparation": preparation}


def _preparation(old: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Version 1 kept each column's way into the matrix with the column."""
    used = [column for column in old["columns"] if range(*column["positions"])]
    scalings = [Scaling(**each["scaling"]) if "scaling" in each else _UNSCALED for each in used]
    encoder = {
        "scale": old["scale"],
        "scaling": np.array(scalings, np.float64).T,
        "points": {at: each["points"] for at, each in enumerate(used) if "points" in each},
        "coming": {at: each["coming"] for at, each in enumerate(used) if each["coming"]},
        "donors": arrays["preparation/donors"],
    }
    return {**old, "encoder": encoder}
