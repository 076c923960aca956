"""Refusing, before any work is done, an output path that would fail or do harm."""

import os
from collections.abc import Mapping
from pathlib import Path

from oddkit.errors import InputError
from oddkit.scoring.export import STANDARD_OUTPUT, UNWRITTEN_SUFFIXES


def check_targets(targets: Mapping[str, Path], inputs: Mapping[str, Path]) -> None:
    """Raise `InputError` unless every target can be written, and is a file of its own.

    Args:
        targets: Each output's path, by the name of its option.
        inputs: Each input's path, by the words for it.
    """
    taken = dict(inputs)
    for option, path in targets.items():
        if str(path) == STANDARD_OUTPUT:
            if option != "out":
                raise InputError(f"--{option} needs a file. Only --out writes to standard output.")
            continue
        for what, other in taken.items():
            if _same_file(path, other):
                raise InputError(f"--{option} {path} would overwrite {what}. Choose another name.")
        if path.exists() and not path.is_file():
            raise InputError(f"--{option} {path} is a folder or a device. Name a file.")
        if not path.parent.is_dir():
            raise InputError(f"--{option} {path}: there is no folder {path.parent}.")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"--{option} {path}: the folder {path.parent} is read-only.")
        if option == "out" and path.suffix.lower() in UNWRITTEN_SUFFIXES:
            raise InputError(
                f"--out {path}: it writes .csv, .tsv, .parquet or .xlsx, not {path.suffix}."
            )
        taken[f"the file of --{option}"] = path


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()
