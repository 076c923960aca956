"""Build the C library. Everything else about the package is in pyproject.toml."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Set to the folder of a Windows Python, it makes a build on Linux one for Windows.
WINDOWS_PYTHON = os.environ.get("ODDKIT_WINDOWS_PYTHON")


class BuildForWindows(build_ext):
    """Builds with clang and MinGW-w64's libraries, and needs no DLL but the system's own.

    MSVC lacks the vector extensions, and gcc misaligns AVX registers on Windows' stack.
    """

    def get_ext_filename(self, fullname: str) -> str:
        return f"{Path(*fullname.split('.'))}.pyd"

    def build_extension(self, ext: Extension) -> None:
        python = Path(WINDOWS_PYTHON or sys.base_prefix)
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        command = [
            *("clang", "--target=x86_64-w64-mingw32", "-fuse-ld=lld", "-shared", "-static-libgcc"),
            *(flag for flag in ext.extra_compile_args if flag != "-pthread"),
            *(f"-I{folder}" for folder in (*ext.include_dirs, python / "include")),
            *("-DMS_WIN64", *ext.sources, str(python / "libs" / "python3.lib")),
            *shlex.split(os.environ.get("LDFLAGS", "")),
        ]
        subprocess.run([*command, "-o", target], check=True)


options: dict = {"bdist_wheel": {"py_limited_api": "cp311"}}
if WINDOWS_PYTHON:
    options["bdist_wheel"]["plat_name"] = "win_amd64"
    options["build"] = {"build_base": "build/windows"}

setup(
    cffi_modules=["csrc/build.py:builder"],
    cmdclass={"build_ext": BuildForWindows} if WINDOWS_PYTHON or sys.platform == "win32" else {},
    options=options,
)
