"""The report's columns: one for each item in the config's list of detectors."""

import itertools
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

MOST_VALUES_SHOWN = 4


@dataclass(frozen=True)
class Entry:
    """A detector with its fixed parameters and its grid, if it has one."""

    label: str
    detector: str
    params: Mapping[str, Any]
    grid: Mapping[str, Sequence[Any]]

    def settings(self) -> list[dict[str, Any]]:
        """Every parameter set that it stands for."""
        choices = itertools.product(*self.grid.values())
        return [{**self.params, **dict(zip(self.grid, values, strict=True))} for values in choices]

    @property
    def description(self) -> str:
        """Its parameters in words; empty if all are the defaults."""
        swept = [f"{_short(name)} in {_values_text(values)}" for name, values in self.grid.items()]
        return ", ".join(filter(None, [setting_text(self.params), *swept]))


def entries(configured: Sequence[Mapping[str, Any]]) -> list[Entry]:
    """Name each item by its detector, and by its parameters if that detector is listed twice."""
    uses = Counter(item["name"] for item in configured)
    found: dict[str, Entry] = {}
    labels: Counter[str] = Counter()
    for item in configured:
        name, params, grid = item["name"], item.get("params") or {}, item.get("grid") or {}
        identity = setting_key({"name": name, "params": params, "grid": grid})
        if identity in found:
            continue
        detail = Entry(name, name, params, grid).description
        label = f"{name} ({detail})" if uses[name] > 1 and detail else name
        labels[label] += 1  # Long grids can abbreviate alike.
        label += f" #{labels[label]}" if labels[label] > 1 else ""
        found[identity] = Entry(label, name, params, grid)
    return list(found.values())


def setting_key(params: Mapping[str, Any]) -> str:
    """A parameter set as the `params` column spells it."""
    return json.dumps(params, sort_keys=True)


def setting_text(params: Mapping[str, Any]) -> str:
    """A parameter set for a reader, with the usual k for `n_neighbors`."""
    return ", ".join(f"{_short(name)}={value}" for name, value in params.items())


def _short(name: str) -> str:
    return "k" if name == "n_neighbors" else name


def _values_text(values: Sequence[Any]) -> str:
    shown = values if len(values) <= MOST_VALUES_SHOWN else [*values[:2], "…", values[-1]]
    return f"[{', '.join(map(str, shown))}]"
