"""The ADBench tables (Han, Hu, Huang, Jiang and Zhao 2022), downloaded once and checked."""

import os
from dataclasses import replace
from pathlib import Path

from oddkit.data.adbench_checksums import SHA256
from oddkit.data.dataset import Dataset
from oddkit.data.downloads import cached
from oddkit.data.files import load_file
from oddkit.data.sources import DataSource

COMMIT = "3dac8221081e190f157d78e93bfa8867f90d0965"
URL = f"https://raw.githubusercontent.com/Minqi824/ADBench/{COMMIT}/adbench/datasets/Classical"


def load(name: str) -> Dataset:
    """Load a table from the user's cache, downloading it if it is missing or damaged."""
    return replace(load_file(fetch(name)), name=name)


def fetch(name: str) -> Path:
    """The path of a checked copy of a table. See ODDKIT_CACHE and ODDKIT_ADBENCH_URL."""
    file = f"{list(SHA256).index(name) + 1}_{name}.npz"
    folder = (os.environ.get("ODDKIT_ADBENCH_URL") or URL).rstrip("/")
    return cached(f"adbench/{file}", f"{folder}/{file}", SHA256[name])


SOURCE = DataSource(
    "adbench", load, "The 47 classical ADBench tables.", {name: {} for name in SHA256}
)
