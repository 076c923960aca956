"""What runs inside a worker process. A task takes data and cells, and streams back scores."""

import contextlib
import enum
import gc
import os
import signal
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import ThreadpoolController

from oddkit.experiments import freight
from oddkit.experiments.cells import Cell

if TYPE_CHECKING:
    from oddkit.experiments.fitting import Fitter

# A task hands back the cells that it has not begun after this long, for other workers to take.
TASK_SECONDS = 0.1
_THREAD_VARIABLES = (
    "ODDKIT_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)


class Signal(enum.Enum):
    """Marks in the stream of results. A cell's clock runs from READY, or from the last outcome."""

    PREPARING = enum.auto()
    READY = enum.auto()
    DONE = enum.auto()
    SPENT = enum.auto()  # Done, and to be replaced: it may still hold the memory that ran out.


_connection: Connection
_channel: socket.socket
_fitter: "Fitter"
_threads = 0


def initialize(
    connection: Connection, channel: socket.socket, local_sources: Mapping[str, str]
) -> None:
    """Set up a new worker process."""
    global _connection, _channel, _fitter
    _connection, _channel = connection, channel
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process decides what Ctrl-C does.
    os.dup2(2, 1)  # Standard output is for results, whatever a detector prints.
    threading.Thread(target=_exit_with_main_process, daemon=True).start()
    with contextlib.suppress(OSError):  # When memory runs out, Linux should end a worker.
        Path("/proc/self/oom_score_adj").write_text("1000")

    gc.disable()  # Importing makes objects that live for good; scanning them is wasted time.
    from oddkit.experiments.fitting import Fitter

    _fitter = Fitter(local_sources)
    gc.freeze()
    gc.enable()


def run_cells(cells: Sequence[Cell], threads: int, with_freight: bool) -> None:
    """Fit cells in order, after receiving the data set or graph that this worker lacks."""
    from oddkit.experiments.fitting import failure

    if with_freight:
        _fitter.take(*freight.receive(_channel))
    _limit_threads(threads)
    _connection.send(Signal.READY)
    stop = time.monotonic() + TASK_SECONDS
    for cell in cells:
        try:
            if not _fitter.is_ready_for(cell):
                _connection.send(Signal.PREPARING)
                if labels := _fitter.prepare(cell):
                    _connection.send(labels)
                _connection.send(Signal.READY)
            outcome = _fitter.fit(cell)
        except MemoryError as error:
            _connection.send(failure(cell, error))
            _connection.send(Signal.SPENT)
            return
        except BaseException as error:  # Even a detector's sys.exit().
            outcome = failure(cell, error)
        _connection.send(outcome)
        if time.monotonic() > stop:
            break
    _connection.send(Signal.DONE)


def export_graph() -> None:
    """Send the graph that this worker holds."""
    graph = None
    with contextlib.suppress(Exception):  # Without a copy, the other worker searches for itself.
        graph = _fitter.export_graph()
    freight.send(_channel, graph)


def _limit_threads(threads: int) -> None:
    global _threads
    if threads != _threads:
        _threads = threads
        # The variables are for libraries not loaded yet, and the controller for the rest.
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
        ThreadpoolController().limit(limits=threads)


def _exit_with_main_process() -> None:
    _connection.poll(None)  # Nothing is sent this way, so it returns when the other end closes.
    os._exit(1)
