"""Tell cffi how to build the extension module `oddkit._lib`."""

from pathlib import Path

from cffi import FFI

FOLDER = Path("csrc")

builder = FFI()
builder.cdef((FOLDER / "oddkit.h").read_text())
builder.cdef('extern "Python" int run_signal_handlers(void);')
builder.set_source(
    "oddkit._lib",
    '#include <stdint.h>\n#include "oddkit.h"',
    sources=sorted(str(path) for path in [*FOLDER.glob("*.c"), *FOLDER.glob("simd/*.c")]),
    depends=sorted(str(path) for path in FOLDER.rglob("*.h")),
    include_dirs=[str(FOLDER)],
    extra_compile_args=[*(FOLDER / "compile_flags.txt").read_text().split(), "-g0"],
    extra_link_args=["-pthread"],
    libraries=["m"],
)
