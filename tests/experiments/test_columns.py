"""What a benchmark says of a table's columns before it runs."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import oddkit
from oddkit.cli.main import main
from oddkit.experiments import run

Y = np.arange(200) % 10 == 0
ROWS = np.arange(200)


def entry(told, **columns):
    x = np.random.default_rng(0).normal(size=200)
    pd.DataFrame({"x": x, **columns, "label": Y}).to_csv("t.csv", index=False)
    return {"path": "t.csv", **told}


def validate(lab, dataset):
    return CliRunner().invoke(main, ["validate", str(lab.config("ecod", datasets=[dataset]))])


@pytest.mark.parametrize(
    "twin",
    [
        np.where(Y, np.array(["dos", "worm", "probe"])[ROWS % 3], "normal"),
        np.where(Y, np.array(["dos", "worm"])[ROWS // 100], None),
        np.where(Y, 0, 1),
        np.where(Y, "yes", "no"),
    ],
)
def test_a_twin_of_the_label_stops_the_run_until_it_is_named(lab, twin):
    refused = validate(lab, entry({}, attack=twin))
    assert (refused.exit_code, "'attack' gives away the label" in refused.stderr) == (2, True)
    for key in ("drop", "keep"):
        assert validate(lab, entry({key: ["attack"]}, attack=twin)).exit_code == 0


@pytest.mark.parametrize(
    "column",
    [
        np.where(Y | (ROWS % 25 == 1), "foreign", "home"),  # It only goes with the label.
        [
            f"town {row // 2 if row % 10 > 1 else -row}" for row in ROWS
        ],  # Small levels fit by chance.
        Y * 100 + ROWS % 7,  # A measure that separates is a finding.
    ],
)
def test_other_columns_pass(lab, column):
    assert validate(lab, entry({"kinds": {}}, other=column)).exit_code == 0


def test_a_plain_array_is_exempt():
    data = oddkit.Dataset("d", np.column_stack([ROWS, Y]), Y)
    assert oddkit.validate({"datasets": [data], "detectors": ["ecod"]}).cell_count == 1


def test_left_out_columns_are_named_and_can_be_kept(lab):
    columns = {"claim_id": ROWS, "zone": ROWS % 3 + 0.5}
    assert "Left out: 'claim_id'" in validate(lab, entry({}, **columns)).stderr
    told = {"name": "told", "keep": ["claim_id"], "kinds": {"zone": "category"}}
    datasets = [entry({}, **columns), entry(told, **columns)]
    with pytest.warns(UserWarning, match="t: Left out: 'claim_id'"):
        folder = run(lab.config("table-probe", datasets=datasets, protocol="holdout"), jobs=1)
    assert [list(each["left_out"]) for each in folder.manifest["datasets"].values()] == [
        ["claim_id"],
        [],
    ]
    kinds = [fit["kinds"] for fit in lab.fits()]
    assert kinds == [["number", "number"], ["number", "number", "category"]]
    assert "Did you mean 'zone'" in validate(lab, entry({"keep": ["zonr"]}, **columns)).stderr
