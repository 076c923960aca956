"""A checked config, with its defaults filled in and its grids written out."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oddkit import registry
from oddkit.errors import InputError
from oddkit.experiments.columns import FIXED_COLUMNS
from oddkit.experiments.config import datasets
from oddkit.experiments.config.document import Document, as_document, read_document
from oddkit.experiments.config.grids import canonical, check_trial_count, combinations, grid_size
from oddkit.experiments.config.schema import DEFAULTS
from oddkit.experiments.config.validation import check_document
from oddkit.experiments.trials import Search
from oddkit.spec import create

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Setting:
    """A detector with one value for each parameter that the config sets."""

    detector: str
    params: str
    search: Search | None


@dataclass(frozen=True)
class Config:
    """A benchmark, as `load_config` gives it. The attributes are named as the config's keys."""

    name: str
    datasets: list[datasets.DataEntry]
    detectors: list[dict[str, Any]]
    settings: list[Setting]
    protocol: str
    scale: str
    test_size: float
    seeds: list[int]
    metrics: list[str]
    timeout: float | None

    @property
    def cell_count(self) -> int:
        """Data sets × settings × seeds."""
        return len(self.datasets) * len(self.settings) * len(self.seeds)

    def resolved(self) -> dict[str, Any]:
        """The config as plain data, with every default and every matching file."""
        return {
            "name": self.name,
            "datasets": [entry.resolved() for entry in self.datasets],
            "detectors": self.detectors,
            **{key: getattr(self, key) for key in DEFAULTS},
        }


def load_config(config: ConfigSource) -> Config:
    """Check a config and the data files that it names. Nothing is fitted or downloaded.

    Args:
        config: The path of a YAML file, or the same content as a dict.

    Raises:
        InputError: With the file, the line and the cause.
    """
    parsed = parse_config(config)
    datasets.load_all([entry for entry in parsed.datasets if entry.path])
    return parsed


def parse_config(config: ConfigSource) -> Config:
    """Check a config without reading its data."""
    document = as_document(config) if isinstance(config, Mapping) else read_document(Path(config))
    check_document(document)
    given = document.data
    values = DEFAULTS | {key: given[key] for key in DEFAULTS if key in given}
    values["seeds"] = list(dict.fromkeys(values["seeds"]))
    values["metrics"] = list(dict.fromkeys(values["metrics"]))
    _check_protocol(document, values["protocol"])
    _check_metrics(document, values["metrics"])
    if values["protocol"] == "adbench":
        values["scale"] = "minmax"

    detectors: list[dict[str, Any]] = [
        {"name": None, "params": {}, "grid": {}}
        | ({"name": entry} if isinstance(entry, str) else entry)
        for entry in given["detectors"]
    ]
    entries = _data_entries(document, sum(map(grid_size, detectors)) * len(values["seeds"]))
    return Config(
        name=str(given.get("name", document.path.stem if document.path else "benchmark")),
        datasets=entries,
        detectors=detectors,
        settings=list(dict.fromkeys(_settings(document, detectors))),
        **values,
    )


def _check_protocol(document: Document, protocol: str) -> None:
    given = document.data
    if protocol == "adbench" and given.get("scale", "minmax") != "minmax":
        raise document.error(("scale",), "the adbench protocol does its own min-max scaling.")
    changed = given.get("test_size", DEFAULTS["test_size"]) != DEFAULTS["test_size"]
    if changed and protocol not in ("holdout", "novelty"):
        raise document.error(("test_size",), "`test_size` needs `protocol: holdout` or `novelty`.")


def _check_metrics(document: Document, names: list[str]) -> None:
    for name in names:
        if name in FIXED_COLUMNS:
            raise document.error(("metrics",), f"the metric {name!r} is named like a fixed column.")
        try:
            registry.metrics.get(name)  # Two packages may claim it.
        except InputError as error:
            raise document.error(("metrics",), error) from error


def _data_entries(document: Document, trials_each: int) -> list[datasets.DataEntry]:
    written = [datasets.as_mapping(entry) for entry in document.data["datasets"]]
    check_trial_count(trials_each * sum(map(grid_size, written)), document, ("detectors",))
    entries: list[datasets.DataEntry] = []
    for index, entry in enumerate(written):
        entries += datasets.expand(entry, document, ("datasets", index))
        check_trial_count(trials_each * len(entries), document, ("datasets", index))
    return entries


def _settings(document: Document, detectors: list[dict[str, Any]]) -> Iterator[Setting]:
    for index, entry in enumerate(detectors):
        place = ("detectors", index)
        for params in combinations(entry, document, place):
            try:
                detector = create(entry["name"], **params)
                yield Setting(entry["name"], canonical(params), Search.wanted_by(detector))
            except Exception as error:  # A plugin's constructor may raise anything.
                raise document.error(place, error) from error
