"""Running batches in worker processes on this machine."""

import queue
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import replace

from oddkit.data import Dataset
from oddkit.experiments.board import Board, Task
from oddkit.experiments.cells import Batch, Cell, Outcome, Result
from oddkit.experiments.worker import Worker

# Results are handed on, and so stored, this often.
FLUSH_SECONDS = 0.05
# A second worker helps a sweep only if it has longer to go than that worker takes to get ready.
START_SECONDS = 1.5
COPY_SECONDS = 0.05
COPY_SECONDS_AN_EDGE = 2e-7
# A copy stalls both workers, and takes a core from the first one's threads.
COPIES_TO_REPAY = 4
# A sweep's first cells also build what the later ones share, so they overstate its pace.
SECONDS_TO_JUDGE = 1.0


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
        seconds, neighbors = 0.0, 0
        while task:
            head, cells, finished = task.batches[0], task.cells(), 0
            for result in worker.run(
                cells, head.data, self._load, task.threads, self._timeout, head.graph
            ):
                self._results.put(result)
                if isinstance(result, Outcome):
                    finished += 1
                    seconds += (result.fit_seconds or 0) + (result.score_seconds or 0)
            neighbors += _total_k(cells[:finished])
            spare = _seconds_after_a_copy(head, finished, seconds, neighbors)
            task = self._board.finish(task, finished, spread=spare > START_SECONDS)
            if task and spare > 0 and self._board.wants_work():
                rest = task.batches[0]
                self._board.put(replace(rest, cells=rest.cells[1::2], graph=worker.export_graph()))
                rest.cells = rest.cells[::2]


def _seconds_after_a_copy(sweep: Batch, finished: int, seconds: float, neighbors: int) -> float:
    """How long a sweep would run on after repaying a copy of its graph, if time goes with k."""
    if len(sweep.cells) - finished < 2 or seconds < SECONDS_TO_JUDGE:
        return 0
    left = _total_k(sweep.cells[finished:]) * seconds / neighbors
    return left - COPIES_TO_REPAY * (COPY_SECONDS + COPY_SECONDS_AN_EDGE * sweep.edges)


def _total_k(cells: list[Cell]) -> int:
    return sum(cell.search.k for cell in cells if cell.search)
