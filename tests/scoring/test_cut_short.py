"""A job that is cut short leaves nothing behind, and says which file it could not write."""

import errno
import gc
import gzip
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

import oddkit
import warm_python

resource = pytest.importorskip("resource", reason="only POSIX limits the size of a file")
TOO_LARGE = os.strerror(errno.EFBIG)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # Python would keep a cut-off .pyc file.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files():
    return sorted(path.name for path in Path().rglob("*"))


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("option", "name", "room"),
    [
        ("out", "a.xlsx", 2000),
        ("out", "a.xlsx", 6500),  # The rows fit, and the workbook's other parts do not.
        ("out", "a.csv", 500),
        ("out", "a.parquet", 500),
        ("report", "a.html", 500),
        ("save", "a.oddkit", 500),
    ],
)
def test_a_full_disk(claims, temporary, option, name, room):
    claims.write_text("x,y\n" + "".join(f"{n},{n * n % 7}\n" for n in range(20)))
    Path(name).write_text("older")
    before = files()
    with pytest.raises(OSError, match=TOO_LARGE) as fault, room_for(room):
        oddkit.score(claims, **{option: name})
    assert fault.value.filename == name
    del fault
    gc.collect()  # What was left open would complain now.
    assert files() == before and Path(name).read_text() == "older"


def test_a_full_temporary_folder_is_named(claims, temporary):
    Path("a.gz").write_bytes(gzip.compress(claims.read_bytes()))
    with pytest.raises(oddkit.InputError, match=f"a.gz: .*{temporary}.*{TOO_LARGE}"), room_for(500):
        oddkit.score("a.gz")
    assert not any(temporary.iterdir())


def test_sigterm_while_a_workbook_is_written(claims, temporary):
    Path("a.gz").write_bytes(gzip.compress(claims.read_bytes()))
    before = files()
    stalling = (
        "import time; from oddkit.scoring import workbook; from oddkit.cli.main import main\n"
        "workbook._write_findings = lambda *_: time.sleep(600); main()"
    )
    command = ["score", "a.gz", "--sample", "300", "--out", "a.xlsx"]
    with subprocess.Popen([sys.executable, "-c", stalling, *command]) as job:
        while job.poll() is None and len(list(Path().glob(".partial-*/*"))) < 2:
            time.sleep(0.05)
        job.terminate()
    assert job.returncode == 128 + signal.SIGTERM
    assert files() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output():
    with Path("/dev/full").open("w") as full:
        command = [*warm_python.PYTHON, "-m", "oddkit", "schema"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "error: Cannot write the output: No space left on device.\n"
