"""Running batches in worker processes on this machine."""

import queue
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import replace

from oddkit.data import Dataset
from oddkit.experiments.board import Board, Task
from oddkit.experiments.cells import Batch, Outcome, Result
from oddkit.experiments.worker import Worker

# Results are handed on, and so stored, this often.
FLUSH_SECONDS = 0.05
# A second worker helps a sweep only if it has longer to go than that worker takes to get ready.
START_SECONDS = 1.5
COPY_SECONDS = 0.3
COPY_SECONDS_AN_EDGE = 2e-7


class Pool:
    """Workers that empty a board, each driven by a thread of the main process."""

    def __init__(
        self, board: Board, first: Worker, load: Callable[[str], Dataset], timeout: float | None
    ) -> None:
        self._board = board
        self._first = first
        self._load = load
        self._timeout = timeout
        self._results: queue.SimpleQueue[Result] = queue.SimpleQueue()
        self._errors: list[BaseException] = []

    def results(self) -> Generator[list[Result], None, None]:
        """Yield what has finished, every few moments. `first` stays open if all goes well."""
        others = [Worker(self._first.local_sources) for _ in range(self._board.jobs - 1)]
        for worker in [self._first, *others]:
            threading.Thread(target=self._drive, args=(worker,), daemon=True).start()
        try:
            while not self._board.is_done():
                time.sleep(FLUSH_SECONDS)
                yield self._drain()
            yield self._drain()
            if self._errors:
                raise self._errors[0]
        except BaseException:
            others.append(self._first)
            raise
        finally:
            self._board.stop()
            for worker in others:
                worker.close()

    def _drain(self) -> list[Result]:
        return [self._results.get() for _ in range(self._results.qsize())]

    def _drive(self, worker: Worker) -> None:
        try:
            if worker is not self._first:
                if not self._board.wait_until_needed():
                    return
                worker.wait_until_ready()  # Before it takes cells that the others would do sooner.
            while task := self._board.take():
                self._work_through(worker, task)
        except BaseException as error:
            if not self._board.is_done():
                self._errors.append(error)
                self._board.stop()

    def _work_through(self, worker: Worker, task: Task | None) -> None:
        while task:
            head, cells = task.batches[0], task.cells()
            finished, seconds = 0, 0.0
            for result in worker.run(
                cells, head.data, self._load, task.threads, self._timeout, head.graph
            ):
                self._results.put(result)
                if isinstance(result, Outcome):
                    finished += 1
                    seconds += (result.fit_seconds or 0) + (result.score_seconds or 0)
            spare = _seconds_after_a_copy(head, finished, seconds)
            task = self._board.finish(task, finished, spread=spare > START_SECONDS)
            if task and spare > 0 and self._board.wants_work():
                rest = task.batches[0]
                self._board.put(replace(rest, cells=rest.cells[1::2], graph=worker.export_graph()))
                rest.cells = rest.cells[::2]


def _seconds_after_a_copy(sweep: Batch, finished: int, seconds: float) -> float:
    """How long a sweep would still run once its graph was copied, if time is in step with k."""
    if len(sweep.cells) - finished < 2:
        return 0
    first_k, last_k = (cell.search.k for cell in (sweep.cells[0], sweep.cells[-1]) if cell.search)
    left = (len(sweep.cells) - finished) * seconds / finished * (first_k + last_k) / (2 * first_k)
    return left - COPY_SECONDS - COPY_SECONDS_AN_EDGE * sweep.edges
