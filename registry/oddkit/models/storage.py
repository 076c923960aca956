"""Saving and loading."""

import functools
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

from oddkit.detector.base import Detector
from oddkit.errors import InputError
from oddkit.models import archive, recipe, stored_preparation
from oddkit.models.model import Model


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Store a fitted detector, alone or with its preparation, in one file.

    **The file holds the training rows**, from which `load` fits the detector again. Share it only
    with those who may see them. A line on the `oddkit.models` logger says so.

    Args:
        model: A fitted detector, a `Model`, or the result of `oddkit.score`.
        path: Replaced in one step, so a failure leaves an older file as it was.
    """
    logging.getLogger("oddkit.models").warning(write(model, Path(path)))


def write(model: Any, path: Path) -> str:
    """Do the work of `save`, and return what the user has to be told."""
    if isinstance(getattr(model, "model", None), Model):
        model = model.model
    if not isinstance(model, Detector | Model):
        raise InputError(
            "save(model, path) takes a fitted oddkit detector or the result of oddkit.score, "
            f"not a {type(model).__name__}."
        )
    described, arrays = recipe.describe(model.detector if isinstance(model, Model) else model)
    state = None
    if isinstance(model, Model):
        state, learned = stored_preparation.describe(model.preparation, arrays["rows"])
        arrays |= learned
    manifest = {"oddkit_version": _version(), "detector": described, "preparation": state}
    archive.write(path, manifest, arrays)
    return f"Saved the model to {path}. It holds your data's rows: share it as you would the data."


def load(path: str | os.PathLike[str], *, allow_changed: bool = False) -> Detector | Model:
    """Return what `save` stored, fitted again and giving the same scores. No stored code runs.

    Args:
        path: A file from `oddkit.save` or `oddkit score --save`.
        allow_changed: Go on, with a warning, if the installed detector or preparation has changed
            and no longer gives the saved scores.

    Raises:
        InputError: The file is damaged or of a newer format, or its detector is not installed or
            has changed.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such model file.")
    with _naming_the_file(path):
        manifest, arrays = archive.read(path)
        described = manifest["detector"]
        detector = recipe.unfitted(described)
        detector.fit(recipe.training_rows(described, arrays))
        changes = []
        if difference := recipe.difference(detector, arrays):
            changes.append(
                f"the detector {detector.name!r} has changed since the model was saved with "
                f"{described['package']}: {difference}."
            )
        loaded: Detector | Model = detector
        if manifest["preparation"] is not None:
            loaded = Model(detector, stored_preparation.restore(manifest["preparation"], arrays))
            if stored_preparation.has_changed(loaded.preparation, arrays):
                changes.append(
                    "the way that tables are prepared has changed since the model was saved with "
                    f"oddkit {manifest['oddkit_version']}."
                )
        if changes and not allow_changed:
            raise InputError(
                f"{changes[0]} Install that version, or pass --allow-changed (allow_changed=True) "
                "to use today's on the saved rows."
            )
    for change in changes:
        warnings.warn(f"{path}: {change}", stacklevel=2)
    return loaded


@functools.cache
def _version() -> str:
    return metadata.version("oddkit")


@contextmanager
def _naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, PermissionError) as error:
        raise InputError(f"{path}: {error}") from error
    except archive.DAMAGE as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{path}: it is damaged, or not an oddkit model ({cause}).") from error
