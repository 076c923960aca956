"""Saving and loading."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oddkit.detector.base import Detector
from oddkit.errors import InputError
from oddkit.models import archive, recipe
from oddkit.models.model import Model

_PREPARATION = "preparation/"


def save(model: Detector | Model, path: str | os.PathLike[str]) -> None:
    """Store a fitted detector, alone or with its preparation, in one file.

    **The file holds the training rows**, from which `load` fits the detector again. Share it only
    with those who may see them.

    Args:
        model: A fitted detector, or the `model` of an `oddkit.score` result.
        path: Replaced in one step, so a failure leaves an older file as it was.
    """
    if not isinstance(model, Detector | Model):
        raise InputError(
            "save(model, path) takes a fitted oddkit detector or the `model` of an oddkit.score "
            f"result, not a {type(model).__name__}."
        )
    described, arrays = recipe.describe(model.detector if isinstance(model, Model) else model)
    state = None
    if isinstance(model, Model):
        state, learned = model.preparation.to_state()
        arrays |= {_PREPARATION + name: array for name, array in learned.items()}
    archive.write(Path(path), {"detector": described, "preparation": state}, arrays)


def load(path: str | os.PathLike[str], *, allow_changed: bool = False) -> Detector | Model:
    """Return what `save` stored, fitted again and giving the same scores. No stored code runs.

    Args:
        path: A file from `oddkit.save` or `oddkit score --save`.
        allow_changed: Go on, with a warning, if the installed detector has changed so that it no
            longer gives the saved scores.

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
        if difference := recipe.difference(detector, arrays):
            change = (
                f"the detector {detector.name!r} has changed since the model was saved with "
                f"{described['package']}: {difference}."
            )
            if not allow_changed:
                raise InputError(
                    f"{change} Install that version, or pass --allow-changed (allow_changed=True) "
                    "to use today's detector on the saved rows."
                )
            warnings.warn(f"{path}: {change}", stacklevel=2)
        if manifest["preparation"] is None:
            return detector
        from oddkit.tables import Preparation

        learned = {
            name.removeprefix(_PREPARATION): array
            for name, array in arrays.items()
            if name.startswith(_PREPARATION)
        }
        return Model(detector, Preparation.from_state(manifest["preparation"], learned))


@contextmanager
def _naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, PermissionError) as error:
        raise InputError(f"{path}: {error}") from error
    except archive.DAMAGE as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{path}: it is damaged, or not an oddkit model ({cause}).") from error
