"""One worker process, as the main process sees it.

Each worker is a loky pool of one, so that it can be killed or crash without harm to the others,
and can be given the cells whose data it holds. loky starts a fresh interpreter without importing
the caller's script again.
"""

import multiprocessing
import pickle
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from oddkit.data import Dataset
from oddkit.errors import InputError
from oddkit.experiments import freight, tasks
from oddkit.experiments.cells import Cell, Outcome, Result

_ENVIRONMENT = {
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # loky would take a kept graph for a leak.
    "PYTHONSAFEPATH": "1",  # A stray random.py in the current folder must not be imported.
}
_POLL_SECONDS = 0.25
_LAST_SIGNALS = (tasks.Signal.DONE, tasks.Signal.SPENT)


class Worker:
    """A process that fits cells, and is replaced when one of them crashes or hangs."""

    def __init__(self, local_sources: Mapping[str, str]) -> None:
        self.local_sources = local_sources
        self._lock = threading.RLock()
        self._closed = False
        self._executor: Any = None
        self._data: str | None = None

    def start(self) -> None:
        """Start the process unless it runs, without waiting for its imports."""
        from loky import ProcessPoolExecutor
        from loky.backend.context import LokyContext

        with self._lock:
            if self._closed:
                raise InputError("The run was stopped.")
            if self._executor is not None:
                return
            self._connection, their_connection = multiprocessing.Pipe()
            self._channel, their_channel = socket.socketpair()
            self._executor = ProcessPoolExecutor(
                max_workers=1,
                context=LokyContext(),  # By name, joblib's copy of loky would answer.
                initializer=tasks.initialize,
                initargs=(their_connection, their_channel, self.local_sources),
                env=_ENVIRONMENT,
            )
            self._started = self._executor.submit(int)
            their_connection.close()
            their_channel.close()

    def wait_until_ready(self) -> None:
        """Start the process and wait for its imports."""
        self.start()
        if error := self._started.exception():
            raise InputError(f"A worker process could not start ({_cause(error)}).") from error

    def run(
        self,
        cells: Sequence[Cell],
        data: str,
        load: Callable[[str], Dataset],
        threads: int,
        timeout: float | None,
        graph: bytes | None = None,
    ) -> Iterator[Result]:
        """Yield the results of the first cells, at least one, as they finish."""
        if self._data and self._connection.poll():  # It died while idle, which is no cell's fault.
            self._kill()
        self.wait_until_ready()
        dataset = None if data == self._data else load(data)
        self._data = data
        task = self._submit(tasks.run_cells, cells, threads, bool(dataset or graph))
        finished, deadline = 0, None
        try:
            if dataset or graph:
                freight.send(self._channel, (dataset, graph))
                del dataset
                freight.release_free_memory()
            while (message := self._receive(task, deadline)) not in _LAST_SIGNALS:
                deadline = None
                if timeout and (message is tasks.Signal.READY or isinstance(message, Outcome)):
                    deadline = time.monotonic() + timeout
                if not isinstance(message, tasks.Signal):
                    finished += isinstance(message, Outcome)
                    yield message
            if message is tasks.Signal.SPENT:
                self._kill()
            return
        except TimeoutError:
            status, cause, seconds = "timeout", f"Stopped at the timeout, {timeout:g} s.", timeout
        except (EOFError, OSError):
            status, cause, seconds = "failed", f"The worker died: {_cause(task.exception())}.", None
        self._kill()
        if finished < len(cells):
            cell = cells[finished]
            yield Outcome(cell.key, cell.split.key, status, cause, fit_seconds=seconds)

    def export_graph(self) -> bytes | None:
        """The pickled graph that the process holds, if any."""
        if self._executor is None:
            return None
        self._submit(tasks.export_graph)
        try:
            return freight.receive(self._channel)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._kill()
            return None

    def close(self) -> None:
        """End the process for good. Safe to call from another thread."""
        with self._lock:
            self._closed = True
            self._kill()

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        try:
            return self._executor.submit(function, *arguments)
        except RuntimeError as error:  # The process has just died.
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def _receive(self, task: Future[Any], deadline: float | None) -> Any:
        while True:
            left = _POLL_SECONDS if deadline is None else max(deadline - time.monotonic(), 0)
            if self._connection.poll(min(left, _POLL_SECONDS)):
                return self._connection.recv()
            # A child of the detector may hold the pipe open after the worker has died.
            if task.done() and not self._connection.poll():
                raise EOFError
            if not left:
                raise TimeoutError

    def _kill(self) -> None:
        with self._lock:
            if self._executor is not None:
                self._executor.shutdown(kill_workers=True)
                self._channel.close()
            self._executor = self._data = None


def _cause(error: BaseException | None) -> str:
    exit_code = re.search(r"exit codes of the workers are \{(.+?)\}", str(error))
    if not exit_code:
        return repr(error)
    meaning = "as when memory runs out" if "SIGKILL" in exit_code[1] else "a crash"
    return f"{exit_code[1]}, {meaning}"
