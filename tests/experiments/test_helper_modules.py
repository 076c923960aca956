"""An edit to code that a detector imports redoes its cells, and no other detector's."""

import sys

import pytest

from oddkit import registry
from oddkit.experiments import run
from oddkit.experiments.planning.fingerprints import Fingerprints
from oddkit.spec import Spec

DETECTOR = """
import oddkit
{}
class {name}(oddkit.Detector):
    name = "{name}"
    def learn(self, X):
        {}
        return SIGN * (X**2).sum(axis=1)
"""
FILES = {
    "kit/__init__.py": "from .one import One\nfrom .two import Two\nfrom .passed import LIMIT",
    "kit/one.py": DETECTOR.format("from . import near\nSIGN = 1", "import kit.late", name="One"),
    "kit/two.py": DETECTOR.format("", "from kit import LIMIT; from loose import SIGN", name="Two"),
    "kit/near.py": "from .deep.far import *",
    "kit/deep/far.py": "import kit.near",
    "kit/late.py": "not Python at all!",
    "kit/passed.py": "LIMIT = 1",
    "kit/unused.py": "",
    "loose.py": "SIGN = 1",
}
HOOK = "import kit, oddkit\nregister_detectors = oddkit.hookimpl(lambda: [kit.One, kit.Two])"


@pytest.fixture
def root(lab, monkeypatch, request):
    root = lab.path / getattr(request, "param", "checkout")
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    monkeypatch.syspath_prepend(root)
    registry.load_source("hook.py", HOOK)
    yield root
    for name in [name for name in sys.modules if name.partition(".")[0] == "kit"]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("root", "loose"), [("checkout", ["Two"]), ("site-packages", [])], indirect=["root"]
)
def test_an_edit_changes_the_keys_of_the_detectors_that_import_it(root, loose):
    def changed_by(file):
        before = {name: Fingerprints().of(Spec(name)) for name in ("One", "Two", "ecod")}
        (root / file).write_text(FILES[file] + "\n# Edited.")
        return [name for name in before if Fingerprints().of(Spec(name)) != before[name]]

    assert {file: changed_by(file) for file in FILES} == {
        "kit/__init__.py": [],
        "kit/one.py": ["One"],
        "kit/two.py": ["Two"],
        "kit/near.py": ["One"],
        "kit/deep/far.py": ["One"],
        "kit/late.py": ["One"],
        "kit/passed.py": ["Two"],
        "kit/unused.py": [],
        "loose.py": loose,
    }


def test_a_run_gives_the_edited_helpers_result(lab, root):
    before = run(lab.config("Two"), "out").results.roc_auc.item()
    (root / "loose.py").write_text("SIGN = -1")
    assert before > 0.8
    assert run(lab.config("Two"), "out").results.roc_auc.item() == pytest.approx(1 - before)
