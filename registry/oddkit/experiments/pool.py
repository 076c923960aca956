"""Running batches in worker processes on this machine."""

import queue
import threading
import time
from collections.abc import Callable, Generator

from oddkit.data import Dataset
from oddkit.experiments.board import Board, Task
from oddkit.experiments.cells import Batch, Outcome, Result
from oddkit.experiments.worker import Worker

# Results are handed on, and so stored, this often.
FLUSH_SECONDS = 0.05
# A sweep with less than this left is not worth copying its graph to a second worker.
SHARE_SECONDS = 1.0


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
            head, seconds = task.batches[0], []
            for result in worker.run(
                task.cells(), head.data, self._load, task.threads, self._timeout, head.graph
            ):
                self._results.put(result)
                if isinstance(result, Outcome):
                    seconds.append((result.fit_seconds or 0) + (result.score_seconds or 0))
            task = self._board.finish(task, len(seconds))
            if task and self._board.wants_work():
                self._share(worker, task.batches[0], sum(seconds) / len(seconds))

    def _share(self, worker: Worker, batch: Batch, seconds_a_cell: float) -> None:
        """Give every other cell of a long sweep, with its graph, to an idle worker."""
        if len(batch.cells) > 1 and len(batch.cells) * seconds_a_cell > SHARE_SECONDS:
            self._board.put(Batch(batch.data, batch.cells[1::2], worker.export_graph()))
            batch.cells = batch.cells[::2]
