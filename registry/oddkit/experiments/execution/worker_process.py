"""What runs inside a worker process. It takes data and trials, and streams back scores."""

import functools
import gc
import os
import pickle
import signal
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from threadpoolctl import ThreadpoolController

from oddkit.experiments.execution import processes
from oddkit.experiments.execution.channel import GREETING, Request, Signal, send
from oddkit.experiments.execution.trial_runner import TrialRunner, failure
from oddkit.experiments.trials import Notice
from oddkit.neighbors import watch_searches

# A request hands back the trials that it has not begun after this long, for other workers to take.
REQUEST_SECONDS = 0.1
_THREAD_VARIABLES = (
    "ODDKIT_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)


def serve(main_pid: int, lifeline: int) -> None:
    """Answer the requests on standard input until the main process ends this one."""
    processes.end_with(main_pid, lifeline)
    processes.volunteer_for_lack_of_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process decides what Ctrl-C does.
    # The channel moves out of reach of whatever a detector prints or reads.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    reply = functools.partial(send, outbox)
    try:
        outbox.write(GREETING)
        runner = TrialRunner(pickle.load(inbox))
        gc.freeze()  # Importing made objects that live for good; scanning them is wasted time.
        gc.enable()
        reply(Signal.DONE)
        while True:
            reply(_answer(pickle.load(inbox), runner, reply))
    except (EOFError, BrokenPipeError):
        processes.kill_family(os.getpid())


def _answer(request: Request, runner: TrialRunner, reply: Callable[[object], None]) -> Signal:
    if request.dataset is not None:
        runner.take(request.dataset)
    _limit_threads(request.threads)
    reply(Signal.READY)
    stop, labelled = time.monotonic() + REQUEST_SECONDS, ""
    for trial in request.trials:
        try:
            if not runner.is_ready_for(trial):
                reply(Signal.PREPARING)
                if (labels := runner.prepare(trial)).split != labelled:
                    labelled = labels.split
                    reply(labels)
                reply(Signal.READY)
            if runner.warm_up(trial):
                reply(Signal.READY)
            with _passing_on_notices(trial.key, reply):
                outcome = runner.fit(trial)
        except MemoryError as error:
            reply(failure(trial, error))
            return Signal.SPENT
        except BaseException as error:  # Even a detector's sys.exit().
            outcome = failure(trial, error)
        reply(outcome)
        if time.monotonic() > stop:
            break
    return Signal.DONE


def _passing_on_notices(
    trial: str, reply: Callable[[object], None]
) -> AbstractContextManager[None]:
    return watch_searches(
        on_progress=lambda done: reply(Notice(trial, done=done)),
        on_note=lambda text: reply(Notice(trial, text)),
    )


@functools.lru_cache(maxsize=1)  # Setting the same limit again would cost milliseconds.
def _limit_threads(threads: int) -> None:
    # The variables are for libraries not loaded yet, and the controller for the rest.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    ThreadpoolController().limit(limits=threads)
