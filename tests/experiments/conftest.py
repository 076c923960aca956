import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from oddkit import registry


class Lab:
    """A folder with a data set and the probe plugin, whose fits can be counted."""

    def __init__(self, path):
        self.path = path
        self.plugin = Path(shutil.copy(Path(__file__).with_name("probes.py"), path))
        self.X, self.y = self.save("a", seed=0)

    def save(self, name, seed, rows=120, columns=4):
        rng = np.random.default_rng(seed)
        y = (np.arange(rows) % 10 == 0).astype(int)
        X = rng.normal(size=(rows, columns)) * (1 + 1.5 * y[:, None])
        np.savez(self.path / f"{name}.npz", X=X, y=y)
        return X, y

    def config(self, *detectors, **keys):
        path = self.path / "config.yaml"
        path.write_text(json.dumps({"datasets": ["a.npz"], "detectors": detectors, **keys}))
        return path

    def fits(self):
        log = self.path / "fits.log"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def new_fits(self):
        fits = self.fits()
        (self.path / "fits.log").unlink(missing_ok=True)
        return fits

    def start(self, *arguments, python=(sys.executable,), first="pass"):
        """Start `oddkit run` with the plugin, in a process group of its own."""
        # A shell's background job ignores Ctrl-C, and hands that down to its children.
        heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
        program = [*python, "-c", f"{first}; {heed}; from oddkit.cli.main import main; main()"]
        return subprocess.Popen(
            [*program, "run", "config.yaml", "--out", "out", "--plugin", self.plugin, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROBE_LOG", str(tmp_path / "fits.log"))
    lab = Lab(tmp_path)
    registry.load_file(lab.plugin)
    yield lab
    registry._plugins.cache_clear()
    for catalog in registry._CATALOGS:
        catalog.forget()
