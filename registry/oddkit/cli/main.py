"""The `oddkit` command."""

import atexit
import gc
import importlib
import io
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from oddkit.errors import InputError
from oddkit.files import NO_ROOM

BAD_INPUT = 2
OWN_FAULT = 3
SIGNALLED = 128  # Plus the number of the signal
_NO_MEMORY = "there is not enough memory for this table."
_LESS_MEMORY = " To fit on a part of it and stream the rest, give --sample ROWS."

# Command name → module and function, in the order that `--help` lists them.
_COMMANDS = {
    "score": ("score", "score"),
    "draft": ("draft", "draft"),
    "run": ("run", "run"),
    "report": ("report", "report"),
    "validate": ("validate", "validate"),
    "splits": ("splits", "splits"),
    "schema": ("validate", "schema"),
    "list": ("catalog", "list_plugins"),
    "info": ("catalog", "info"),
    "new-plugin": ("new_plugin", "new_plugin"),
    "check": ("check", "check"),
    "docs": ("docs", "docs"),
}


class _Ended(KeyboardInterrupt):
    """A signal, whose number it holds, asks the process to end."""


@contextmanager
def _ending_as_on_ctrl_c() -> Iterator[None]:
    """Have SIGTERM and SIGHUP raise. Python would end at once, and leave its temporary files."""
    wanted = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    taken = [each for each in wanted if is_main and signal.getsignal(each) == signal.SIG_DFL]

    def end(number: int, _: object) -> None:
        for each in taken:  # `timeout` signals twice, which would cut the cleaning short.
            signal.signal(each, signal.SIG_IGN)
        raise _Ended(number)

    for each in taken:
        signal.signal(each, end)
    try:
        yield
    finally:
        for each in taken:
            if signal.getsignal(each) is end:
                signal.signal(each, signal.SIG_DFL)


class _Commands(click.Group):
    """Imports a command only when it is wanted, and reports bad input in one line."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # On Windows a pipe or file gets the local code page, which lacks most characters.
                piped = sys.platform == "win32" and not stream.isatty()
                stream.reconfigure(encoding="utf-8" if piped else None, errors="backslashreplace")
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, function = _COMMANDS[cmd_name]
        return getattr(importlib.import_module(f"oddkit.cli.{module}"), function)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _ending_as_on_ctrl_c(), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: _tell("warning", message)
                return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException, click.exceptions.Exit, click.Abort):
            raise  # click has its own way to end on each.
        except (InputError, OSError) as error:
            path = getattr(error, "filename", None)
            if getattr(error, "errno", None) in NO_ROOM:
                path = path or "Cannot write the output"  # The shell has opened it, under any name.
            _tell(
                "error",
                f"{path}: {error.strerror}." if isinstance(error, OSError) and path else error,
            )
            sys.exit(BAD_INPUT)
        except MemoryError:
            _tell("error", _NO_MEMORY + _LESS_MEMORY * (ctx.invoked_subcommand == "score"))
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt as interrupt:
            with suppress(OSError):  # After SIGHUP there is no terminal.
                _tell("error", "interrupted")
            sys.exit(
                SIGNALLED + (interrupt.args[0] if isinstance(interrupt, _Ended) else signal.SIGINT)
            )
        except Exception:  # Python's own status would be 1, which a scheduler reads as a verdict.
            traceback.print_exc()
            _tell("error", "this is a fault of oddkit or of a plugin, and not of your input.")
            sys.exit(OWN_FAULT)


def _tell(kind: str, message: object) -> None:
    from oddkit.terminal import plain

    click.echo(f"{kind}: {plain(message)}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="oddkit")
def main() -> None:
    """Find the outliers in a table, and compare the detectors that do."""
    atexit.register(gc.freeze)  # Last collections over the numerical libraries only delay exit.
