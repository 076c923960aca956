import os
import shutil
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import warm_python
from oddkit import registry
from oddkit.findings import Scan

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    if sys.platform != "linux":
        yield
        return
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with listener, tempfile.TemporaryDirectory() as folder:
        os.environ[warm_python.ADDRESS] = f"{folder}/server"
        listener.bind(os.environ[warm_python.ADDRESS])
        listener.listen()
        command = [sys.executable, warm_python.__file__, "--serve", str(listener.fileno())]
        with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]):
            listener.close()
            warm_python.fork_workers()
            yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of ADBench tables, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the ADBench tables are not in ../shared/data")
    return folder


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(autouse=True)
def built_in_rules_never_fail(monkeypatch):
    """A rule that raises is only reported, which would let a broken built-in pass its tests."""
    failures = []

    def note(name, cause):
        if any(origin.package == "oddkit" for _, origin in registry.rules.offers(name)):
            failures.append(f"{name}: {cause}\n{traceback.format_exc()}")

    fail = Scan._fail
    monkeypatch.setattr(Scan, "_fail", lambda scan, *told: (note(*told), fail(scan, *told)))
    yield
    assert not failures, failures[0]
