"""The tables in "Choosing a detector" are what the shipped configs give."""

import json
import re

import pytest
import yaml

from oddkit import experiments


@pytest.fixture
def guide(checkout):
    return (checkout / "docs/guides/choosing.md").read_text("utf-8")


@pytest.fixture
def results(checkout, tmp_path):
    def run(name):
        config = yaml.safe_load((checkout / "configs" / f"{name}.yaml").read_text("utf-8"))
        # Exact ABOD on hundreds of columns takes too long for a test.
        config["detectors"] = [entry for entry in config["detectors"] if "exact" not in str(entry)]
        frame = experiments.run(config, out=tmp_path, jobs=1).results
        assert set(frame.status) == {"ok"}
        return frame

    return run


def printed(guide, config):
    """The table that follows the mention of a config, as {(first cell, column): figure}."""
    table = re.search(rf"configs/{config}\.yaml.*?\n(\|.*?)\n\n", guide, re.DOTALL)[1]
    (_, *columns), _, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
    return {
        (first, column): float(cell)
        for first, *cells in rows
        for column, cell in zip(columns, cells, strict=True)
        if column != "abod, exact"
    }


def rounded(figures):
    return pytest.approx(figures, abs=0.0051)


def test_odin_against_k(guide, results):
    computed = {
        (str(json.loads(row.params)["n_neighbors"]), f"{row.dataset}: {row.detector}"): row.roc_auc
        for row in results("odin-k").itertuples()
    }
    assert printed(guide, "odin-k") == rounded(computed)


@pytest.mark.parametrize("config", ["abod-masking-spread", "abod-masking-number", "abod-dimension"])
def test_abod(config, guide, results):
    frame = results(config)
    setting = frame.dataset.str.extract(r"\((\w+=[\d.]+)")[0].str.replace("=", " = ")
    computed = frame.groupby([setting, "detector"]).roc_auc.mean().to_dict()
    assert printed(guide, config) == rounded(computed)
