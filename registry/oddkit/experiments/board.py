"""Deciding which worker takes which cells, and with how many threads."""

import math
import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

from oddkit.experiments.cells import Batch, Cell

MAX_TASK_CELLS = 500
# From this many values on, a cell gains more from threads than it costs to hand them out.
LARGE_VALUES = 200_000
# A short sweep on a graph this large keeps its cores, so that no other work adds to its memory.
HUGE_EDGES = 2_000_000


@dataclass
class Task:
    """Batches on one data set, and the threads that their worker may use."""

    batches: list[Batch]
    threads: int

    def cells(self) -> list[Cell]:
        """The cells to send. A task is short, so more would only be sent again."""
        return [cell for batch in self.batches for cell in batch.cells[:MAX_TASK_CELLS]]


class Board:
    """The batches that wait and the cores that are free. Workers' threads share it."""

    def __init__(self, batches: Iterable[Batch], jobs: int, cores: int) -> None:
        self._waiting = deque(batches)
        self._waiting_cells = self._unfinished = sum(len(batch.cells) for batch in self._waiting)
        self.jobs = min(jobs, self._unfinished)
        self._cores = cores
        self._free = max(cores, self.jobs)
        self._busy = 0
        self._changed = threading.Condition()
        self._idle = 0

    def is_done(self) -> bool:
        """Whether every cell has finished, or the run has been stopped."""
        return self._unfinished <= 0

    def stop(self) -> None:
        """Hand out no more."""
        with self._changed:
            self._unfinished = 0
            self._changed.notify_all()

    def wait_until_needed(self) -> bool:
        """Wait until one more worker would have a core and a cell; False if that never comes."""
        with self._changed:
            self._changed.wait_for(
                lambda: self.is_done() or (0 < self._busy < self._unfinished and self._free)
            )
            return not self.is_done()

    def wants_work(self) -> bool:
        """Whether a worker and a core stand idle for lack of cells."""
        return bool(self._idle and self._free and not self._waiting)

    def take(self) -> Task | None:
        """Wait for cells and a core; None when all is done."""
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self.is_done() or (self._waiting and self._free))
            self._idle -= 1
            return None if self.is_done() else self._next_task()

    def put(self, batch: Batch) -> None:
        """Offer cells to whoever is free."""
        with self._changed:
            self._waiting.appendleft(batch)
            self._waiting_cells += len(batch.cells)
            self._changed.notify_all()

    def finish(self, task: Task, finished: int, spread: bool) -> Task | None:
        """Take back the cells not begun. The rest of a begun batch stays with its graph.

        That rest keeps its threads unless other cells wait, or it is to be `spread` over workers.
        """
        with self._changed:
            self._unfinished -= finished
            self._free += task.threads
            self._busy -= 1
            batches, rest = deque(task.batches), None
            while batches and finished >= len(batches[0].cells):
                finished -= len(batches.popleft().cells)
            if finished:
                begun = batches.popleft()
                rest = replace(begun, cells=begun.cells[finished:], graph=None)
            for batch in reversed(batches):
                self.put(batch)
            self._changed.notify_all()
            if rest is None:
                return None
            gives_way = spread or (self._waiting and rest.edges < HUGE_EDGES)
            return self._start([rest], self._fair_threads() if gives_way else task.threads)

    def _next_task(self) -> Task:
        limit = min(MAX_TASK_CELLS, math.ceil(self._waiting_cells / self.jobs))
        first = self._waiting.popleft()
        batches, count, threads = [first], len(first.cells), self._fair_threads()
        if math.prod(first.shape) < LARGE_VALUES:
            while (
                self._waiting and self._waiting[0].data == first.data and not self._waiting[0].graph
            ):
                if count + len(self._waiting[0].cells) > limit:
                    break
                batches.append(self._waiting.popleft())
                count += len(batches[-1].cells)
        elif first.cells[0].search and not first.graph:
            threads = self._free  # A large search scales with cores, and many cells wait for it.
        else:
            threads = self._free // min(self.jobs - self._busy, self._unfinished - self._busy)
        self._waiting_cells -= count
        return self._start(batches, threads)

    def _fair_threads(self) -> int:
        return self._cores // self.jobs

    def _start(self, batches: list[Batch], threads: int) -> Task:
        threads = max(1, min(threads, self._free, self._cores))
        self._free -= threads
        self._busy += 1
        self._changed.notify_all()
        return Task(batches, threads)
