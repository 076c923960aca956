"""Showing how far a run has come."""

import time
from collections.abc import Iterable, Mapping

from rich.progress import Progress, TaskID

from oddkit.experiments.trials import Notice, Outcome, Result
from oddkit.terminal import plain, stderr

# A log file gets a line this often, where a terminal gets a bar.
LOG_SECONDS = 30


class RunProgress:
    """A bar for the trials, one for each long search, and what searches have to say.

    Args:
        display: An open progress display.
        dataset_of: The name of each trial's data set, by the trial's key.
    """

    def __init__(self, display: Progress, dataset_of: Mapping[str, str]) -> None:
        self._display, self._dataset_of = display, dataset_of
        self._bar = display.add_task("Cells", total=len(dataset_of))
        self._searches: dict[str, TaskID] = {}
        self._said: set[str] = set()
        self._done, self._last_logged = 0, time.monotonic()

    def show(self, results: Iterable[Result]) -> None:
        """Take in what has just arrived from the workers."""
        for result in results:
            if isinstance(result, Notice):
                self._show_notice(result)
            elif isinstance(result, Outcome):
                self._done += 1
                self._end_search(result.trial)
        self._display.update(self._bar, completed=self._done)
        if self._display.disable and time.monotonic() - self._last_logged > LOG_SECONDS:
            stderr().print(f"{self._done:,} of {len(self._dataset_of):,} cells done.")
            self._last_logged = time.monotonic()

    def _show_notice(self, notice: Notice) -> None:
        dataset = plain(self._dataset_of[notice.trial])
        if notice.done is None:
            if (line := f"{dataset}: {notice.text}") not in self._said:
                self._said.add(line)
                self._display.console.print(line, soft_wrap=True)
        elif notice.done == 1:
            self._end_search(notice.trial)
        else:
            if notice.trial not in self._searches:
                title = f"Searching {dataset}, %"
                self._searches[notice.trial] = self._display.add_task(title, total=100)
            self._display.update(self._searches[notice.trial], completed=100 * notice.done)

    def _end_search(self, trial: str) -> None:
        if trial in self._searches:
            self._display.remove_task(self._searches.pop(trial))
