"""From a config to its trials, and from trials to batches that share their work."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from oddkit import registry
from oddkit.errors import InputError, suggestion
from oddkit.experiments.config.datasets import LoadedData
from oddkit.experiments.config.parsing import Config
from oddkit.experiments.planning.fingerprints import build_sha256, digest, source_sha256
from oddkit.experiments.trials import Batch, SplitPlan, Trial


class Row(NamedTuple):
    """A row of the results. A trial with a reason to `skip` it is never run."""

    data: LoadedData
    trial: Trial
    skip: str


def plan_rows(config: Config, loaded: Sequence[LoadedData]) -> Iterator[Row]:
    """Yield the trials in the config's order: by data set, setting and seed."""
    names = {setting.detector for setting in config.settings}
    sources = {name: source_sha256(name) for name in names}
    build = build_sha256()
    skips = {name: _skip_reason(name, config.protocol) for name in names}
    for data in loaded:
        splits = {seed: _split_plan(config, data, seed) for seed in config.seeds}
        for setting in config.settings:
            name, params = setting.detector, setting.params
            for seed, split in splits.items():
                key = digest(split.key, name, sources[name], build, params, seed)
                trial = Trial(key, split, name, sources[name], params, seed, setting.search)
                yield Row(data, trial, skips[name])


def trials_named(rows: Sequence[Row], names: Iterable[str]) -> set[str]:
    """The keys of the trials of these detectors or data sets."""
    by_name = defaultdict(set)
    for row in rows:
        for name in (row.trial.detector, row.data.name):
            by_name[name].add(row.trial.key)
    keys: set[str] = set()
    for name in names:
        if name not in by_name:
            raise InputError(
                f"Cannot rerun {name!r}: the config has no such detector or data set."
                + suggestion(name, by_name)
            )
        keys |= by_name[name]
    return keys


def make_batches(rows: Sequence[Row]) -> list[Batch]:
    """Group trials by split and graph. Large data comes first, so that the run ends evenly."""
    by_split: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: -row.data.rows):
        by_split[row.trial.split.key][row.trial.key] = row
    batches = []
    for split_rows in by_split.values():
        sweeps, singles = defaultdict(list), []
        for row in split_rows.values():
            if row.trial.search:
                sweeps[row.trial.search.metric].append(row.trial)
            else:
                singles.append([row.trial])
        for trials in sweeps.values():
            trials.sort(key=lambda trial: trial.search or (), reverse=True)
        shape = (row.data.rows, row.data.columns)
        batches += [
            Batch(row.data.sha256, shape, trials) for trials in [*sweeps.values(), *singles]
        ]
    return batches


def _split_plan(config: Config, data: LoadedData, seed: int) -> SplitPlan:
    seed = 0 if config.protocol == "all-rows" else seed  # Every seed then shares one graph.
    recipe = (config.protocol, config.scale, config.test_size, seed)
    return SplitPlan(digest(data.sha256, *recipe), *recipe)


def _skip_reason(name: str, protocol: str) -> str:
    if protocol == "all-rows" or "scores-new-rows" in registry.get(name).get_capabilities():
        return ""
    return f"{name} lacks the capability scores-new-rows, which the {protocol} protocol needs."
