"""How large an array may be. Checked from a file's headers, before anything is unpacked."""

from pathlib import Path

from oddkit.errors import InputError

MAX_VALUES = 500_000_000  # 4 GB as float64. ADBench's largest table has 150 million.
MAX_EXPANSION = 500  # ADBench's sparsest table expands 313 times, and a file of zeros 1,000 times.
ALWAYS_ALLOWED_BYTES = 128 * 2**20


def check_size(path: Path, values: int, unpacked_bytes: int) -> None:
    """Refuse an array that is too large, or far larger than its file."""
    if values > MAX_VALUES:
        raise InputError(f"It holds {values:,} values; the limit is {MAX_VALUES:,}.")
    if unpacked_bytes > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * path.stat().st_size):
        raise InputError(
            f"It expands to {unpacked_bytes / 1e6:,.0f} MB, past the limit of {MAX_EXPANSION} "
            "times its size. If it is real data, save it without compression."
        )
