"""Hashing a class that is not installed, such as one that a notebook defines."""

import hashlib
import io
import types
import uuid
from typing import Any

import cloudpickle

from oddkit.errors import InputError


def hash_definition(detector_class: type) -> tuple[str, set[str]]:
    """Hash its code and the values that the code refers to, and name the modules that it uses.

    It is what a worker would be sent, less what differs between two runs of the same cell.
    """
    file = io.BytesIO()
    pickler = _Describer(file)
    try:
        pickler.dump(detector_class)
    except Exception as error:  # Pickling runs the code of whatever it meets.
        raise InputError(
            f"{detector_class.__name__} cannot be sent to a worker process, because of something "
            f"that its code refers to: {error}"
        ) from error
    return hashlib.sha256(file.getvalue()).hexdigest(), pickler.modules - {"__main__"}


class _Describer(cloudpickle.Pickler):
    """Writes a pickle that is only ever hashed, and could not be loaded."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, types.CodeType):  # Without its file name and line numbers.
            return tuple, (item.co_code, item.co_consts, item.co_names, item.co_varnames)
        if isinstance(item, uuid.UUID):  # Drawn anew each time, as for a wrapped class.
            return tuple, ()
        if isinstance(item, types.ModuleType):
            self.modules.add(item.__name__)
        reduced = super().reducer_override(item)
        if reduced is NotImplemented and isinstance(item, type | types.FunctionType):
            self.modules.add(item.__module__)
        elif isinstance(item, type) and len(reduced) > 2:  # Without cloudpickle's random ID.
            return tuple, (item.__name__, item.__bases__), *reduced[2:]
        return reduced
