"""The one reader and the one preparation of tables, for `oddkit score`, configs and Python."""

import importlib
from typing import TYPE_CHECKING, Any

from oddkit.tables.names import find_column
from oddkit.tables.options import KINDS, SCALES, Format, ReadOptions
from oddkit.tables.words import category_key

if TYPE_CHECKING:
    from oddkit.tables.expecting.model import Expectations
    from oddkit.tables.preparing.column import Column
    from oddkit.tables.preparing.encoder import Encoder
    from oddkit.tables.preparing.preparation import Preparation
    from oddkit.tables.reading.table import Table, read_table
    from oddkit.tables.typed import TypedTable

__all__ = [
    "KINDS",
    "SCALES",
    "Column",
    "Encoder",
    "Expectations",
    "Format",
    "Preparation",
    "ReadOptions",
    "Table",
    "TypedTable",
    "category_key",
    "find_column",
    "read_table",
]

# The command line builds its help from ReadOptions, which must not import numerical libraries.
_HEAVY = {
    "Column": "preparing.column",
    "Encoder": "preparing.encoder",
    "Expectations": "expecting.model",
    "Preparation": "preparing.preparation",
    "Table": "reading.table",
    "TypedTable": "typed",
    "read_table": "reading.table",
}


def __getattr__(name: str) -> Any:
    if name not in _HEAVY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HEAVY[name]}"), name)
