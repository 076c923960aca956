"""The registry, seen as a user sees it: packages on the path, and the command line."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

import oddkit
import warm_python
from oddkit.cli.main import main

DETECTOR = """
import oddkit

class Mine(oddkit.Detector):
    "Mine \\x1b[31m [bold]."
    name = {name!r}
    def score_rows(self, X):
        return X[:, 0]
"""
HOOK = """
@oddkit.hookimpl
def {hook}({arguments}):
    return {result}
"""


def source(name="mine", hook="register_detectors", arguments="", result="[Mine]"):
    return DETECTOR.format(name=name) + HOOK.format(hook=hook, arguments=arguments, result=result)


# Package → its module, a line of its metadata, and the cause that `oddkit list` must give.
BROKEN = {
    "raises": ("raise RuntimeError('boom')", "", "RuntimeError: boom"),
    "exits": ("print('noise'); raise SystemExit(3)", "", "SystemExit"),
    "hookless": ("", "", "no function marked"),
    "failing": (source(result="1 / 0"), "", "ZeroDivisionError"),
    "listless": (source(result="Mine"), "", "must return a list"),
    "stranger": (source(result="[int]"), "", "not a subclass"),
    "nameless": (source(name="../x"), "", "needs a `name`"),
    "deferring": (source(result="[oddkit.Deferred('late', lambda: 1 / 0)]"), "", "ZeroDivision"),
    "misspelt": (source(hook="register_detector"), "", "Did you mean 'register_detectors'"),
    "demanding": (source(arguments="future"), "", "future"),
    "newer": (source(), "Requires-Dist: oddkit>=99", "needs oddkit>=99"),
    "newest": (source(), 'Requires-Dist: oddkit>=99; extra == "oddkit"', "needs oddkit>=99"),
}


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    working = {"good": (source(), ""), "rival": (source(name="knn"), "")}
    for package, (text, metadata, *_) in (BROKEN | working).items():
        (site / f"{package}.py").write_text(text)
        info = site / f"{package}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n{metadata}\n")
        (info / "entry_points.txt").write_text(f"[oddkit]\n{package} = {package}\n")

    def cli(*arguments):
        return subprocess.run(
            [*warm_python.PYTHON, "-m", "oddkit", *arguments],
            env=os.environ | {"PYTHONPATH": str(site)},
            capture_output=True,
            text=True,
        )

    return cli


def test_each_broken_plugin_gets_one_warning_and_the_rest_work(cli):
    listed = cli("list", "--json")
    assert listed.returncode == 0
    packages = {entry["name"]: entry["package"] for entry in json.loads(listed.stdout)}
    assert (packages["mine"], packages["odin"]) == ("good", "oddkit")
    for package, (_, _, cause) in BROKEN.items():
        (warning,) = [
            part for part in listed.stderr.split("warning: ") if f" {package} 1.0" in part
        ]
        assert cause in warning


def test_a_name_taken_twice_is_an_error_that_names_both(cli):
    asked = cli("info", "knn")
    error = asked.stderr.splitlines()[-1]
    assert asked.returncode == 2
    assert "rival 1.0" in error
    assert "oddkit 0." in error


def test_a_local_file_needs_no_hook_and_its_text_stays_text(cli, tmp_path):
    (tmp_path / "local.py").write_text(DETECTOR.format(name="local"))
    shown = cli("info", "local", "--plugin", str(tmp_path / "local.py"))
    assert r"Mine \x1b[31m [bold]." in shown.stdout


def test_a_deferred_detector_is_made_only_when_it_is_wanted(cli, tmp_path):
    made = "lambda: (open(__file__ + '.made', 'w').close(), Mine)[1]"
    local = tmp_path / "local.py"
    local.write_text(source("late", result=f"[oddkit.Deferred('late', {made})]"))
    assert cli("info", "odin", "--plugin", str(local)).returncode == 0
    assert not (tmp_path / "local.py.made").exists()
    assert "Mine" in cli("info", "late", "--plugin", str(local)).stdout
    assert (tmp_path / "local.py.made").exists()


def test_a_broken_local_file_is_bad_input(tmp_path):
    (tmp_path / "local.py").write_text("import oddkit\ndef (")
    result = CliRunner().invoke(main, ["list", "--plugin", str(tmp_path / "local.py")])
    assert result.exit_code == 2
    assert "local.py" in result.stderr
    assert "line 2" in result.stderr


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'abod'"):
        oddkit.get("ABOD")


def test_info_gives_the_metadata():
    about = json.loads(CliRunner().invoke(main, ["info", "abod", "--json"]).stdout)
    assert about["parameters"]["n_neighbors"]["minimum"] == 3
    assert "clustered-anomalies" not in about["capabilities"]
    assert "Kriegel" in about["references"][0]
    assert "integer ≥ 3" in CliRunner().invoke(main, ["info", "abod"]).stdout


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "oddkit", "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "scipy", "sklearn", "pandas", "pyarrow", "matplotlib"}
