"""Each feature of `oddkit score`, through Python, the command and a config."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

from benchmarks import stated, text_rules, time_series
from benchmarks.harness import duration, isolated, print_table
from benchmarks.planted_cells import mixed
from benchmarks.scoring import ODDKIT, PLAIN_SCRIPT, measure

COMMAND = f"""
import os, benchmarks.harness
os.chdir({{folder!r}})
try:
    {ODDKIT}
except SystemExit as end:
    assert end.code == 1  # A gate that fails has done its work.
"""
STATED = [{"name": name, "params": params} for name, params in stated.RULES.items()]
PLANTED = {"plant": ["times-ten", "typo"]}


def claims(rows: int, seed: int = 1) -> pd.DataFrame:
    return mixed(np.random.default_rng(seed), rows)


def confirmed(rows: int) -> pd.DataFrame:
    """Claims, of which the dearest hundredth are frauds; a tenth of the rows say which they are."""
    table = claims(rows)
    is_fraud = (table.amount > table.amount.quantile(0.99)).astype("Int8")
    return table.assign(fraud=is_fraud, confirmed=is_fraud.where(table.index % 10 == 0))


def embeddings(rows: int) -> pd.DataFrame:
    """A row of 128 floats for every ten rows of the other tables."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(rows // 10, 16)) @ rng.normal(size=(16, 128))
    return pd.DataFrame({"vector": list(vectors.astype(np.float32))})


class Feature(NamedTuple):
    """A table, the keywords that are also the command's options, and a config that does as much."""

    table: Callable[[int], pd.DataFrame]
    keywords: dict[str, Any] | None = None
    config: dict[str, Any] | None = None
    command: str = "score"
    file: str = "table.csv"


FEATURES = {
    "numbers and categories": Feature(claims, config={"datasets": PLANTED}),
    "names and addresses": Feature(text_rules.people, config={"datasets": {"clean": "clean.csv"}}),
    "time series": Feature(
        lambda rows: time_series.readings(rows, 20), config={"datasets": PLANTED}
    ),
    "stated rules": Feature(
        stated.orders,
        {"rules": "rules.yaml"},
        {"datasets": PLANTED, "detectors": [{"name": "audit", "rules": STATED}]},
    ),
    "draft": Feature(stated.orders, command="draft"),
    "save": Feature(claims, {"save": "new.oddkit"}),
    "gate": Feature(lambda rows: claims(rows, 2), {"model": "model.oddkit", "fail_above": 0.05}),
    "marks": Feature(claims, {"marks": "marks.csv"}),
    "labels": Feature(
        confirmed,
        {"labels": "confirmed", "drop": "fraud"},
        {
            "datasets": {"label": "fraud", "drop": ["confirmed"]},
            "detectors": ["guided"],
            "protocol": "holdout",
            "labelled": 0.1,
        },
    ),
    "embeddings": Feature(embeddings, file="table.parquet"),
}


def prepare(name: str, rows: int, folder: str) -> None:
    """Write the feature's table, and the files that its options name."""
    import oddkit

    feature, home = FEATURES[name], Path(folder)
    table, options = feature.table(rows), feature.keywords or {}
    (table.to_csv if ".csv" in feature.file else table.to_parquet)(home / feature.file, index=False)
    (home / "rules.yaml").write_text(json.dumps({"rules": STATED}))
    if feature.config and "clean" in feature.config["datasets"]:
        other = table.copy()
        other.iloc[::100, -1] += "s"
        other.to_csv(home / "clean.csv", index=False)
    if "model" in options:
        oddkit.score(claims(rows), save=home / "model.oddkit")
    if "marks" in options:
        marks = oddkit.score(table).findings[["key"]].assign(mark="fine")
        marks.to_csv(home / "marks.csv", index=False)
    if feature.config:
        datasets = [{"path": feature.file, **feature.config["datasets"]}]
        config = {"detectors": ["audit"], "seeds": 1, **feature.config, "datasets": datasets}
        (home / "config.yaml").write_text(json.dumps(config))


def in_python(name: str, rows: int, folder: str) -> float:
    """The seconds of a call on a data frame, after a call on a few of its rows that imports."""
    import contextlib

    import oddkit

    feature = FEATURES[name]
    table, keywords = feature.table(rows), dict(feature.keywords or {})
    keywords |= {"drop": [keywords["drop"]]} if "drop" in keywords else {}
    with contextlib.chdir(folder):
        for some in (table[:1000], table):
            start = time.perf_counter()
            getattr(oddkit, feature.command)(some, **keywords)
    return time.perf_counter() - start


def _line(name: str, rows: int, folder: str) -> Iterator[float | None]:
    feature = FEATURES[name]
    isolated("benchmarks.features:prepare", name, rows, folder, timeout=600)
    yield isolated("benchmarks.features:in_python", name, rows, folder, timeout=600)
    code = COMMAND.format(folder=folder)
    options = [
        f"--{key.replace('_', '-')}={value}" for key, value in (feature.keywords or {}).items()
    ]
    yield measure(code, [feature.command, feature.file, *options], 1, 600)[0]
    yield measure(code, ["run", "config.yaml"], 1, 600)[0] if feature.config else None


def _lines(names: Sequence[str], sizes: Sequence[int]) -> Iterator[list[str]]:
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            claims(rows).to_csv(path := f"{folder}/claims.csv", index=False)
            seconds = measure(PLAIN_SCRIPT, [path], 1)[0]
        yield ["the plain script", f"{rows:,}", "–", duration(seconds), "–"]
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                yield [name, f"{rows:,}", *map(duration, _line(name, rows, folder))]


@click.command(help=__doc__)
@click.option("--feature", "names", type=click.Choice(list(FEATURES)), multiple=True)
@click.option("--rows", "sizes", multiple=True, default=[3000, 400_000], show_default=True)
def main(names: Sequence[str], sizes: Sequence[int]) -> None:
    header = ["feature", "rows", "Python", "command", "config"]
    print_table(header, _lines(names or list(FEATURES), sizes))
