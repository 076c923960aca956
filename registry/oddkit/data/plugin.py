"""The built-in data sources, registered as any plugin's are."""

from oddkit.data import adbench, builtin
from oddkit.data.sources import DataSource
from oddkit.hooks import hookimpl


@hookimpl
def register_data_sources() -> list[DataSource]:
    """`builtin:NAME` and `adbench:NAME`."""
    return [builtin.SOURCE, adbench.SOURCE]
