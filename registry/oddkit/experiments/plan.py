"""From a config to its cells, and from cells to batches that share their work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oddkit import registry
from oddkit.experiments.cells import Batch, Cell, SplitPlan
from oddkit.experiments.config import Config
from oddkit.experiments.datasets import LoadedData
from oddkit.experiments.fingerprints import digest, source_sha256


class Row(NamedTuple):
    """A row of the results. A cell with a reason to `skip` it is never run."""

    data: LoadedData
    cell: Cell
    skip: str


def plan_rows(config: Config, loaded: Sequence[LoadedData]) -> Iterator[Row]:
    """Yield the cells in the config's order: by data set, setting and seed."""
    names = {setting.detector for setting in config.settings}
    sources = {name: source_sha256(name) for name in names}
    skips = {name: _skip_reason(name, config.protocol) for name in names}
    for data in loaded:
        splits = {seed: _split_plan(config, data, seed) for seed in config.seeds}
        for setting in config.settings:
            name, params = setting.detector, setting.params
            for seed, split in splits.items():
                key = digest(split.key, name, sources[name], params, seed)
                cell = Cell(key, split, name, sources[name], params, seed, setting.search)
                yield Row(data, cell, skips[name])


def make_batches(rows: Sequence[Row]) -> list[Batch]:
    """Group cells by split and graph. Large data comes first, so that the run ends evenly."""
    by_split: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: -row.data.rows):
        by_split[row.cell.split.key][row.cell.key] = row
    batches = []
    for split_rows in by_split.values():
        sweeps, singles = defaultdict(list), []
        for row in split_rows.values():
            if row.cell.search:
                sweeps[row.cell.search.metric].append(row.cell)
            else:
                singles.append([row.cell])
        for cells in sweeps.values():
            cells.sort(key=lambda cell: cell.search or (), reverse=True)
        shape = (row.data.rows, row.data.columns)
        batches += [Batch(row.data.sha256, shape, cells) for cells in [*sweeps.values(), *singles]]
    return batches


def _split_plan(config: Config, data: LoadedData, seed: int) -> SplitPlan:
    seed = 0 if config.protocol == "all-rows" else seed  # Every seed then shares one graph.
    recipe = (config.protocol, config.scale, config.test_size, seed)
    return SplitPlan(digest(data.sha256, *recipe), *recipe)


def _skip_reason(name: str, protocol: str) -> str:
    if protocol == "all-rows" or "scores-new-rows" in registry.get(name).get_capabilities():
        return ""
    return f"{name} lacks the capability scores-new-rows, which the {protocol} protocol needs."
