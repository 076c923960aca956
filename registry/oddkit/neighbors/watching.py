"""Telling a user interface how a long search is going."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

QUIET_SECONDS = 1.0


class _Watcher(NamedTuple):
    on_progress: Callable[[float], object] | None
    on_note: Callable[[str], object] | None
    thread: int | None


_NOBODY = _Watcher(None, None, None)
_watcher = ContextVar("watcher", default=_NOBODY)


@contextlib.contextmanager
def watch_searches(
    on_progress: Callable[[float], object] | None = None,
    on_note: Callable[[str], object] | None = None,
) -> Iterator[None]:
    """Hear about the searches for nearest rows that this thread makes within the block.

    Args:
        on_progress: Gets the share that is done, up to 20 times a second, once a search has run for
            a second; and then 1.0 at its end.
        on_note: Gets a sentence about a neighbour graph: before an exact search that will take
            minutes, and after an approximate one.
    """
    token = _watcher.set(_Watcher(on_progress, on_note, threading.get_ident()))
    try:
        yield
    finally:
        _watcher.reset(token)


def _own_watcher() -> _Watcher:
    watcher = _watcher.get()  # Worker threads inherit it.
    return watcher if watcher.thread == threading.get_ident() else _NOBODY


def note(text: str) -> None:
    """Pass a sentence on, unless it is empty."""
    if text and (on_note := _own_watcher().on_note):
        on_note(text)


@contextlib.contextmanager
def progress_meter() -> Iterator[Callable[[float], None] | None]:
    """Give the function that one search reports to; None if nobody is watching."""
    on_progress, start, is_shown = _own_watcher().on_progress, time.monotonic(), False
    if on_progress is None:
        yield None
        return

    def report(done: float) -> None:
        nonlocal is_shown
        if time.monotonic() - start >= QUIET_SECONDS:
            is_shown = True
            on_progress(done)

    try:
        yield report
    finally:
        if is_shown:
            on_progress(1.0)
