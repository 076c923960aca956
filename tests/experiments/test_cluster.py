import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack

import numpy as np
import pytest

from oddkit.errors import InputError
from oddkit.experiments import run
from oddkit.experiments.execution import cluster

distributed = pytest.importorskip("distributed")


def end(process):
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@pytest.fixture
def address(lab):
    """A scheduler on loopback with two workers, one under a nanny, in a folder of their own."""
    (lab.path / "elsewhere").mkdir()
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 0}
    with distributed.LocalCluster(**options) as local, ExitStack() as stack:
        for nanny in ("--nanny", "--no-nanny"):
            command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
            command += [nanny, "--nthreads", "1", "--host", "127.0.0.1", "--no-dashboard"]
            stack.callback(end, subprocess.Popen(command, cwd="elsewhere", start_new_session=True))
        lab.wait_for(lambda: len(local.scheduler.workers) == 2)
        yield local.scheduler_address


def test_a_cluster_gives_the_local_results_although_a_worker_is_killed(lab, address):
    config = lab.config(
        {"name": "lof", "grid": {"n_neighbors": [5, 10]}},
        {"name": "probe", "grid": {"act": ["wait", "segfault", ""]}},
        "iforest",
        protocol="holdout",
    )
    lab.plugin.unlink()  # The workers get its text from the client.
    victims = []

    def kill_the_dask_worker_that_waits():
        lab.wait_for(lambda: any(fit["act"] == "wait" for fit in lab.fits()))
        victims.extend(fit["parent"] for fit in lab.fits() if fit["act"] == "wait")
        os.kill(victims[0], signal.SIGKILL)
        (lab.path / "go").touch()

    killer = threading.Thread(target=kill_the_dask_worker_that_waits)
    killer.start()
    remote = run(config, "remote", scheduler=address)
    killer.join()
    assert len({fit["parent"] for fit in lab.fits() if fit["act"] == "wait"}) == 2

    local = run(config, "local")
    assert remote.results.status.tolist() == ["ok", "ok", "ok", "failed", "ok", "ok"]
    same = [name for name in local.results if not name.endswith("_seconds")]
    assert remote.results[same].equals(local.results[same])
    for row in local.results.query("status == 'ok'").itertuples():
        assert np.array_equal(remote.scores(row), local.scores(row))


def test_a_scheduler_that_has_gone_is_named(lab, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with distributed.LocalCluster(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", n_workers=0
    ) as local:
        address = local.scheduler_address
    with pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}"):
        run(lab.config("ecod"), "out", scheduler=address)
