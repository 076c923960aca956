import errno
import fcntl
import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pandas as pd
import psutil
import pytest

import oddkit
import warm_python
from oddkit import libraries, registry
from oddkit.errors import InputError
from oddkit.experiments import RunFolder, run
from oddkit.experiments.planning import fingerprints
from oddkit.plugins import Origin

SAME = ["dataset", "detector", "params", "seed", "status", "roc_auc", "average_precision"]


def probe(**grid):
    return {"name": "probe", "grid": grid}


def key_of(name):
    return fingerprints.Fingerprints().of(oddkit.Spec(name))


def stored_cells():
    with closing(sqlite3.connect("out/cells.sqlite", timeout=60)) as database:
        return database.execute("SELECT count(*) FROM cells").fetchone()[0]


def test_a_bad_cell_costs_only_itself(lab):
    endings = {
        "raise": ("failed", "RuntimeError: =1+1"),
        "warn": ("ok", "take care"),
        "hang": ("timeout", "2 s"),
        "print": ("ok", ""),
        "segfault": ("failed", "SIGSEGV"),
        "memory": ("failed", "MemoryError"),
        "killed": ("failed", "memory runs out"),
        "exit": ("failed", "SystemExit"),
        "": ("ok", ""),
    }
    lab.config(probe(act=list(endings)), timeout=2)
    process = lab.start("--jobs", "2", python=warm_python.PYTHON)
    out, err = process.communicate()
    assert process.returncode == 1, err
    assert "probe" in out
    assert "chatter" not in out
    assert "\x1b" not in out + err
    rows = pd.read_csv("out/results.csv", keep_default_na=False).itertuples()
    for row, (status, words) in zip(rows, endings.values(), strict=True):
        assert (row.status, words in row.message) == (status, True), row
    assert len(lab.fits()) == len(endings)
    last_acts = {fit["pid"]: fit["act"] for fit in lab.fits()}
    assert "memory" in last_acts.values()


def test_a_sweep_survives_a_crash_in_its_middle(lab):
    crash = {"name": "graph-probe", "params": {"act": "killed", "n_neighbors": 5}}
    config = lab.config(crash, {"name": "graph-probe", "grid": {"n_neighbors": [3, 8]}})
    assert run(config, "out", jobs=1).results.status.tolist() == ["failed", "ok", "ok"]


def test_failures_are_tried_again_and_timeouts_only_with_more_time(lab):
    def acts(timeout):
        run(lab.config(probe(act=["raise", "wait"]), timeout=timeout), "out", jobs=1)
        return [fit["act"] for fit in lab.new_fits()]

    assert acts(2) == ["raise", "wait"]
    (lab.path / "go").touch()
    assert acts(2) == ["raise"]
    assert acts(None) == ["raise", "wait"]


def test_a_detector_that_scores_no_new_rows_is_skipped_with_the_reason(lab):
    (row,) = run(lab.config("training-only", protocol="holdout"), "out").results.itertuples()
    assert (row.status, "scores-new-rows" in row.message, lab.fits()) == ("skipped", True, [])


def test_only_what_changed_is_fitted_again(lab):
    def refits(tags, **keys):
        config = lab.config(probe(tag=tags), "ecod", datasets=["*.npz"], **keys)
        results = run(config, "out", jobs=1).results
        return results, sorted((fit["rows"], fit["tag"]) for fit in lab.new_fits())

    lab.save("b", seed=1, rows=60)
    first, fits = refits([1, 2])
    assert fits == [(60, 1), (60, 2), (120, 1), (120, 2)]
    more, fits = refits([1, 2], metrics=["roc_auc", "precision_at_n"])
    assert (fits, more.precision_at_n.notna().all()) == ([], True)
    assert refits([1, 3])[1] == [(60, 3), (120, 3)]
    lab.save("b", seed=2, rows=60)
    assert refits([1])[1] == [(60, 1)]
    lab.plugin.write_text(lab.plugin.read_text() + "# Edited.\n")
    registry.load_file(lab.plugin)
    last, fits = refits([1])
    assert fits == [(60, 1), (120, 1)]
    ecod = "dataset == 'a' and detector == 'ecod'"
    assert last.query(ecod).fit_seconds.item() == first.query(ecod).fit_seconds.item()


def test_a_cells_key_covers_the_versions_of_its_packages(lab, monkeypatch):
    monkeypatch.setattr(registry.get("probe"), "requires", ("yaml.nodes",))
    hashes = {key_of("probe")}
    for upgraded in ("numpy", "scikit-learn", "pyyaml"):
        monkeypatch.setattr(
            libraries, "_version", lambda name, new=upgraded: "1" + "1" * (name == new)
        )
        monkeypatch.setattr(libraries, "_providers", lambda module: ["pyyaml"])
        hashes.add(key_of("probe"))
    assert len(hashes) == 4


def test_a_cells_key_covers_the_framework_but_not_its_reports(lab, monkeypatch):
    copy = shutil.copytree(fingerprints._FRAMEWORK, lab.path / "copy")
    monkeypatch.setattr(fingerprints, "_FRAMEWORK", copy)

    def changes_keys(pattern):
        before = key_of("ecod")
        with next(copy.rglob(pattern)).open("ab") as file:
            file.write(b"# Edited.")
        return before != (key_of("ecod"))

    assert all(map(changes_keys, ["scaling.py", "execution/splits.py", "*.so"]))
    assert not any(map(changes_keys, ["reports/__init__.py", "metrics.py"]))


def test_rerun_fits_one_detector_again(lab):
    config = lab.config("probe", "training-only")
    run(config, "out", jobs=1)
    lab.new_fits()
    with pytest.raises(InputError, match="Did you mean 'probe'"):
        run(config, "out", rerun="prob")
    assert set(run(config, "out", rerun="probe").results.status) == {"ok"}
    assert [fit["name"] for fit in lab.fits()] == ["probe"]


def test_a_script_needs_no_main_guard(lab):
    config = {"datasets": ["a.npz"], "detectors": ["ecod"]}
    script = f"from oddkit.experiments import run\nprint(*run({config}).results.status)"
    (lab.path / "script.py").write_text(script)
    assert subprocess.check_output([sys.executable, "script.py"], text=True) == "ok\n"


def test_the_first_worker_starts_before_the_slow_imports():
    script = "import sys, oddkit.benchmark; print({'sklearn', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_a_busy_worker_and_its_children_die_with_a_killed_main_process(lab):
    lab.config(probe(act=["spawn"]))
    process = lab.start()
    try:
        lab.wait_for((lab.path / "spawned").exists)
        family = psutil.Process(process.pid).children(recursive=True)
    finally:
        process.kill()
    process.communicate(timeout=60)
    assert len(family) == 2
    lab.wait_for(lambda: all(map(is_gone, family)))


def test_kills_at_random_moments_lose_nothing(lab):
    config = lab.config(probe(tag=list(range(400))))
    moments, kept = random.Random(0), [0]
    for _ in range(int(os.environ.get("ODDKIT_TEST_KILLS", 2))):
        lab.new_fits()
        process = lab.start("--jobs", "1")
        lab.wait_for(lambda run=process: (lab.path / "fits.log").exists() or run.poll() is not None)
        time.sleep(moments.uniform(0, 0.15))
        process.kill()
        process.communicate(timeout=60)
        kept.append(stored_cells())
    assert kept == sorted(kept)
    lab.new_fits()
    results = run(config, "out", jobs=1).results
    assert len(lab.fits()) == 400 - kept[-1]
    assert (set(results.status), results.roc_auc.nunique()) == ({"ok"}, 1)


def test_a_worker_with_another_version_of_the_detector_is_refused(lab, monkeypatch):
    monkeypatch.setattr(registry.detectors, "origin", lambda name: Origin("other", "9.9"))
    assert "differs from the main process" in run(lab.config("ecod"), "out").results.message[0]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_and_leaves_no_process(lab, stop):
    config = lab.config(probe(act=["", "wait"], tag=[1, 2]))
    process = lab.start("--jobs", "1")
    try:
        lab.wait_for(lambda: len(lab.fits()) == 3 and stored_cells() == 2)
        with pytest.raises(InputError, match="Another run is using"):
            run(config, "out")
        worker = psutil.Process(lab.new_fits()[-1]["pid"])
    finally:
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    _, err = process.communicate(timeout=120)  # The pipes close when the last child has gone.
    assert "Traceback" not in err
    lab.wait_for(lambda: is_gone(worker))
    if stop == signal.SIGINT:
        assert RunFolder.open("out").results.status.tolist() == ["ok", "ok", "skipped", "skipped"]

    (lab.path / "go").touch()
    resumed = run(config, "out").results
    assert [fit["act"] for fit in lab.fits()] == ["wait", "wait"]
    assert set(resumed.status) == {"ok"}
    assert resumed.roc_auc.nunique() == 1


def test_a_full_disk_loses_nothing(lab):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))"
    lab.save("a", seed=0, rows=20_000)
    config = lab.config(probe(act=["slow"], tag=list(range(5))))
    process = lab.start("--jobs", "1", python=warm_python.PYTHON, first=limit)
    _, err = process.communicate()
    assert (process.returncode, "Cannot write to out" in err) == (2, True), err
    kept = stored_cells()
    assert 0 < kept < 5
    lab.new_fits()
    assert set(run(config, "out").results.status) == {"ok"}
    assert len(lab.fits()) == 5 - kept


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
def test_a_filesystem_without_locks_is_not_called_full(lab, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(InputError, match="has no locks") as caught:
        run(lab.config("ecod"), "out")
    assert "full" not in str(caught.value)


def test_a_damaged_store_is_named_and_then_made_again(lab):
    first = run(lab.config("ecod"), "out").results
    os.truncate("out/cells.sqlite", 20_000)
    with pytest.raises(InputError, match="damaged"):
        RunFolder.open("out")
    with pytest.warns(UserWarning, match="damaged"):
        assert run(lab.config("ecod"), "out").results[SAME].equals(first[SAME])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("results.csv", "mine", "not an oddkit run folder"),
        ("manifest.json", "{}", "not an oddkit run folder"),
        ("manifest.json", json.dumps({"format": "oddkit-run", "format_version": 99}), "newer"),
    ],
)
def test_other_folders_are_left_alone(lab, file, content, message):
    (lab.path / file).write_text(content)
    with pytest.raises(InputError, match=message):
        run(lab.config("ecod"), lab.path)
    assert (lab.path / file).read_text() == content


def test_names_stay_text_and_a_faulty_metric_loses_no_scores(lab):
    registry.load_source(
        "metric.py",
        "import oddkit\n@oddkit.hookimpl\ndef register_metrics():\n"
        "    return [oddkit.Metric('broken', lambda y, scores: 1 / 0)]",
    )
    dataset = {"path": "a.npz", "name": "=cmd()"}
    folder = run(lab.config("ecod", datasets=[dataset], metrics=["broken"], name="../x"))
    (row,) = folder.results.itertuples()
    assert (row.dataset, row.status, "ZeroDivision" in row.message) == ("=cmd()", "failed", True)
    assert len(folder.scores(row)[1]) == 120
    assert pd.read_csv("runs/x/results.csv").dataset[0] == "'=cmd()"
