"""How large an array may be. Checked from a file's headers, before anything is unpacked."""

from pathlib import Path

from oddkit.errors import InputError
from oddkit.tables.reading.limits import MAX_CELLS, check_bytes, check_expansion

MAX_RATIO = 500  # ADBench's sparsest table expands 313 times, and a file of zeros 1,000 times.
LEAST_WIDTH = 4  # Narrow types are cheap in the file, but not once they are float64.


def check_size(path: Path, values: int, bytes_a_value: int) -> None:
    """Refuse an array that is too large, or far larger than its file."""
    if values > MAX_CELLS:
        raise InputError(f"It holds {values:,} values, and the limit is {MAX_CELLS:,}.")
    size = values * max(bytes_a_value, LEAST_WIDTH)
    check_expansion(path.stat().st_size, size, MAX_RATIO)
    check_bytes(size)
