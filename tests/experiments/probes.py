"""A local plugin whose detectors record their fits, and misbehave on request."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

import oddkit
from oddkit.neighbors import watching


def misbehave(act):
    if act == "raise":
        raise RuntimeError("=1+1 \x1b[31m went wrong")
    if act == "hang":
        time.sleep(600)
    if act == "slow":
        time.sleep(0.3)
    if act == "segfault":
        ctypes.string_at(0)
    if act == "killed":  # What the kernel does when memory runs out.
        os.kill(os.getpid(), signal.SIGKILL)
    if act == "memory":
        np.empty(2**55)
    if act == "exit":
        sys.exit(3)
    if act == "warn":
        warnings.warn("take care", stacklevel=1)
    if act == "spawn":
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        ctypes.PyDLL(None).creat(b"spawned", 0o600)
        ctypes.PyDLL(None).sleep(600)  # It holds the interpreter's lock, as compiled code may.
    if act == "hoard":
        np.ones(100_000_000 // 8)
    if act == "search":
        watching.note("Try recall.")
    if act == "print":
        print("chatter")
    while act == "wait" and not Path(os.environ["PROBE_LOG"]).with_name("go").exists():
        time.sleep(0.02)


def record(detector, **facts):
    facts |= {"name": detector.name, "pid": os.getpid(), "parent": os.getppid()}
    with Path(os.environ["PROBE_LOG"]).open("a") as log:
        log.write(json.dumps(facts | detector.get_params()) + "\n")


class Probe(oddkit.Detector):
    """Distance from the mean."""

    name = "probe"
    capabilities = ("scores-new-rows",)
    act: str = oddkit.parameter("", "How to misbehave.")
    tag: int = oddkit.parameter(0, "Tells cells apart.")
    random_state: int = oddkit.parameter(0, "Seed.")

    def learn(self, X):
        threads = [int(os.environ["ODDKIT_THREADS"])]
        threads += [library["num_threads"] for library in threadpool_info()]
        record(self, threads=max(threads), rows=len(X))
        misbehave(self.act)
        self.mean_ = X.mean(axis=0)
        return self.score_rows(X)

    def score_rows(self, X):
        return np.linalg.norm(X - self.mean_, axis=1)


class TrainingOnly(Probe):
    """Makes no claim about new rows."""

    name = "training-only"
    capabilities = ()


class GraphProbe(oddkit.GraphDetector):
    """Distance to the k-th neighbour."""

    name = "graph-probe"
    capabilities = ("scores-new-rows", "neighbor-graph")
    act: str = oddkit.parameter("", "How to misbehave.")

    def learn_graph(self, graph):
        record(self, searched=graph.nearest.distances.shape[1] - 1)
        misbehave(self.act)
        return graph.radius

    def score_neighborhoods(self, hoods):
        return hoods.radius


class TableProbe(oddkit.TableDetector):
    """Counts gaps."""

    name = "table-probe"
    capabilities = ("scores-new-rows",)

    def learn(self, X):
        record(self, kinds=X.kinds, gaps=int(X.gaps.sum()), scale=X.scale)
        return self.score_rows(X)

    def score_rows(self, X):
        return X.gaps.sum(axis=1)
