"""What comes of reading one column."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oddkit.errors import InputError
from oddkit.tables.options import Format


@dataclass(frozen=True)
class Parsed:
    """A column's values.

    Attributes:
        values: A NumPy or pandas array.
        unreadable: The rows of cells that say something, but not a value of this kind.
        remark: What else the user should know.
    """

    values: Any
    format: Format
    unreadable: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    remark: str = ""


class AmbiguousCell(InputError):
    """A cell has two readings, and its column doesn't say which is meant."""

    def __init__(self, message: str, row: int) -> None:
        super().__init__(message)
        self.row = row
