"""Terminal output in which users' text stays text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

# Control characters but newline, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPED_WIDTH = 1000


def plain(text: object) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def stdout() -> Console:
    """The console for results."""
    return _console(stderr=False)


def stderr() -> Console:
    """The console for progress and warnings."""
    return _console(stderr=True)


def progress_bar(count: ProgressColumn | None = None) -> Progress:
    """A progress display on standard error, shown only on a terminal."""
    console = stderr()
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        count or MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,  # Rows may be written there meanwhile.
        disable=not console.is_terminal,
    )


class Stages:
    """One bar for work in stages, of which some know how far they have come."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._task = progress, progress.add_task("", total=None)

    def begin(self, description: str) -> None:
        """Start the next stage."""
        self._progress.remove_task(self._task)
        self._task = self._progress.add_task(description, total=None)

    def tell(self, sentence: str) -> None:
        """Print something that cannot wait until the work is done."""
        self._progress.console.print(plain(sentence))

    def reach(self, share: float) -> None:
        """Show how much of the stage is done, from 0 to 1."""
        self._progress.update(
            self._task, total=1, completed=min(share, 0.999)
        )  # 1 stops its clock.


@contextmanager
def stages() -> Iterator[Stages]:
    """Show the stages on standard error, if that is a terminal."""
    with progress_bar(TaskProgressColumn()) as progress:
        yield Stages(progress)


def _console(stderr: bool) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH  # A file or a pipe has no edge to wrap at.
    return console
