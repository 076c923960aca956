"""Deciding which worker takes which trials, and with how many threads."""

import math
import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

from oddkit.experiments.trials import Batch, Trial

MAX_TASK_TRIALS = 500
# From this many values on, a trial gains more from threads than it costs to hand them out.
LARGE_VALUES = 200_000
# A short sweep on a graph this large keeps its cores, so that no other work adds to its memory.
HUGE_EDGES = 2_000_000


@dataclass
class Task:
    """Batches on one data set, and the threads that their worker may use."""

    batches: list[Batch]
    threads: int

    def trials(self) -> list[Trial]:
        """The trials to send. A task is short, so more would only be sent again."""
        return [trial for batch in self.batches for trial in batch.trials[:MAX_TASK_TRIALS]]


class WorkQueue:
    """The batches that wait and the cores that are free. Workers' threads share it."""

    def __init__(self, batches: Iterable[Batch], jobs: int, cores: int) -> None:
        self._waiting = deque(batches)
        self._waiting_trials = self._unfinished = sum(len(batch.trials) for batch in self._waiting)
        self.jobs = min(jobs, self._unfinished)
        self._cores = cores
        self._free = max(cores, self.jobs)
        self._busy = 0
        self._changed = threading.Condition()
        self._idle = 0

    def is_done(self) -> bool:
        """Whether every trial has finished, or the run has been stopped."""
        return self._unfinished <= 0

    def stop(self) -> None:
        """Hand out no more."""
        with self._changed:
            self._unfinished = 0
            self._changed.notify_all()

    def wait_until_needed(self) -> bool:
        """Wait until one more worker would have a core and a trial; False if that never comes."""
        with self._changed:
            self._changed.wait_for(
                lambda: self.is_done() or (0 < self._busy < self._unfinished and self._free)
            )
            return not self.is_done()

    def wants_work(self) -> bool:
        """Whether a worker and a core stand idle for lack of trials."""
        return bool(self._idle and self._free and not self._waiting)

    def take(self) -> Task | None:
        """Wait for trials and a core; None when all is done."""
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self.is_done() or (self._waiting and self._free))
            self._idle -= 1
            return None if self.is_done() else self._next_task()

    def put(self, batch: Batch) -> None:
        """Offer trials to whoever is free."""
        with self._changed:
            self._waiting.appendleft(batch)
            self._waiting_trials += len(batch.trials)
            self._changed.notify_all()

    def finish(self, task: Task, finished: int, spread: bool) -> Task | None:
        """Take back the trials not begun. The rest of a begun batch stays with its graph.

        That rest keeps its threads unless other trials wait, or it is to be `spread` over workers.
        """
        with self._changed:
            self._unfinished -= finished
            self._free += task.threads
            self._busy -= 1
            batches, rest = deque(task.batches), None
            while batches and finished >= len(batches[0].trials):
                finished -= len(batches.popleft().trials)
            if finished:
                begun = batches.popleft()
                rest = replace(begun, trials=begun.trials[finished:])
            for batch in reversed(batches):
                self.put(batch)
            self._changed.notify_all()
            if rest is None:
                return None
            gives_way = spread or (self._waiting and rest.edges < HUGE_EDGES)
            return self._start([rest], self._fair_threads() if gives_way else task.threads)

    def _next_task(self) -> Task:
        limit = min(MAX_TASK_TRIALS, math.ceil(self._waiting_trials / self.jobs))
        first = self._waiting.popleft()
        batches, count, threads = [first], len(first.trials), self._fair_threads()
        if math.prod(first.shape) < LARGE_VALUES:
            while self._waiting and self._waiting[0].data == first.data:
                if count + len(self._waiting[0].trials) > limit:
                    break
                batches.append(self._waiting.popleft())
                count += len(batches[-1].trials)
        elif first.trials[0].search:
            threads = self._free  # A large search scales with cores, and many trials wait for it.
        else:
            threads = self._free // min(self.jobs - self._busy, self._unfinished - self._busy)
        self._waiting_trials -= count
        return self._start(batches, threads)

    def _fair_threads(self) -> int:
        return self._cores // self.jobs

    def _start(self, batches: list[Batch], threads: int) -> Task:
        threads = max(1, min(threads, self._free, self._cores))
        self._free -= threads
        self._busy += 1
        self._changed.notify_all()
        return Task(batches, threads)
