"""Whether a table is held whole or streamed."""

import contextlib
import sys
from pathlib import Path

import psutil

from oddkit.tables import TableReader
from oddkit.tables.reading import limits

WHOLE_WITH_MODEL = 200 * 2**20  # With a model, streaming costs only a little time.
SAMPLE_ROWS = 1_000_000
SAMPLE_CELLS = 12_000_000
_BYTES_FOR_CELL = 48  # Its value, its typed value, the matrix, and the detector's copy and work.
_BYTES_FOR_FLOAT32 = 12  # Vectors are used as they are.
_WIDE = 64
_CGROUPS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_needed(reader: TableReader) -> int:
    """About how many bytes it takes to score the table whole."""
    width = len(reader.names)
    each = (
        _BYTES_FOR_CELL
        if width < _WIDE or reader.size > 5 * reader.estimated_rows * width
        else _BYTES_FOR_FLOAT32
    )
    return max(reader.estimated_rows * width * each, 3 * reader.size)


def memory_free() -> int:
    """The bytes that this process may still take, in a container or under `ulimit -v` too."""
    own, free = psutil.Process().memory_info(), [psutil.virtual_memory().available]
    for path in _CGROUPS:
        with contextlib.suppress(OSError, ValueError):
            free.append(int(Path(path).read_text(encoding="ascii")) - own.rss)
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            free.append((limit - own.vms) // 2)  # Allocators reserve more than they use.
    return min(free)


def rows_to_fit(reader: TableReader) -> int | None:
    """The size of the sample to fit on; None if the whole table fits in the memory."""
    cells, free = reader.estimated_rows * len(reader.names), memory_free()
    is_within_limits = reader.size <= limits.MAX_BYTES and cells <= limits.MAX_CELLS
    needed = memory_needed(reader)
    if is_within_limits and needed <= max(0.8 * free, WHOLE_WITH_MODEL):
        return None
    rows = min(SAMPLE_ROWS, SAMPLE_CELLS // len(reader.names))
    return max(min(rows, int(reader.estimated_rows * 0.5 * free / needed)), 1000)
