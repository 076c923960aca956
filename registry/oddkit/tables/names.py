"""Column names: making them unique, and finding them again in another file."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from oddkit.errors import InputError, suggestion
from oddkit.tables.words import listed, quoted

LABEL_NAMES = ("label", "labels", "outlier", "anomaly", "is_outlier", "is_anomaly", "y")


def column_names(labels: Iterable[object]) -> list[str]:
    """Tidy the labels of a header; number the blank and the repeated ones."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, label in enumerate(labels, 1):
        base = " ".join(unicodedata.normalize("NFC", str(label)).split()) or f"column {position}"
        name = base
        while name in names:
            repeats[base] += 1
            name = f"{base} ({repeats[base] + 1})"
        names[name] = None
    return list(names)


def _key(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(folded.replace("_", " ").replace("-", " ").split())


def match_columns(wanted: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """Map each wanted name to the column with that name, if there is one.

    Failing an exact match, letter case and spacing don't count: "Claim Id" is `claim_id`.
    """
    wanted, present = list(wanted), set(names)
    matches = {name: name for name in wanted if name in present}
    unmatched = [name for name in wanted if name not in present]
    spare: dict[str, list[str]] = {}
    for name in present - matches.keys() if unmatched else ():
        spare.setdefault(_key(name), []).append(name)
    for name in unmatched:
        if len(alike := spare.pop(_key(name), [])) == 1:
            matches[name] = alike[0]
    return matches


def find_column(name: object, names: Iterable[object]) -> str:
    """Return the column that a user means by `name`, whatever its letter case and spacing.

    Raises:
        InputError: If there is no such column.
    """
    wanted, present = str(name), [str(each) for each in names]
    if matches := match_columns([wanted], present):
        return matches[wanted]
    raise InputError(
        f"There is no column {quoted(wanted)}.{suggestion(wanted, present)} "
        f"The columns are {listed([quoted(each) for each in present], 20)}."
    )
