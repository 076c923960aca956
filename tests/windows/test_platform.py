"""The commands where platforms differ. `make test-windows` runs these under wine."""

import os
import subprocess
import sys
import time

import numpy as np
import openpyxl
import pandas as pd
import psutil
import pytest

import oddkit
import warm_python
from oddkit.files import atomic_write

ODDKIT = [sys.executable, "-m", "oddkit"]
WARM = [*warm_python.PYTHON, "-m", "oddkit"]
WAITER = """
import os, pathlib, time
import oddkit

class Waiter(oddkit.Detector):
    name = "waiter"

    def score_rows(self, X):
        if not os.path.exists("go"):
            pathlib.Path(f"worker-{os.getpid()}").touch()
            time.sleep(300)
        return X[:, 0]
"""


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "Données 数据"
    path.mkdir()
    return path


def command(folder, *arguments, program=ODDKIT):
    done = subprocess.run([*program, *arguments], cwd=folder, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(), done.stderr.decode()


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def test_a_workbook_is_scored_saved_and_written_back(folder):
    rng = np.random.default_rng(0)
    hours = rng.uniform(1, 20, 300).round(1)
    table = pd.DataFrame({"heures": hours, "金额": (80 * hours + rng.normal(0, 5, 300)).round(2)})
    table.loc[40, "金额"] *= 10
    table.to_excel(folder / "février.xlsx", index=False)
    options = ["--out", "out.xlsx", "--report", "page.html", "--save", "modèle.oddkit"]
    listing, _ = command(folder, "score", "février.xlsx", "--top", "1", *options)
    assert " 42 " in listing and "金额" in listing
    assert openpyxl.load_workbook(folder / "out.xlsx").sheetnames
    assert "金额" in (folder / "page.html").read_text(encoding="utf-8")
    again = oddkit.score(folder / "février.xlsx", model=folder / "modèle.oddkit")
    assert again.top_rows[0] == 40
    (folder / "février.xlsx").unlink()  # Windows would refuse if it were still open.


def test_a_killed_run_takes_its_worker_along_and_resumes(folder):
    (folder / "waiter.py").write_text(WAITER)
    config = "datasets: [builtin:wine]\ndetectors: [{name: knn, label: Voisins ≥ 5}, waiter]\n"
    (folder / "run.yaml").write_text(config, encoding="utf-8")
    arguments = ["run", "run.yaml", "--plugin", "waiter.py", "--out", "résultats", "--jobs", "1"]
    with subprocess.Popen([*ODDKIT, *arguments], cwd=folder) as run:
        wait_for(lambda: run.poll() is not None or list(folder.glob("worker-*")))
        (marker,) = folder.glob("worker-*")
        worker = psutil.Process(int(marker.name.removeprefix("worker-")))
        second = subprocess.run([*WARM, *arguments], cwd=folder, capture_output=True)
        assert second.returncode == 2 and b"Traceback" not in second.stderr  # The folder is locked.
        run.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    (folder / "go").touch()
    output = "".join(command(folder, *arguments, program=WARM))
    results = pd.read_csv(folder / "résultats" / "results.csv")
    assert results.status.tolist() == ["ok", "ok"]
    assert "Voisins ≥ 5" in output and "1 to run" in output
    assert "Voisins ≥ 5" in (folder / "résultats" / "report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses to replace an open file")
def test_a_file_that_another_program_has_open_is_named_and_kept(folder):
    target = folder / "out.csv"
    target.write_text("old")
    refusal = pytest.raises(oddkit.InputError, match=r"out\.csv.*open in another program")
    with target.open(), refusal, atomic_write(target) as temporary:
        temporary.write_text("new")
    assert [path.read_text() for path in folder.iterdir()] == ["old"]
