"""Measuring a fit's memory, and naming the processor that it ran on."""

import contextlib
import functools
import gc
import platform
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Self

import psutil

from oddkit.experiments.execution.processes import release_free_memory

_SAMPLE_SECONDS = 0.002


class PeakMemory:
    """The most memory that the process holds within a `with` block, above what it held before.

    Linux keeps the peak itself. Elsewhere a thread samples, and may miss a short one.
    """

    megabytes: float

    def __enter__(self) -> Self:
        gc.collect()
        release_free_memory()  # Or the fit would reuse an earlier one's room, unmeasured.
        self._process, self._done = psutil.Process(), threading.Event()
        self._sampler = None
        try:
            Path("/proc/self/clear_refs").write_bytes(b"5")  # It resets the peak.
            self._before = self._peak = _kernel_peak()
        except OSError:
            self._before = self._peak = self._process.memory_info().rss
            self._sampler = threading.Thread(target=self._sample, daemon=True)
            self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._sampler:
            self._done.set()
            self._sampler.join()
        last = self._process.memory_info().rss if self._sampler else _kernel_peak()
        self.megabytes = (max(self._peak, last) - self._before) / 1e6

    def _sample(self) -> None:
        while not self._done.wait(_SAMPLE_SECONDS):
            self._peak = max(self._peak, self._process.memory_info().rss)


def _kernel_peak() -> int:
    status = Path("/proc/self/status").read_bytes()
    return 1024 * int(status.partition(b"VmHWM:")[2].split()[0])


@functools.cache
def processor_name() -> str:
    """The processor's name as its maker gives it, or else its architecture."""
    name = ""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "win32":
            import winreg

            path = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
                name = winreg.QueryValueEx(key, "ProcessorNameString")[0]
        elif sys.platform == "darwin":
            name = subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True)
        else:
            about = Path("/proc/cpuinfo").read_text(encoding="utf-8")
            name = "".join(re.findall(r"model name\s*:(.*)", about)[:1])
    return " ".join(name.split()) or platform.machine()
