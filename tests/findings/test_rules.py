"""A third party's rule, and the entries that adjust any rule."""

import subprocess
from dataclasses import dataclass, replace

import numpy as np
import pytest
from click.testing import CliRunner

import oddkit
import warm_python
from oddkit.cli.main import main
from oddkit.rule import number_like
from oddkit.tables import Column, Format


@dataclass
class Longest:
    commute: float


class Further(oddkit.Rule):
    """A longer commute than any in training."""

    name = "further"
    capabilities = ("later-tables-only",)
    factor: float = oddkit.parameter(1.0, "How much longer.", minimum=0)

    def learn(self, training) -> Longest:
        return Longest(training.numbers("commute").max())

    def scan(self, batch):
        rows = batch.rows[batch.numbers("commute") > self.factor * self.state.commute]
        return [oddkit.Finding(rows=rows, column="commute", cause="far")] if len(rows) else []

    def message(self, finding):
        return f"further than {self.state.commute}"


@pytest.fixture
def spoiled(staff):
    staff.loc[30, "dept"] = "Slaes"
    staff.loc[700, "salary"] *= 10
    staff.loc[800, "commute"] *= 100
    return staff


def standing(ranking):
    return {(each.kind, each.column) for each in ranking.found if each.stands_out}


def test_what_a_rule_learned_comes_back_from_a_saved_model(staff, tmp_path):
    oddkit.score(staff[:1000], rules=[Further], save=tmp_path / "m")
    later, longest = staff[1000:].reset_index(drop=True), staff.commute[:1000].max()
    later["commute"] = later.commute.clip(upper=longest).mask(later.index == 7, longest + 1)
    ranking = oddkit.score(
        later, model=tmp_path / "m", rules=[{"name": Further, "severity": "fail"}]
    )
    (failure,) = ranking.gate.failures
    assert (failure.rows.tolist(), failure.reason) == ([7], f"further than {longest}")
    assert not ranking.gate.passed

    without = oddkit.score(later, model=tmp_path / "m", fail_above=0.5)
    assert not without.gate.passed and "further" in str(without.gate)


def test_a_model_without_its_state_says_so_once(staff):
    model = replace(oddkit.score(staff[:1000]).model, rules={})
    ranking = oddkit.score(staff[1000:], model=model, rules=[Further])
    assert sum("further" in note for note in ranking.notes) == 1
    assert ranking.gate.passed


@pytest.mark.parametrize("stage", ["learn", "begin", "scan", "finish", "message"])
def test_a_rule_that_raises_stops_nothing_else_but_lets_no_gate_pass(spoiled, stage):
    def crash(*_):
        raise KeyError("mishap")

    def scan(self, batch):
        return [oddkit.Finding(rows=[0], column="years", is_significant=False, surprise=99)]

    faulty = type("Faulty", (oddkit.Rule,), {"name": "faulty", "scan": scan, stage: crash})
    ranking = oddkit.score(spoiled, rules=[faulty], fail_above=0.5)
    assert standing(ranking) == standing(oddkit.score(spoiled))
    assert ranking.errors == ["The rule faulty could not be run: KeyError: 'mishap'"]
    assert ranking.errors[0] in ranking.notes and not ranking.gate.passed


def test_a_severity_holds_for_the_columns_named(spoiled):
    everything = {("misspelling", "dept"), ("cell", "salary"), ("cell", "commute")}
    plain = oddkit.score(spoiled, rules=[])
    assert standing(plain) == everything and plain.gate.passed

    entry = {"name": "cell", "params": {"columns": ["Salary"]}}
    failed = oddkit.score(spoiled, rules=[entry | {"severity": "fail"}])
    assert [each.column for each in failed.gate.failures] == ["salary"] == [failed.found[0].column]

    noted = oddkit.score(spoiled, rules=[entry | {"severity": "note"}], top=2)
    assert standing(noted) == everything - {("cell", "salary")}
    assert noted.findings.severity.tolist() == ["warn", "warn", "note"]
    assert repr(noted).splitlines()[-1].startswith("  cell: salary ")

    off = oddkit.score(spoiled, rules=[{"name": "misspelling", "severity": "off"}])
    assert "misspelling" not in set(off.findings.kind)


def test_an_entry_about_a_missing_column_fails_the_gate(staff):
    entry = {"name": "unreadable", "params": {"columns": ["salry"]}, "severity": "warn"}
    ranking = oddkit.score(staff, rules=[entry])
    assert not ranking.gate.passed
    assert ranking.found[0].reason.endswith("which the table lacks. Did you mean 'salary'?")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("mispelling", "Did you mean 'misspelling'"),
        ({"name": "cell", "severity": "error"}, "severity must be one of"),
        ({"name": "cell", "params": {"k": 1}}, "takes only `columns`"),
        ({"name": "unit", "columns": ["a"]}, "goes under `params`"),
        ({"name": Further, "params": {"factor": -1}}, "less than the minimum"),
    ],
)
def test_a_faulty_entry_is_refused_before_the_table_is_read(entry, cause):
    with pytest.raises(oddkit.InputError, match=cause):
        oddkit.score("absent.csv", rules=[entry])


def test_a_row_that_a_rule_has_named_is_still_found_for_its_second_fault(spoiled):
    spoiled.loc[30, "salary"] *= 10
    cells = oddkit.score(spoiled).cells.query("stands_out and row == 30")
    assert set(cells.column) == {"dept", "salary"}


def test_a_crash_exits_with_3(staff, tmp_path, monkeypatch):
    monkeypatch.setattr(oddkit.get("audit"), "learn", lambda *_: 1 / 0)
    staff.to_csv(tmp_path / "staff.csv")
    result = CliRunner().invoke(main, ["score", str(tmp_path / "staff.csv")])
    assert result.exit_code == 3 and "ZeroDivisionError" in result.stderr


def test_check_catches_a_rule_that_goes_by_its_batch_or_keeps_cells():
    class Careless(oddkit.Rule):
        name = "careless"

        def learn(self, training):
            return training.strings("email").to_pylist()

        def scan(self, batch):
            yield oddkit.Finding(rows=batch.rows[:1], column="email")

        def message(self, finding):
            return "the first"

    failed = {result.check for result in oddkit.check(Careless) if result.status == "failed"}
    assert failed == {
        "docstring",
        "complexity",
        "clean-table",
        "batch-independence",
        "private-state",
    }


@pytest.mark.parametrize(
    ("number", "cell", "mark", "written"),
    [
        (1234.5, "€7,00", ",", "€1234,50"),
        (0.1 + 0.2, "12", ".", "0.3"),
        (12, "-1,200 kg", ".", "12 kg"),
        (-3.25, "4.1", ".", "-3.25"),
        (np.float64(5), "", ".", "5"),
    ],
)
def test_a_number_is_written_like_its_neighbour(number, cell, mark, written):
    column = Column(name="x", kind="number", remark="", format=Format("number", decimal=mark))
    assert number_like(number, cell, column) == written


def test_rules_that_cannot_be_loaded_let_no_gate_pass(staff, tmp_path):
    source = "import oddkit\n@oddkit.hookimpl\ndef register_rules():\n    import no_such_module\n"
    (tmp_path / "plugin.py").write_text(source)
    staff.to_csv(tmp_path / "staff.csv", index=False)
    command = ["-m", "oddkit", "score", "staff.csv", "--plugin", "plugin.py", "--fail-above", "0.5"]
    done = subprocess.run(
        [*warm_python.PYTHON, *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1 and "no_such_module" in done.stderr.splitlines()[-1]
    assert "in 1,500 rows" in done.stdout
