"""Tell cffi how to build the extension module `oddkit.neighbors._lib`."""

from pathlib import Path

from cffi import FFI

SOURCES = Path("csrc")

builder = FFI()
builder.cdef((SOURCES / "oddkit.h").read_text())
builder.set_source(
    "oddkit.neighbors._lib",
    '#include <stdint.h>\n#include "oddkit.h"',
    sources=sorted(str(path) for path in SOURCES.glob("*.c")),
    include_dirs=[str(SOURCES)],
    extra_compile_args=["-O3", "-ffp-contract=off", "-pthread"],
    extra_link_args=["-pthread"],
    libraries=["m"],
)
