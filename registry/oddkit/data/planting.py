"""Planting errors in a table of text, written as the table writes its honest cells."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Change = dict[tuple[int, str | None], str]  # The new text by row and column; None for a new row.

TRIES = 50
FEWEST_VALUES = 25  # A column with fewer is a code, or a scale.
MOST_LEVELS = 60
UNITS = (2.54, 1 / 2.54, 2.205, 1 / 2.205)  # Inches and centimetres, pounds and kilograms.


@dataclass
class Planter:
    """Makes errors for one copy of a table. No row gets two.

    Attributes:
        text: The cells as they were written.
        numbers: By name, the columns that are written as plain numbers.
        decimal: Their decimal mark.
    """

    text: pd.DataFrame
    numbers: Mapping[str, np.ndarray]
    decimal: str
    generator: np.random.Generator
    taken: set[int] = field(default_factory=set)

    @cached_property
    def measures(self) -> list[str]:
        """The columns of numbers that are mostly filled, and are neither codes nor keys."""
        names = []
        for name, column in self.numbers.items():
            values = column[~np.isnan(column)]
            distinct = len(np.unique(values))
            is_key = (values % 1 == 0).all() and distinct > 0.9 * len(column)
            is_filled = distinct >= FEWEST_VALUES and len(values) > 0.8 * len(column)
            if is_filled and not is_key and (np.diff(values) < 0).any():
                names.append(name)
        return names

    @cached_property
    def narrow(self) -> list[str]:
        """The measures in which a factor of 1,000 leaves no doubt."""
        ends = {name: np.nanquantile(self.numbers[name], [0.005, 0.995]) for name in self.measures}
        return [name for name, (low, high) in ends.items() if high < 30 * low]

    @cached_property
    def categories(self) -> list[str]:
        """The columns of text with few levels."""
        texts = (name for name in self.text if name not in self.numbers)
        return [name for name in texts if self.text[name].nunique() <= MOST_LEVELS]

    def pick(self, names: list[str]) -> str:
        """One of some columns. An empty list raises `IndexError`: the kind does not apply."""
        return names[self.generator.integers(max(len(names), 1))]

    def rows(self, count: int) -> np.ndarray:
        """Rows without an error yet."""
        free = np.delete(np.arange(len(self.text)), list(self.taken))
        return self.generator.permutation(free)[:count]

    def written(self, name: str, values: np.ndarray) -> list[str]:
        """Values with as many decimals as nine in ten of the column's cells make do with."""
        filled = filter(None, self.text[name].tolist())
        decimals = np.array([len(cell.partition(self.decimal)[2]) for cell in filled])
        places = int(np.quantile(decimals, 0.9, method="higher"))
        pads = (decimals == places).all()
        trim = "k" if pads and places else "-"
        texts = (np.format_float_positional(it + 0.0, places, not pads, trim=trim) for it in values)  # type: ignore[arg-type]
        return [text.replace(".", self.decimal) for text in texts]

    def changed(self, name: str, rows: np.ndarray, values: np.ndarray) -> Change:
        """The free ones among these cells, where the new value is another."""
        old = self.numbers[name][rows]
        kept = np.isfinite(old) & np.isfinite(values) & (old != values)
        kept &= ~np.isin(rows, list(self.taken))
        cells = ((row, name) for row in rows[kept].tolist())
        return dict(zip(cells, self.written(name, values[kept]), strict=True))

    def moving(self, name: str, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Which of these new values lie over half the quartiles' distance from the old."""
        low, high = np.nanquantile(self.numbers[name], [0.25, 0.75])
        return np.flatnonzero(abs(values - self.numbers[name][rows]) > (high - low) / 2)


def _slip(
    change: Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray], planter: Planter
) -> Change:
    name, rows = planter.pick(planter.measures), planter.rows(1)
    column = planter.numbers[name]
    values = change(column[rows], column, planter.generator)
    at = planter.moving(name, rows, values)
    return planter.changed(name, rows[at], values[at])


def _swap(planter: Planter) -> Change:
    first, rows = planter.pick(planter.measures), planter.rows(1)
    second = planter.pick([name for name in planter.measures if name != first])
    rows = rows[planter.moving(first, rows, planter.numbers[second][rows])]
    pairs = (first, second), (second, first)
    one, other = (planter.changed(to, rows, planter.numbers[of][rows]) for to, of in pairs)
    return one | other


def _typo(planter: Planter) -> Change:
    name, row = planter.pick(planter.categories), int(planter.rows(1)[0])
    word = planter.text[name].iloc[row]
    places = [at for at in range(1, len(word) - 1) if word[at : at + 2].isalpha()]
    if not places:
        return {}
    at = planter.generator.choice(places)
    typo = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    levels = {level.lower() for level in planter.text[name].unique()}
    return {} if typo.lower() in levels else {(row, name): typo}


def _scaled(planter: Planter, rows: np.ndarray, factor: float) -> Change:
    name = planter.pick(planter.narrow)
    return planter.changed(name, rows, factor * planter.numbers[name][rows])


def _scattered(share: float, planter: Planter) -> Change:
    return _scaled(planter, planter.rows(max(round(share * len(planter.text)), 3)), 1000)


def _run(planter: Planter) -> Change:
    length = min(max(len(planter.text) // 50, 8), len(planter.text))
    start = planter.generator.integers(len(planter.text) - length + 1)
    return _scaled(planter, start + np.arange(length), 1000)


def _group(planter: Planter) -> Change:
    column = planter.text[planter.pick(planter.categories)]
    sizes = column[column != ""].value_counts()
    level = planter.pick(list(sizes.index[sizes.between(8, len(column) / 5)]))
    return _scaled(planter, np.flatnonzero(column == level), 0.001)


def _zeros(planter: Planter) -> Change:
    numbers, rows = planter.numbers, planter.rows(max(round(0.08 * len(planter.text)), 3))
    far = [
        name for name in planter.narrow if np.nanmin(numbers[name]) > 2 * np.nanstd(numbers[name])
    ]
    return planter.changed(planter.pick(far), rows, np.zeros(len(rows)))


def _duplicates(planter: Planter) -> Change:
    return {(row, None): "" for row in planter.rows(max(len(planter.text) // 10, 3)).tolist()}


def _cut_off(planter: Planter) -> Change:
    full = [name for name in planter.text if (planter.text[name] != "").all()]
    lost = full[len(full) // 2 :] if len(full) >= 4 else []
    return {(row, name): "" for row in planter.rows(3).tolist() for name in lost}


KINDS: dict[str, Callable[[Planter], Change]] = {
    "times-ten": partial(_slip, lambda old, *_: old * 10),
    "tenth": partial(_slip, lambda old, *_: old / 10),
    "unit": partial(_slip, lambda old, _, generator: old * generator.choice(UNITS)),
    "sign": partial(_slip, lambda old, *_: -old),
    "missing-code": partial(_slip, lambda old, *_: np.full_like(old, -999)),
    "other-row": partial(_slip, lambda old, column, generator: generator.choice(column, len(old))),
    "swap": _swap,
    "typo": _typo,
    "times-1000": partial(_scattered, 0.05),
    "times-1000-many": partial(_scattered, 0.2),
    "times-1000-run": _run,
    "group-unit": _group,
    "zeros": _zeros,
    "duplicates": _duplicates,
    "cut-off": _cut_off,
}


def changes(planter: Planter, kinds: tuple[str, ...]) -> Iterator[tuple[str, Change]]:
    """One error, or one batch, of each kind that the table has room for."""
    for kind in kinds:
        for _ in range(TRIES):
            try:
                change = KINDS[kind](planter)
            except IndexError:
                continue
            if change:
                planter.taken.update(row for row, _ in change)
                yield kind, change
                break
