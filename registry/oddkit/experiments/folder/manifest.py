"""The record of what a run was made from."""

import dataclasses
import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from oddkit import registry
from oddkit.experiments.config.datasets import LoadedData
from oddkit.experiments.config.parsing import Config
from oddkit.experiments.planning.fingerprints import library_versions, source_sha256

FORMAT = "oddkit-run"
FORMAT_VERSION = 1


def make_manifest(config: Config, loaded: Sequence[LoadedData]) -> dict[str, Any]:
    """Describe the config, the software and the data."""
    packages = {"python": platform.python_version(), "oddkit": version("oddkit")}
    detectors = {}
    for name in dict.fromkeys(setting.detector for setting in config.settings):
        detector, origin = registry.get(name), registry.detectors.origin(name)
        cited = detector.references or detector.get_references()
        packages |= {origin.package: origin.version} | library_versions(name)
        detectors[name] = {
            "package": origin.package,
            "version": origin.version,
            "sha256": source_sha256(name),
            "references": [_reference(item) for item in cited],
        }
    facts = ("sha256", "rows", "columns", "anomalies")
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "config": config.resolved(),
        "packages": packages,
        "datasets": {data.name: {fact: getattr(data, fact) for fact in facts} for data in loaded},
        "detectors": detectors,
    }


def _reference(reference: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(reference):
        return dataclasses.asdict(reference)  # type: ignore[arg-type]
    return {"authors": [], "title": str(reference), "venue": "", "year": None, "doi": None}
