"""The columns' models as JSON values and arrays.

A wide table's models hold thousands of small arrays, so all those of one type are stored as one.
Only the classes named here are ever made from a file.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from oddkit.errors import InputError
from oddkit.tables.expecting.boosting import Boosted
from oddkit.tables.expecting.effects import Effect
from oddkit.tables.expecting.levels import Divider, LevelModel
from oddkit.tables.expecting.linear import Linear
from oddkit.tables.expecting.numbers import ConstantModel, NumberModel
from oddkit.tables.expecting.predictors import Feature
from oddkit.tables.expecting.regression import Regression
from oddkit.tables.expecting.scales import Scale
from oddkit.tables.expecting.spread import Hollow, Spread
from oddkit.tables.expecting.tails import Tail, Tails
from oddkit.trees import Forest

_CLASSES = {
    each.__name__: each
    for each in (
        *(Feature, Scale, NumberModel, ConstantModel, Spread, Hollow, Tails, Tail),
        *(Regression, Linear, Effect, Boosted, Forest, LevelModel, Divider),
    )
}


def pack(parts: list[Any]) -> dict[str, Any]:
    """Return lists of models as `{"parts": JSON values, "arrays": {type: array}}`."""
    arrays: dict[str, list[np.ndarray]] = {}

    def packed(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays.setdefault(value.dtype.name, []).append(value.ravel())
            return {"array": value.dtype.name, "shape": list(value.shape)}
        if isinstance(value, list):
            return [packed(each) for each in value]
        if dataclasses.is_dataclass(value):
            fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
            return {type(value).__name__: packed(fields)}
        return value.item() if isinstance(value, np.generic) else value

    described = packed(parts)
    return {"parts": described, "arrays": {n: np.concatenate(a) for n, a in arrays.items()}}


def unpack(state: Mapping[str, Any]) -> list[Any]:
    """Undo `pack`."""
    used: dict[str, int] = {}

    def unpacked(value: Any) -> Any:
        if isinstance(value, list):
            return [unpacked(each) for each in value]
        if not isinstance(value, dict):
            return value
        if kind := value.get("array"):
            start = used.get(kind, 0)
            used[kind] = start + math.prod(value["shape"])
            return state["arrays"][kind][start : used[kind]].reshape(value["shape"])
        [(name, fields)] = value.items()
        return _CLASSES[name](*unpacked(fields))

    try:
        return unpacked(state["parts"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The stored model of the columns is damaged: {error!r}.") from None
