"""How a search lives with threads, fork, signals and a shortage of memory."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from oddkit.neighbors.search import Index

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = """
import os, signal, threading
import numpy as np
from oddkit.neighbors.search import Index, kneighbors
os.environ["ODDKIT_THREADS"] = "2"
normal = np.random.default_rng(0).normal
def memory(field):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0]) * 1024
"""


def run(code):
    command = [sys.executable, "-c", PRELUDE + code]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


@pytest.mark.parametrize("columns", [3, 40])
def test_threads_share_an_index(columns):
    index = Index(np.random.default_rng(0).normal(size=(3000, columns)))
    with ThreadPoolExecutor(6) as pool:
        for k, found in enumerate(list(pool.map(index.nearest, range(1, 13))), start=1):
            np.testing.assert_array_equal(found, index.nearest(k))


@pytest.mark.skipif(sys.platform == "win32", reason="forks")
@pytest.mark.parametrize(("columns", "recall"), [(4, 1), (64, 0.9)])
def test_a_child_searches_after_a_fork_in_mid_search(columns, recall):
    code = f"""
index = Index(normal(size=(30000, 4)) @ normal(size=(4, {columns})), recall={recall})
expected = index.nearest(5)
assert expected.is_exact == {recall == 1}
threading.Thread(target=index.nearest, args=(100,)).start()
if not (child := os.fork()):
    os._exit(0 if np.array_equal(index.nearest(5), expected) else 1)
print(os.waitpid(child, 0)[1])
"""
    assert run(code) == "0"


@pytest.mark.parametrize(
    ("handler", "raised"),
    [
        ("signal.default_int_handler", "KeyboardInterrupt"),
        ("lambda *_: 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_signal_stops_a_search_that_would_take_many_minutes(handler, raised):
    code = f"""
index = Index(normal(size=(1_000_000, 32)), "manhattan", copy=False)
signal.signal(signal.SIGINT, {handler})
threading.Timer(0.3, signal.raise_signal, (signal.SIGINT,)).start()
try:
    index.nearest(1)
except BaseException as error:
    print(type(error).__name__, kneighbors([[0], [2]], 1)[0].sum())
"""
    assert run(code) == f"{raised} 4.0"


@linux_only
def test_a_failed_allocation_raises_memory_error():
    code = """
X = normal(size=(2_000_000, 4))
import resource
resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + 20_000_000, -1))
try:
    Index(X, copy=False)
except MemoryError as error:
    print(error)
"""
    assert run(code) == "Not enough memory for the neighbour search or the trees."


@linux_only
@pytest.mark.parametrize("shape", [(500_000, 4), (20_000, 100)])
def test_memory_stays_near_the_table_and_the_result(shape):
    code = f"""
os.environ["ODDKIT_THREADS"] = "32"
X = normal(size={shape})
before = memory("VmRSS")
result = sum(array.nbytes for array in kneighbors(X, 10))
print((memory("VmHWM") - before - result) / X.nbytes)
"""
    assert float(run(code)) < 3
