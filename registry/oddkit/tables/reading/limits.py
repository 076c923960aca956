"""The largest tables that are read."""

from oddkit.errors import InputError

MAX_BYTES = 2 * 2**30
MAX_LINE_BYTES = 2**26
BLOCK_BYTES = 2**22
MAX_CELLS = 200_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000
# Up to this size a file may be packed as tightly as it likes.
HARMLESS_BYTES = 128 * 2**20
MAX_ZIP_RATIO = 200
MAX_PARQUET_RATIO = 1000


def check_bytes(size: int) -> None:
    """Refuse to hold a file, or its unpacked content, past the limit."""
    if size > MAX_BYTES:
        raise InputError(f"it holds more than the limit of {MAX_BYTES // 2**30} GiB.")


def check_expansion(packed: int, unpacked: int, max_ratio: int = MAX_ZIP_RATIO) -> None:
    """Refuse a small file that would fill the memory."""
    if unpacked > max(HARMLESS_BYTES, packed * max_ratio):
        raise InputError(
            f"its {packed:,} bytes expand to {unpacked // 2**20:,} MiB or more, which is past "
            f"the limit of {max_ratio} times a compressed file's size."
        )


def check_shape(rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    """Refuse a table past the limits."""
    for size, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, max_cells, f"cells ({rows:,} rows × {columns:,} columns)"),
    ):
        if size > limit:
            raise InputError(f"it spans at least {size:,} {what}, and the limit is {limit:,}.")
