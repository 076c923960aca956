"""The record of what a run was made from."""

import dataclasses
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from oddkit import libraries, registry
from oddkit.experiments.config.parsing import Config
from oddkit.experiments.perturbations import PERTURBATIONS, baseline
from oddkit.experiments.planning.fingerprints import Fingerprints
from oddkit.experiments.planning.loading import LoadedData
from oddkit.protocols import Protocol

FORMAT = "oddkit-run"
FORMAT_VERSION = 2


def make_manifest(
    config: Config, loaded: Sequence[LoadedData], code: Fingerprints
) -> dict[str, Any]:
    """Describe the config, the software and the data."""
    from oddkit.spec import Spec

    packages = {"python": platform.python_version(), "oddkit": version("oddkit")}
    specs = {spec.name: spec for setting in config.settings for spec in setting.spec.walk()}
    detectors = {}
    for name, spec in specs.items():
        detector, origin = spec.detector_class, code.origin(spec)
        packages |= libraries.versions(detector)
        packages |= {} if spec.own_class else {origin.package: origin.version}
        detectors[name] = {
            "package": origin.package,
            "version": origin.version,
            "sha256": code.of(Spec(name, own_class=spec.own_class)),
            "seeded": "random_state" in detector.get_parameter_schema(),
            "references": list(map(_reference, detector.references or detector.get_references())),
        }
    facts = ("sha256", "rows", "columns", "anomalies")
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "config": config.resolved(),
        **describe_design(config.resolved(), registry.protocols.get(config.protocol)),
        "machine": describe_machine({}),
        "packages": packages,
        "datasets": {
            data.name: {fact: getattr(data, fact) for fact in facts}
            | {"left_out": data.survey.left_out}
            for data in loaded
        },
        "detectors": detectors,
    }


def describe_design(config: Mapping[str, Any], protocol: Protocol) -> dict[str, Any]:
    """The words for captions, so that a report needs no plugin."""
    description = protocol.describe(config["test_size"])
    study, level = baseline(config["perturb"])
    if study:
        description += f" {PERTURBATIONS[study].axis}: {level:,g}, but for that study's figure."
    return {
        "protocol": {"name": config["protocol"], "description": description},
        "perturbations": {
            name: {"axis": PERTURBATIONS[name].axis, "description": PERTURBATIONS[name].description}
            for name in config["perturb"]
        },
    }


def describe_machine(results: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    """Where the cells ran, which after a resume or on a cluster may be on several processors."""
    processors = dict.fromkeys(filter(None, results.get("processor", ())))
    return {
        "processor": " and ".join(processors) or None,
        "threads": max(filter(None, results.get("threads", ())), default=None),
        "system": platform.system() if processors else None,
    }


def _reference(reference: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(reference):
        return dataclasses.asdict(reference)  # type: ignore[arg-type]
    return {"authors": [], "title": str(reference), "venue": "", "year": None, "doi": None}
