"""Errors that are the user's to mend, and the words that help them do it."""

import difflib
import importlib
from collections.abc import Iterable, Sequence
from types import ModuleType


class InputError(ValueError):
    """Bad input. The command line prints the message, without a traceback, and exits with 2."""


class TooFewRows(InputError):
    """A detector needs more rows than it was given. A benchmark skips the cell."""


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the choice nearest to `word`, or "" if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word)[:200].casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def check_choice(value: object, choices: Sequence[str], what: str) -> None:
    """Raise `InputError` unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{what} must be one of {', '.join(choices)}, not {value!r:.80}."
            f"{suggestion(value, choices)}"
        )


def install_hint(extra: str) -> str:
    """Say how to install one of oddkit's extras."""
    return f"""run `pip install ".[{extra}]"` in oddkit's checkout to get oddkit[{extra}]"""


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed: {install_hint(extra)}.") from error
