import json

import jsonschema
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import oddkit
from oddkit.cli.main import main
from oddkit.errors import InputError
from oddkit.experiments import load_config
from oddkit.experiments.folder.run_folder import default_folder
from oddkit.experiments.planning.loading import load_all

DATA = "datasets: [a.npz]\n"
START = DATA + "detectors: [ecod]\n"


def load(lab, text):
    (lab.path / "c.yaml").write_text(text)
    return load_config("c.yaml")


def test_defaults_and_grids(lab):
    config = load(
        lab,
        DATA
        + """detectors:
  - ecod
  - {name: knn, params: {method: mean}, grid: {n_neighbors: [5, 010], contamination: [1e-2]}}
  - ecod
seeds: [1, 2]""",
    )
    assert [json.loads(setting.params) for setting in config.settings] == [
        {},
        {"method": "mean", "n_neighbors": 5, "contamination": 0.01},
        {"method": "mean", "n_neighbors": 10, "contamination": 0.01},
    ]
    assert (config.name, config.protocol, config.scale) == ("c", "all-rows", "standard")
    assert config.cell_count == 6
    assert load_config(config.resolved()).resolved() == config.resolved()


def test_a_count_of_seeds_a_pattern_of_sources_and_labels(lab):
    config = load(
        lab,
        """datasets: [adbench:*, {source: "builtin:w*", name: uci}]
seeds: 3
report: {control: lof}
detectors: [knn, {name: knn, scale: robust}, {name: lof, label: Ours}, knn]""",
    )
    assert [entry.name for entry in config.datasets[47:]] == ["uci/wdbc", "uci/wine"]
    assert (config.seeds, config.report) == ([0, 1, 2], {"control": "Ours"})
    assert [each.label for each in config.settings] == ["knn", "knn (robust scaling)", "Ours"]
    assert load_config(config.resolved()).resolved() == config.resolved()


def test_a_config_made_in_python_may_hold_paths_ranges_and_arrays(lab):
    sweep = {"name": "knn", "grid": {"n_neighbors": np.arange(5, 7)}}
    config = load_config(
        {"datasets": (lab.path / "a.npz",), "detectors": [sweep], "seeds": range(3)}
    )
    assert config.settings[1].params == '{"n_neighbors": 6}'
    assert config.seeds == [0, 1, 2]


HUNDRED = list(range(1, 101))
FAULTS = {
    "line 3: .*'seed'. Did you mean 'seeds'": START + "seed: [1]",
    "line 4: .*'odni'. Did you mean 'odin'": DATA + "detectors:\n  - ecod\n  - odni",
    "line 5: .*'n_neighbours'. Did you mean 'n_neighbors'": DATA
    + "detectors:\n  - name: knn\n    params:\n      n_neighbours: 3",
    "line 7: .*`n_neighbors` must be at least 1, not 0": DATA
    + "detectors:\n  - name: knn\n    grid:\n      n_neighbors:\n        - 5\n        - 0",
    "whole number, not 2.5": DATA + "detectors: [{name: knn, params: {n_neighbors: 2.5}}]",
    "goes under `grid`": DATA + "detectors: [{name: knn, params: {n_neighbors: [1, 2]}}]",
    "go under `params`": DATA + "detectors: [{name: knn, n_neighbors: 2}]",
    "in both": DATA + "detectors: [{name: probe, params: {tag: 1}, grid: {tag: [2]}}]",
    "line 3: .*Did you mean 'holdout'": START + "protocol: hold-out",
    "line 3: .*Did you mean 'roc_auc'": START + "metrics: [rocauc]",
    "line 3: .*own minmax": START + "scale: robust\nprotocol: adbench",
    "line 3: `test_size` needs": START + "test_size: 0.5",
    "line 3: `seeds` must be a list": START + "seeds: many",
    "line 3: `seeds` must be at least 1": START + "seeds: 0",
    "line 7: .*'odni'. Did you mean 'odin'": DATA
    + "detectors:\n  - name: ensemble\n    params:\n      members:\n        - ecod\n        - odni",
    "line 8: .*knn has no parameter 'k'": DATA
    + "detectors:\n  - name: ensemble\n    grid:\n      members:\n        - [ecod]\n"
    "        - - ecod\n          - {name: knn, params: {k: 1}}",
    "line 4: two detectors have the label 'A'": DATA
    + "detectors:\n  - {name: knn, label: A}\n  - {name: lof, label: A}",
    "line 3: .*Did you mean 'ecod'": START + "report: {control: ecd}",
    "line 3: .*Did you mean 'noise_columns'": START + "perturb: {noise: [1]}",
    "line 1: a: .*needs a protocol with a test": START + "perturb: {train_contamination: [0.1]}",
    "line 1: a: .*no split of its own": START + "protocol: given",
    "line 1: no data set matches": "datasets: [adbench:z*]\ndetectors: [ecod]",
    "needs `detectors`": DATA,
    "must be a mapping": "- a",
    "line 1: no data file .*Did you mean 'a.npz'": "datasets: [aa.npz]\ndetectors: [ecod]",
    "Did you mean 'builtin:wdbc'": "datasets: [wdbc]\ndetectors: [ecod]",
    "line 1: .*Did you mean 'wine'": "datasets: [builtin:win]\ndetectors: [ecod]",
    "Did you mean 'label'": "datasets: [{path: a.npz, lable: y}]\ndetectors: [ecod]",
    "`label` does not go with `source`": "datasets: [{source: 'builtin:wine', label: y}]\n"
    "detectors: [ecod]",
    "two data sets are called": "datasets: [a.npz, a.npz]\ndetectors: [ecod]",
    "2,000,000 cells": DATA + f"seeds: {HUNDRED}\ndetectors: [{{name: probe, grid: "
    f"{{act: [a, b], tag: {HUNDRED}, random_state: {HUNDRED}}}}}]",
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_give_file_line_and_remedy(lab, message):
    with pytest.raises(InputError, match=message) as caught:
        load(lab, FAULTS[message])
    assert str(caught.value).startswith("c.yaml, line ")


def test_paths_are_relative_to_the_config_and_names_are_distinct(lab):
    (lab.path / "set [1]" / "old").mkdir(parents=True)
    lab.save("set [1]/wine", seed=1)
    lab.save("set [1]/b", seed=2)
    (lab.path / "set [1]" / "c.yaml").write_text(
        """detectors: [ecod]
datasets:
  - '*'
  - builtin:wine
  - {source: 'builtin:masking', name: m, grid: {spread: [0.3, 2]}}"""
    )
    loaded = load_all(load_config("set [1]/c.yaml"))
    names = ["b", "wine.npz", "builtin:wine", "m(spread=0.3)", "m(spread=2)"]
    assert [data.name for data in loaded] == names
    assert len({data.sha256 for data in loaded}) == 5


def test_a_table_takes_label_and_reading_options(lab):
    rows = "".join(f"{i}|{i},5|{'no' if i else 'yes'}\n" for i in range(9))
    (lab.path / "t.csv").write_text("id|x|fraud\n" + rows)
    entry = "{path: t.csv, label: %s, anomaly: yes, drop: [id], separator: '|', decimal: ','}"
    config = load(lab, f"detectors: [ecod]\ndatasets: [{entry % 'fraud'}]")
    dataset = config.datasets[0].load()
    assert dataset.X.to_dict("list") == {"x": [i + 0.5 for i in range(9)]}
    assert dataset.y.tolist() == [1] + [0] * 8
    with pytest.raises(InputError, match=r"line 2: .*Did you mean 'fraud'"):
        load(lab, f"detectors: [ecod]\ndatasets: [{entry % 'froud'}]")


@pytest.mark.parametrize("name", ["../../x", "/etc", "..", "a\\..\\b", "\x1b[2J", "é" * 200])
def test_the_default_folder_stays_inside_runs(name, tmp_path):
    folder = tmp_path / default_folder(name)
    folder.mkdir(parents=True)
    assert folder.resolve().parent == tmp_path.resolve() / "runs"


def test_the_printed_schema_checks_parameters(lab):
    schema = json.loads(CliRunner().invoke(main, ["schema"]).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    accepts = jsonschema.Draft202012Validator(schema).is_valid
    for tag, valid in [(1, True), ("one", False)]:
        detector = {"name": "probe", "grid": {"tag": [tag]}}
        assert accepts({"datasets": ["builtin:wine"], "detectors": [detector]}) == valid


def test_validate_exits_with_0_or_2(lab):
    assert CliRunner().invoke(main, ["validate", str(lab.config("knn"))]).exit_code == 0
    refused = CliRunner().invoke(main, ["validate", str(lab.config("kmn"))])
    assert refused.exit_code == 2
    assert "Did you mean 'knn'" in refused.stderr


keys = st.sampled_from(["name", "params", "grid", "path", "source", "n_neighbors", "label", "drop"])
anything = st.recursive(
    st.sampled_from([None, True, 0, 5, 0.5, "", "knn", "a.npz", "builtin:wine", "holdout", "~x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)


@settings(suppress_health_check=list(HealthCheck), max_examples=200)
@given(
    st.sampled_from(["datasets", "detectors", "seeds", "protocol", "timeout", "perturb"]), anything
)
def test_any_value_is_accepted_or_refused_in_words(lab, key, value):
    for given_value in (value, [value]):
        try:
            config = oddkit.validate(
                {"datasets": ["a.npz"], "detectors": ["knn"], key: given_value}
            )
        except InputError as error:
            assert str(error).startswith(f"config[{key!r}]")
        else:
            assert config.cell_count >= 1
