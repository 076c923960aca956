"""What workers need from the operating system: to end with their children, and to free memory."""

import contextlib
import ctypes
import os
import signal
import sys
import threading
import time
from pathlib import Path

import psutil

# For a smaller table, releasing memory would only cost time.
LARGE_VALUES = 100_000
_WATCH_SECONDS = 0.2


def kill_family(pid: int) -> None:
    """Kill a worker and all that it started. The worker comes last, as it may be the caller."""
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)  # Its group holds the orphans too.


def end_with(main_pid: int, lifeline: int) -> None:
    """Have this worker and its children killed when the main process ends, however it ends."""
    if sys.platform == "linux":
        import fcntl

        # The main process holds the other end of this pipe and never writes. When that end closes,
        # the kernel kills our group, even while a detector holds the interpreter's lock.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=_watch, args=(main_pid,), daemon=True).start()


def _watch(main_pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        main = psutil.Process(main_pid)
        if sys.platform == "win32":  # There, asking for the status would list every process.
            main.wait()
        while main.is_running() and main.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    kill_family(os.getpid())


def volunteer_for_lack_of_memory() -> None:
    """When memory runs out, Linux should end a worker and not the main process."""
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_bytes(b"1000")


def release_free_memory() -> None:
    """Give the last data set's room back. glibc would keep it, for each thread apart."""
    with contextlib.suppress(AttributeError, OSError, TypeError):  # No other C library has this.
        ctypes.CDLL(None).malloc_trim(0)


def describe_exit(status: int) -> str:
    """Say in words how a process ended."""
    name = next((item.name for item in signal.Signals if item == -status), None)
    if name == "SIGKILL":
        return f"{name}, as when memory runs out"
    return f"{name}, a crash" if name else f"exit status {status}"
