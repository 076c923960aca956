"""The rule under test, and the tables that it is tried on."""

import atexit
import functools
import pickle
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from oddkit import registry
from oddkit.checks.subject import Inapplicable, expect
from oddkit.errors import InputError
from oddkit.findings import RuleSet, Scan
from oddkit.findings.rule_set import Entry
from oddkit.models.packing import copy_of_state
from oddkit.rule import Batch, Finding, Rule, ScannedTable
from oddkit.tables import Expectations, Preparation, read_table


def orders(seed: int = 0, rows: int = 400) -> pd.DataFrame:
    """A clean table with a column of each role. Each seed has the days after the one before."""
    rng, numbers = np.random.default_rng(seed), seed * rows + np.arange(rows)
    town = rng.integers(4, size=rows)
    ordered = np.datetime64("2025-01-01") + numbers // 10
    quantity, price = rng.integers(1, 9, rows), rng.normal(40, 6, rows).round(2)
    return pd.DataFrame(
        {
            "order_id": [f"A-{10_001 + number}" for number in numbers],
            "ordered": ordered,
            "delivered": ordered + rng.integers(1, 7, rows),
            "town": np.array(["Norwich", "Bristol", "Glasgow", "Swansea"])[town],
            "county": np.array(["Norfolk", "Avon", "Lanark", "Glamorgan"])[town],
            "email": [f"buyer{number}@example.org" for number in rng.integers(10**7, 10**8, rows)],
            "quantity": quantity,
            "price": price,
            "total": (quantity * price).round(2),
            "weight": rng.normal(12, 1.5, rows).round(1),
            "currency": "EUR",
        }
    )


def _orders_file() -> str:
    path = Path(_folder().name, "orders.csv")
    orders().to_csv(path, index=False)
    return str(path)


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="oddkit-")
    atexit.register(folder.cleanup)
    return folder


def spoiled(table: pd.DataFrame) -> pd.DataFrame:
    """The same table with a fault of each common kind."""
    table = table.astype({"price": object})
    table.loc[[10, 300], "town"] = "Norwcih"
    table.loc[20, "county"] = "Avon" if table.county[20] == "Lanark" else "Lanark"
    table.loc[[30, 310], "email"] = "ask at the desk", None
    table.loc[[40, 320], "price"] = "4O.10", 41.23456
    table.loc[[50, 60], "quantity"] = -9999, -2
    table.loc[70, "delivered"] = table.ordered[70] - pd.Timedelta(days=3)
    table.loc[80, "currency"] = "JPY"
    table.loc[90:119, "weight"] = 12.3
    table.loc[200::10, "weight"] *= 1000
    return pd.concat([table, table[150:152]], ignore_index=True)


_PREPARED: dict[str, bytes] = {}


def _prepared(frame: pd.DataFrame) -> Batch:
    """A batch of its own. Checks share a few tables, and preparing one takes most of their time."""
    if (key := joblib.hash(frame)) not in _PREPARED:
        preparation, table = Preparation(), read_table(frame)
        _PREPARED[key] = pickle.dumps(Batch.of(table, preparation, preparation.fit_typed(table)))
    return pickle.loads(_PREPARED[key])


@dataclass(frozen=True)
class _Pieces:
    """A table as a few batches."""

    kept: list[Batch]
    name: str = "the table"

    def __len__(self) -> int:
        return sum(map(len, self.kept))

    def batches(self) -> Any:
        return iter(self.kept)


@dataclass(frozen=True)
class RuleSubject:
    """A rule's class and the parameters that it is checked with."""

    cls: type[Rule]
    params: dict[str, Any]

    @classmethod
    def of(cls, given: object) -> "RuleSubject | None":
        """Take a registered name, a class or an instance; None if it is no rule."""
        if isinstance(given, str) and registry.kind_of(given) == "rule":
            given = registry.rules.get(given)
        if isinstance(given, Rule):
            return cls(type(given), given.get_params())
        if isinstance(given, type) and issubclass(given, Rule):
            files = Entry("", given.example, own_class=given).files
            return cls(given, {**given.example, **{key: _orders_file() for key in files}})
        return None

    def __str__(self) -> str:
        return getattr(self.cls, "name", self.cls.__name__)

    def claims(self, capability: str) -> bool:
        return capability in self.cls.get_capabilities()

    def learned(self, training: pd.DataFrame) -> tuple[Batch, dict[str, Any]]:
        """The training rows, and the rule's state as a saved model gives it back."""
        batch = _prepared(training)
        scan = self._scan(batch, batch, None)
        self._findings(scan, [batch])
        states = scan.states(batch)
        expect(not scan.failures, " ".join(scan.failures))
        return batch, copy_of_state(states)

    def findings(
        self, table: pd.DataFrame, training: pd.DataFrame | None = None, size: int | None = None
    ) -> list[Finding]:
        """What it finds in a first look, or else after `training`; in batches of this `size`."""
        first, states = self.learned(table if training is None else training)
        whole = first
        if training is not None:
            whole = Batch.of(
                read_table(table, formats=first.preparation.formats), first.preparation
            )
        scan = self._scan(whole, first, None if training is None else states)
        pieces = [whole]
        if size:
            places = np.split(np.arange(len(whole)), np.arange(size, len(whole), size))
            tables = (replace(whole.table.take(own), start=int(own[0])) for own in places)
            pieces = [Batch.of(each, whole.preparation) for each in tables]
        return self._findings(scan, pieces)

    def _scan(self, first: Batch, training: Batch, states: dict[str, Any] | None) -> Scan:
        expectations = functools.cache(
            lambda: Expectations.fit(training.typed) if training.typed.shape[1] else None
        )
        table = ScannedTable(training.preparation, states is not None, expectations)
        needs = tuple(self.cls(**self.params).named_columns())
        entry = Entry(str(self), self.params, own_class=self.cls, needs=needs)
        scan = Scan(RuleSet([entry], with_defaults=False), table, first)
        if states is None:
            scan.learn(training)
        else:
            scan.recall(states)
        return scan

    def _findings(self, scan: Scan, pieces: list[Batch]) -> list[Finding]:
        try:
            for piece in pieces:
                scan.add(piece)
            scan.table.complete(_Pieces(pieces))
            found = [scan.worded(each) for each in scan.findings() if each.rule]
        except InputError as error:  # Only a stated rule's get this far.
            raise Inapplicable(f"it cannot be stated of the sample: {error}") from error
        expect(not scan.failures, " ".join(scan.failures))
        return found
